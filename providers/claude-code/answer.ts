// Which of the model's words are its answer. Claude Code's own result holds only the last message, or its last block.

/** One message of the model, once it is over. */
export type Message = {
  text: string;
  /**
   * `turn`: the model meant to stop. `cut-off`: the next message goes on where the text stops. `work`: it called a tool, so its
   * words were commentary. `dropped`: it is not in the conversation, and is said again. `pause`: any other.
   */
  ending: 'turn' | 'cut-off' | 'work' | 'dropped' | 'pause';
};

/** Never changed: each message gives a new one. */
export type Answer = {
  /** What the model had said each time that it meant to stop. A Stop hook makes it go on. */
  readonly parts: readonly string[];
  /** What it has said since then, and since its last work. */
  readonly draft: string;
  readonly isCutOff: boolean;
};

export const NOTHING_SAID: Answer = {parts: [], draft: '', isCutOff: false};

export function withMessage(answer: Answer, {text, ending}: Message): Answer {
  const {parts, draft, isCutOff} = answer;
  if (ending === 'dropped') return answer;
  if (ending === 'work') return {...NOTHING_SAID, parts};
  const longer = isCutOff ? draft + text : joined(draft, text);
  if (ending !== 'turn') return {parts, draft: longer, isCutOff: ending === 'cut-off' && (isCutOff || text !== '')};
  const isNew = /\S/.test(longer) && !parts.some(part => part.trim() === longer.trim());
  return {...NOTHING_SAID, parts: isNew ? [...parts, longer] : parts};
}

/** The answer if `last` is the text of the turn's last message. */
export function answerEndingWith(answer: Answer, last: string): string {
  return withMessage(answer, {text: last, ending: 'turn'}).parts.reduce(joined, '');
}

export function joined(first: string, second: string): string {
  return first && second ? `${first}\n\n${second}` : first + second;
}
