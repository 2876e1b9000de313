// A reply that is cut up in any way: what the model's service sends for it, what Claude Code makes of that, and its answer.
import fc from 'fast-check';

/** A text block is its deltas. */
type Block = string[] | 'thinking' | 'work' | 'housekeeping';
/** `broken`: the stream ends inside the last block. `overloaded`: the request fails, and has no blocks. */
type Stop = 'end_turn' | 'max_tokens' | 'tool_use' | 'broken' | 'overloaded';
export type Message = {blocks: Block[]; stop: Stop};

const deltas = fc.array(fc.constant(''), {minLength: 1, maxLength: 3});
const blocks = fc.array(fc.oneof({arbitrary: deltas, weight: 3}, fc.constant('thinking' as const)), {maxLength: 3});
const ending = (stop: Stop, last: fc.Arbitrary<Block>) =>
  fc.tuple(blocks, last).map(([before, block]): Message => ({blocks: [...before, block], stop}));
const earlier = fc.oneof(
  // A Stop hook sends this one back.
  ending('end_turn', deltas),
  ending('max_tokens', deltas),
  ending('tool_use', fc.constant('work')),
  ending('tool_use', fc.constant('housekeeping')),
  ending('broken', deltas),
  fc.constant<Message>({blocks: [], stop: 'overloaded'}),
);

/** Each delta is a word of its own, such as `<7>`. */
export const replies = fc.tuple(fc.array(earlier, {maxLength: 5}), ending('end_turn', deltas)).map(([before, last]) => {
  let count = 0;
  const numbered = (block: Block) => (Array.isArray(block) ? block.map(() => `<${count++}>`) : block);
  return [...before, last].map(({blocks, stop}): Message => ({blocks: blocks.map(numbered), stop}));
});

const finishedOf = ({blocks, stop}: Message) => (stop === 'broken' ? blocks.slice(0, -1) : blocks);
const wordsOf = (message: Message) => finishedOf(message).filter(Array.isArray).flat();

/** A finished block belongs to the answer, unless the model does some work before it next means to stop. */
export function wordsOfAnswer(reply: Message[]): string[] {
  return reply.flatMap((message, index) => {
    const next = reply.slice(index).find(({blocks, stop}) => stop === 'end_turn' || blocks.includes('work'));
    return next.stop === 'end_turn' ? wordsOf(message) : [];
  });
}

const TOOLS = {work: ['Bash', {command: 'true'}], housekeeping: ['ToolSearch', {query: 'select:TaskUpdate'}]} as const;

function streamOf(block: Block, id: string) {
  if (Array.isArray(block)) {
    const deltas = block.map(text => ({type: 'text_delta', text}));
    return {start: {type: 'text', text: ''}, deltas, whole: {type: 'text', text: block.join('')}};
  }
  if (block === 'thinking') {
    const deltas = [
      {type: 'thinking_delta', thinking: 'Hm.'},
      {type: 'signature_delta', signature: id},
    ];
    return {start: {type: 'thinking', thinking: ''}, deltas, whole: {type: 'thinking', thinking: 'Hm.'}};
  }
  const [name, input] = TOOLS[block];
  const whole = {type: 'tool_use', id: `toolu_${id}`, name, input};
  return {
    start: {...whole, input: {}},
    deltas: [{type: 'input_json_delta', partial_json: JSON.stringify(input)}],
    whole,
  };
}

/** The service's events. Claude Code's own frame for a block comes before the event that stops the block. */
function sequenceOf(message: Message, number: number) {
  const id = `msg_${number}`;
  const usage = {input_tokens: 1, output_tokens: 1};
  return [
    {type: 'message_start', message: {id, type: 'message', role: 'assistant', model: 'scripted', content: [], usage}},
    ...message.blocks.flatMap((block, index) => {
      const {start, deltas, whole} = streamOf(block, `${number}_${index}`);
      const end = [
        {type: 'assistant', message: {id, content: [whole]}},
        {type: 'content_block_stop', index},
      ];
      return [
        {type: 'content_block_start', index, content_block: start},
        ...deltas.map(delta => ({type: 'content_block_delta', index, delta})),
        ...(index < finishedOf(message).length ? end : []),
      ];
    }),
    ...(message.stop === 'broken'
      ? []
      : [{type: 'message_delta', delta: {stop_reason: message.stop}, usage}, {type: 'message_stop'}]),
  ];
}

/** For the scripted model's `respond`, one for each request. */
export function modelRepliesOf(reply: Message[]) {
  return reply.map((message, number) =>
    message.stop === 'overloaded'
      ? {status: 529, headers: {'retry-after': '0'}}
      : {events: sequenceOf(message, number).filter(({type}) => type !== 'assistant')},
  );
}

const streamed = (event: object) => ({type: 'stream_event', event});
const prod = (text: string) => ({type: 'user', isSynthetic: true, message: {content: [{type: 'text', text}]}});
const RETRY = {type: 'system', subtype: 'api_retry'};

function framesAfter(message: Message, number: number) {
  const {blocks, stop} = message;
  if (stop === 'end_turn') return [prod('Stop hook feedback:')];
  if (stop === 'max_tokens') return [prod('Output token limit hit. Resume directly')];
  if (stop === 'tool_use') {
    return [
      {type: 'user', message: {content: [{type: 'tool_result', tool_use_id: `toolu_${number}_${blocks.length - 1}`}]}},
    ];
  }
  return [
    streamed({type: 'content_block_stop', index: blocks.length - 1}),
    streamed({type: 'message_stop'}),
    wordsOf(message).length > 0 ? prod('Your response above was cut off mid-stream. Resume directly') : RETRY,
  ];
}

/** What a result says of the last message. */
export const RESULT_TEXTS = {
  'the last message': ({blocks}: Message) => blocks.flat().join('').split('thinking').filter(Boolean).join('\n\n'),
  // Up to 2.1.345.
  'the last block': ({blocks}: Message) => [blocks.at(-1)].flat().join(''),
};

/** Claude Code's frames. A test with the real one checks them. */
export function framesOf(reply: Message[], resultTextOf = RESULT_TEXTS['the last message']) {
  const frames = reply.flatMap((message, number): object[] =>
    message.stop === 'overloaded'
      ? [RETRY]
      : [
          ...sequenceOf(message, number).map(each => (each.type === 'assistant' ? each : streamed(each))),
          ...(number < reply.length - 1 ? framesAfter(message, number) : []),
        ],
  );
  const result = {type: 'result', subtype: 'success', is_error: false, result: resultTextOf(reply.at(-1))};
  return [...frames, result, {type: 'command_lifecycle', state: 'completed'}];
}
