import {asObject} from '../../../src/provider.js';

const FRONT_MATTER = /^---[ \t]*\n([\s\S]*?\n)??---[ \t]*(?:\n|$)/;
const FENCE = /^[ \t]*(`{3,}|~{3,})[\s\S]*?(?:^[ \t]*\1|$(?![\s\S]))/gm;
const FENCE_OR_COMMENT = new RegExp(`${FENCE.source}|^<!--[\\s\\S]*?(?:-->\\n*|$(?![\\s\\S]))`, 'gm');
const IMPORT = /(?:^|\s)[*_]{0,2}@((?:[^\s\\#*]|\\ )+)/g;
const UNQUOTED_VALUE = /^([ \t]*- +|[\w-]+: +)([^\s"'>|#][^"'\n]*?)(?= +#| *$)/gm;
const MAX_PATTERNS = 1000;

export type Markdown = {
  /** What the model is to read: all but the front matter and the comments that stand on lines of their own. */
  text: string;
  /** Each `@path` outside code. */
  imports: string[];
  frontMatter: string;
};

export function parseMarkdown(source: string): Markdown {
  const lines = source.replaceAll('\r\n', '\n');
  const [whole = '', frontMatter = ''] = FRONT_MATTER.exec(lines) ?? [];
  const text = lines.slice(whole.length).replace(FENCE_OR_COMMENT, (match, fence) => (fence ? match : ''));
  const prose = text.replace(FENCE, '').replace(/`[^`\n]*`|<!--.{0,1000}?-->/g, '');
  const imports = [...prose.matchAll(IMPORT)].map(([, path = '']) => path.replaceAll('\\ ', ' '));
  return {text: text.trim(), imports, frontMatter};
}

/** The files for which a rule holds: one pattern, several with commas, or a list. With none, it always holds. */
export async function pathsOf(frontMatter: string): Promise<string[]> {
  if (!frontMatter.includes('paths')) return [];
  const {parse} = await import('yaml');
  const read = (text: string): unknown => {
    try {
      return parse(text, {logLevel: 'error'});
    } catch {
      return undefined;
    }
  };
  const {paths} = asObject(read(frontMatter) ?? read(withValuesQuoted(frontMatter)));
  const patterns = [paths]
    .flat()
    .filter(item => typeof item === 'string')
    .flatMap(item => item.match(/(?:\{[^{}]*\}|[^,])+/g) ?? [])
    .map(pattern => pattern.trim())
    .filter(Boolean)
    .flatMap(withBracesExpanded);
  return patterns.every(pattern => pattern === '**') ? [] : patterns;
}

/** People leave unquoted what is then no YAML, such as a pattern that starts with `*`, or a description with a colon. */
function withValuesQuoted(frontMatter: string): string {
  return frontMatter.replace(
    UNQUOTED_VALUE,
    (_, lead: string, value: string) => lead + JSON.stringify(value.replace(/^\[(.*)\]$/, '$1')),
  );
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
