import type {parse as Parse, Word, WordPart} from 'unbash';

/** Far above any command that a rule is for. It bounds the time for which the parser holds the host. */
const MAX_LENGTH = 32 * 1024;
/** A shell anywhere else may be a program that the agent wrote. */
const SHELL = /^(?:(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/bin\/)?(?:ba|da|z)?sh$/;
const RUNS_SCRIPT = /^-l?c$/;
/** On Windows a command may be for PowerShell or cmd.exe, which quote and escape otherwise. They agree on these alone. */
const PLAIN_IN_ANY_SHELL = /^(?:[\w .:=/+-]|"[\w .:=/+-]*")*$/;

/**
 * The words of a command that starts one program and does nothing else, seen through an agent's `bash -lc`. A word that the
 * shell would expand to file names is `undefined`. Anything more, or anything unclear, gives no words at all.
 */
export async function simpleCommandOf(command: string | string[]): Promise<(string | undefined)[] | undefined> {
  const {parse} = await import('unbash');
  const words = typeof command === 'string' ? wordsIn(command, parse) : command;
  const [program = '', flag = '', script] = words ?? [];
  const isWrapped = words?.length === 3 && SHELL.test(program) && RUNS_SCRIPT.test(flag);
  return isWrapped ? wordsIn(script ?? '', parse) : words;
}

function wordsIn(script: string, parse: typeof Parse): (string | undefined)[] | undefined {
  // Shells differ on control characters, on a line that is continued inside a word, and on zsh's `$=name`.
  if (script.length > MAX_LENGTH || /[^\P{Cc}\t\n]|\\\n|\$[=~^+]/u.test(script)) return undefined;
  if (process.platform === 'win32' && !PLAIN_IN_ANY_SHELL.test(script)) return undefined;
  const source = script.replace(/^[ \t\n]+|(?<![ \t\n\\])[ \t\n]+$/g, '');
  const parsed = parse(source);
  const [statement, ...more] = parsed.commands;
  const command = statement?.command;
  if (more.length > 0 || command?.type !== 'Command' || !command.name) return undefined;
  // So there is no `&`, `;` or comment around it.
  if (command.pos !== 0 || command.end !== source.length || command.prefix.length > 0) return undefined;
  const words = [command.name, ...command.suffix];
  if (!words.every((word): word is Word => word.type === 'Word' && (word.parts ?? []).every(isInert))) return undefined;
  // Last, since the parser reads a word only when it is asked for its parts.
  if (parsed.errors?.length) return undefined;
  return words.map(({value, text, parts = []}) =>
    parts.some(({type}) => type === 'Glob') || /^[~=]/.test(text) ? undefined : value,
  );
}

function isInert(part: WordPart): boolean {
  if (part.type === 'DoubleQuoted' || part.type === 'Glob') return (part.parts ?? []).every(isInert);
  return part.type === 'Literal' || part.type === 'SingleQuoted';
}
