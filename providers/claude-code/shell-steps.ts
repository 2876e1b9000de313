import type {Command, PipelineNode, Redirection, Statement, Word, WordPart} from 'unbash';

/** One program with its arguments, as the shell would start it. `isGlob`: the shell would expand the word to file names. */
export type Step = {program: string; args: {value: string; isGlob: boolean}[]};

/** It bounds the time for which the parser holds the host. */
const MAX_LENGTH = 8 * 1024;

/**
 * The steps of a command that only starts programs with literal arguments, in pipes and lists, and writes to no file.
 * Anything more, or anything unclear, gives none.
 */
export async function stepsOf(command: string): Promise<Step[] | undefined> {
  // Shells differ on control characters, on a line that is continued inside a word, and on zsh's `$=name`.
  if (command.length > MAX_LENGTH || /[^\P{Cc}\t\n]|\\\n|\$[=~^+]/u.test(command)) return undefined;
  const {parse} = await import('unbash');
  const script = parse(command);
  const steps = script.commands.flatMap(stepsIn);
  // Last, since the parser reads a word only when it is asked for its parts.
  return steps.every(step => step !== undefined) && !script.errors?.length ? steps : undefined;
}

function stepsIn(node: Statement | Statement['command'] | PipelineNode): (Step | undefined)[] {
  if (node.type === 'Statement') return node.background ? [undefined] : stepsIn(node.command);
  if (node.type === 'AndOr' || node.type === 'Pipeline') return node.commands.flatMap(stepsIn);
  return [node.type === 'Command' ? stepOf(node) : undefined];
}

function stepOf({name, prefix, args, redirects}: Command): Step | undefined {
  if (!name || prefix.length > 0 || !redirects.every(writesNoFile) || !args.every(isLiteral)) return undefined;
  const isGlob = ({parts = []}: Word): boolean => parts.some(({type}) => type === 'Glob');
  return {program: name.text, args: args.map(word => ({value: word.value, isGlob: isGlob(word)}))};
}

function writesNoFile(redirect: Redirection): boolean {
  if (redirect.type !== 'Redirect' || redirect.descriptor?.type === 'FileDescriptorVariable') return false;
  const target = redirect.target?.text ?? '';
  return target === '/dev/null' || (redirect.operator === '>&' && /^[12]$/.test(target));
}

function isLiteral(word: Command['args'][number]): word is Word {
  return word.type === 'Word' && !/^[~=]/.test(word.text) && (word.parts ?? []).every(isInert);
}

function isInert(part: WordPart): boolean {
  if (part.type === 'DoubleQuoted' || part.type === 'Glob') return (part.parts ?? []).every(isInert);
  return part.type === 'Literal' || part.type === 'SingleQuoted';
}
