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
  const {isAlias, isNode, isScalar, isSeq, parseDocument} = await import('yaml');
  const value = parseDocument(frontMatter).get('paths', true);
  // People leave a pattern that starts with `*` or `{` unquoted, which YAML takes for an alias or a map.
  const asTyped = (from: number): string => /^.*?(?=\s+#|$)/m.exec(frontMatter.slice(from))?.[0] ?? '';
  const textOf = (node: unknown): string =>
    isScalar(node) ? String(node.value ?? '') : isNode(node) && node.range ? asTyped(node.range[0]) : '';
  const items = isSeq(value)
    ? value.items.map(item => (value.flow && isAlias(item) ? `*${item.source}` : textOf(item)))
    : [textOf(value)];
  const patterns = items
    .flatMap(item => item.match(/(?:\{[^{}]*\}|[^,])+/g) ?? [])
    .map(pattern => pattern.trim())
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
