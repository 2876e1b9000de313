// An agent that dies at its start says why near the top of its output, and a stack trace or advice then buries that.
import {excerpt} from '../base/text.js';

const CAUSE_LENGTH = 400;
/** One package's folder in the cache of npx. */
const NPX_ENTRY = /(?:(?<!\w)[A-Za-z]:\\|\/(?!\/))[^\n'":]*?[\\/]_npx[\\/][\da-f]+/;

const OLD_NODE =
  /\bERR_(?:UNKNOWN_BUILTIN_MODULE|REQUIRE_ESM)\b|Cannot find module 'node:|^SyntaxError: (?:The requested module '(?:node:\S+|[a-z_]+)' does not provide|Invalid regular expression|Unexpected (?:token '?(?:[.?={]|\|\||&&|with|import)|identifier|reserved word))|^ReferenceError: (?:File|Blob|fetch|crypto|navigator|structuredClone|ReadableStream|Iterator) is not defined|^TypeError: .*\b(?:withResolvers|groupBy|fromAsync|toSorted|findLast|hasOwn|getBuiltinModule) is not a function|\b[Rr]equires Node(?:\.js)? (?:version )?[v>\d]/;

/** Each is a line of the output, and what cures it. The first that is found counts. */
const FAULTS: [sign: RegExp, cure: (stderr: string) => string][] = [
  [
    /^(?:\S*\/)?env: .*No such file or directory|: bad interpreter\b|\bexec: \S*node: not found|^'"?node"?' is not recognized/,
    () => "Install that interpreter, or add its folder to the agent's PATH.",
  ],
  [
    /claude native binary not installed/,
    stderr =>
      reinstall(
        stderr,
        ' with "npm i -g @anthropic-ai/claude-code --include=optional --allow-scripts=@anthropic-ai/claude-code"',
      ),
  ],
  [
    /Missing optional dependency|Could not find native binary package|Cannot find native binding/,
    stderr => reinstall(stderr, ' on this system, with its optional packages (npm\'s "--include=optional")'),
  ],
  [
    OLD_NODE,
    stderr => {
      const node = /^Node\.js v[\d.]+$/m.exec(stderr)?.[0] ?? 'Its Node.js';
      return `${node} may be too old for it: put a newer one first on the agent's PATH. If that does not help: ${reinstall(stderr)}`;
    },
  ],
  [
    /^Error\b.*(?:Cannot find (?:module|package) |Invalid package config|Error parsing .*package\.json)|^SyntaxError: (?:Unexpected end of input|Invalid or unexpected token)|NODE_MODULE_VERSION|^npm (?:error|ERR!) .*(?:\bENOTEMPTY:|\bENOENT:).*_npx/,
    reinstall,
  ],
];

/** The cause and the cure, as sentences, if the output of an agent that died at its start shows a broken install. */
export function brokenInstallIn(stderr: string): string | undefined {
  const lines = stderr.split('\n').map(line => line.trim());
  for (const [sign, cure] of FAULTS) {
    // Node quotes the line of code that threw, which has the same words.
    const line = lines.find(each => sign.test(each) && !/^(?:throw |[`"]|at )/.test(each));
    if (line) return `Its install seems broken: "${excerpt(line, CAUSE_LENGTH)}". ${cure(stderr)}`;
  }
  return undefined;
}

function reinstall(stderr: string, how = ''): string {
  const entry = NPX_ENTRY.exec(stderr)?.[0];
  return entry ? `Remove the folder ${entry}, so that npx installs it again.` : `Install the agent again${how}.`;
}
