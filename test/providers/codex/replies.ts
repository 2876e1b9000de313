// Random ways in which a model gives an answer, as its own stream and as the frames that Codex makes of that.
import fc from 'fast-check';
import {delta, ended, item} from './fed.js';

type Message = {text: string; phase: string | null; cuts: number[]; isBroken?: boolean};
/** What follows the messages of one response. `break`: its stream ends early, and Codex asks again. */
type Response = {messages: Message[]; next: 'command' | 'plan' | 'hook' | 'break' | 'end'};
export type Reply = {responses: Response[]; answer: string};

const cuts = fc.array(fc.nat(8), {maxLength: 3});
const step = <Next>(...choices: Next[]) =>
  fc.record({
    messages: fc.array(cuts, {minLength: 1, maxLength: 2}),
    next: fc.constantFrom(...choices),
    breaks: fc.boolean(),
    isSilent: fc.boolean(),
  });

export const replies: fc.Arbitrary<Reply> = fc
  .record({
    isMarked: fc.boolean(),
    work: fc.array(step('command' as const, 'plan' as const), {maxLength: 2}),
    parts: fc.array(step('plan' as const, 'hook' as const, 'hook and command' as const), {minLength: 1, maxLength: 3}),
  })
  .map(({isMarked, work, parts}) => {
    const responses: Response[] = [];
    const answer: string[] = [];
    const message = (text: string, phase: string, cuts: number[]) => ({text, phase: isMarked ? phase : null, cuts});
    const aside = (cuts: number[]) => message(`Aside ${responses.length}.`, 'commentary', cuts);
    for (const {messages, next, isSilent} of work)
      responses.push({messages: isSilent ? [] : [aside(messages[0])], next});
    // Unmarked words before a plan are known to be an aside only once work follows.
    if (work.at(-1)?.next === 'plan') responses.push({messages: [], next: 'command'});
    for (const [index, {messages, next, breaks}] of parts.entries()) {
      const said = messages.map((cuts, place) => {
        answer.push(`Part ${answer.length} of it.`);
        return message(answer.at(-1), place < messages.length - 1 ? 'partial_answer' : 'final_answer', cuts);
      });
      if (breaks)
        responses.push({messages: [{...said[0], text: said[0].text.slice(0, 9), isBroken: true}], next: 'break'});
      if (index === parts.length - 1) responses.push({messages: said, next: 'end'});
      else responses.push({messages: said, next: next === 'plan' ? next : 'hook'});
      if (index < parts.length - 1 && next === 'hook and command')
        responses.push({messages: [aside([])], next: 'command'});
    }
    return {responses, answer: answer.join('\n\n')};
  });

function piecesOf({text, cuts}: Message): string[] {
  const ends = cuts.toSorted();
  return [0, ...ends].map((start, index) => text.slice(start, ends[index])).filter(Boolean);
}

export function framesOf({responses}: Reply) {
  /** After a broken stream, Codex repeats the usage of the response before. */
  function usageAfter(index: number) {
    const count = responses.slice(0, index + 1).filter(({next}) => next !== 'break').length;
    const tokenUsage = {last: {inputTokens: 1}, total: {inputTokens: count, totalTokens: count}};
    return count === 0 ? [] : [['thread/tokenUsage/updated', {tokenUsage}]];
  }
  const frames = responses.flatMap(({messages, next}, index) => [
    ...messages.flatMap((message, place) => {
      const whole = {type: 'agentMessage', id: `${index}-${place}`, text: message.text, phase: message.phase};
      return [
        ['item/started', {item: {...whole, text: ''}}],
        ...piecesOf(message).map(piece => delta(whole.id, piece)),
        ...(message.isBroken ? [] : [['item/completed', {item: whole}]]),
      ];
    }),
    ...{
      command: [
        ...item({type: 'commandExecution', command: 'true', status: 'completed', exitCode: 0}),
        ...usageAfter(index),
      ],
      plan: [['turn/plan/updated', {}], ...usageAfter(index)],
      hook: [...usageAfter(index), ...item({type: 'hookPrompt'})],
      break: [...usageAfter(index), ['error', {willRetry: true, error: {message: 'Reconnecting'}}]],
      end: [...usageAfter(index)],
    }[next],
  ]);
  return [...frames, ended()];
}

export function eventsOf({messages, next}: Response, id: string) {
  const done = (item: object) => ({type: 'response.output_item.done', item});
  const call = (name: string, input: object) => [
    done({type: 'function_call', call_id: id, name, arguments: JSON.stringify(input)}),
  ];
  const usage = {input_tokens: 1, output_tokens: 1, total_tokens: 2};
  return [
    {type: 'response.created', response: {id}},
    ...messages.flatMap((message, place) => {
      const head = {type: 'message', role: 'assistant', id: `${id}-${place}`, phase: message.phase};
      return [
        {type: 'response.output_item.added', item: {...head, content: []}},
        ...piecesOf(message).map(delta => ({type: 'response.output_text.delta', delta})),
        ...(message.isBroken ? [] : [done({...head, content: [{type: 'output_text', text: message.text}]})]),
      ];
    }),
    ...(next === 'command' ? call('exec_command', {cmd: 'true'}) : []),
    ...(next === 'plan' ? call('update_plan', {plan: [{step: 'Look', status: 'completed'}]}) : []),
    ...(next === 'break' ? [] : [{type: 'response.completed', response: {id, usage}}]),
  ];
}
