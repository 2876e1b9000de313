const FRONT_MATTER = /^---[ \t]*\n([\s\S]*?\n)??---[ \t]*(?:\n|$)/;
const FENCE = /^[ \t]*(`{3,}|~{3,})[\s\S]*?(?:^[ \t]*\1|$(?![\s\S]))/gm;
const FENCE_OR_COMMENT = new RegExp(`${FENCE.source}|^<!--[\\s\\S]*?(?:-->\\n*|$(?![\\s\\S]))`, 'gm');
const IMPORT = /(?:^|\s)[*_]{0,2}@((?:[^\s\\#*]|\\ )+)/g;
const MAX_PATTERNS = 1000;

export type Markdown = {
  /** What the model is to read: all but the front matter and the comments that stand on lines of their own. */
  text: string;
  /** Each `@path` outside code. */
  imports: string[];
  /** The `paths` of the front matter: the files for which a rule holds. With none, it always holds. */
  paths: string[];
};

export function parseMarkdown(source: string): Markdown {
  const lines = source.replaceAll('\r\n', '\n');
  const [whole = '', frontMatter = ''] = FRONT_MATTER.exec(lines) ?? [];
  const text = lines.slice(whole.length).replace(FENCE_OR_COMMENT, (match, fence) => (fence ? match : ''));
  const prose = text.replace(FENCE, '').replace(/`[^`\n]*`|<!--.{0,1000}?-->/g, '');
  const imports = [...prose.matchAll(IMPORT)].map(([, path = '']) => path.replaceAll('\\ ', ' '));
  return {text: text.trim(), imports, paths: pathsOf(frontMatter)};
}

/** The value is one pattern, several with commas, or a list in either of YAML's forms. */
function pathsOf(frontMatter: string): string[] {
  const value = /^paths:(.*(?:\n[ \t-].*)*)/m.exec(frontMatter)?.[1] ?? '';
  const items = value.replace(/(?:^|\s)#.*/g, '').replace(/^\s*\[([\s\S]*)\]\s*$/, '$1');
  const patterns = (items.match(/(?:\{[^{}\n]*\}|[^,\n])+/g) ?? [])
    .map(item =>
      item
        .replace(/^\s*- /, '')
        .replace(/["']/g, '')
        .trim(),
    )
    .filter(Boolean)
    .flatMap(withBracesExpanded);
  return patterns.every(pattern => pattern === '**') ? [] : patterns;
}

/** `*.{ts,tsx}` gives `*.ts` and `*.tsx`. */
export function withBracesExpanded(pattern: string): string[] {
  return pattern.split(/(\{[^{}]*\})/).reduce(
    (starts, part) => {
      const choices = /^\{.*\}$/.test(part) ? part.slice(1, -1).split(',') : [part];
      return starts.flatMap(start => choices.map(choice => start + choice.trim())).slice(0, MAX_PATTERNS);
    },
    [''],
  );
}
