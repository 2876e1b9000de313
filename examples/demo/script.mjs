// What the two models say. Codex's first try fails the test, its second has a fault that Claude Code finds, and its third meets a
// commit that was made meanwhile.
import {commit, parserWith} from './project.mjs';

/** What a prompt has in it, and what Codex then writes and says. The first that fits counts. */
const TURNS = [
  [
    'conflicts with',
    'text.trimEnd().split(/\\r?\\n/)',
    'The parser takes both line ends, and still drops the last one.',
  ],
  ['A review of the work', 'text.split(/\\r?\\n/)', 'It takes both line ends now.'],
  ['The check of the work', "text.split('\\r\\n')", 'It splits at CRLF.'],
  ['', "text.split('\\r')", 'It splits at CR.'],
];

const FINDING = {
  severity: 'high',
  path: 'parse.js',
  line: 2,
  title: 'Text with LF alone is no longer split',
  detail: 'Split at /\\r?\\n/.',
};

/** Without a `place`, nobody commits meanwhile. */
export function scriptFor(place) {
  let hasCommitted = place === undefined;

  function work({userMessages, toolOutputs}) {
    const prompts = userMessages.filter(message => /Fix the parser|on this task/.test(message));
    const [sign, expression, answer] = TURNS.find(([words]) => prompts.at(-1).includes(words));
    if (toolOutputs.length >= prompts.length) return {say: answer};
    if (sign === 'A review of the work' && !hasCommitted) {
      commit(place, {'parse.js': parserWith("text.trimEnd().split('\\n')")}, 'Drop the last line end');
      hasCommitted = true;
    }
    const lines = parserWith(expression).replace(/^(?=.)/gm, '+');
    return {run: `apply_patch <<'END'\n*** Begin Patch\n*** Add File: parse.js\n${lines}*** End Patch\nEND`};
  }

  function review({userMessages, toolOutputs}) {
    if (toolOutputs.length > 0) return {say: 'Reviewed.'};
    const isMended = /^\+.*\\r\?\\n/m.test(userMessages.join('\n'));
    return {tool: 'StructuredOutput', input: {findings: isMended ? [] : [FINDING]}};
  }

  return request => (request.api === 'responses' ? work(request) : review(request));
}
