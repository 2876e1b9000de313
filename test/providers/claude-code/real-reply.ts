import {expect} from 'vitest';
import {completed} from '../../rig/stand-in.js';
import {inTurn, setUpClaude} from './real-claude.js';
import {framesOf, type Message, modelRepliesOf, RESULT_TEXTS} from './replies.js';

/** It has each kind of message that `replies` draws. */
const REPLY: Message[] = [
  {blocks: [['Looking.'], 'work'], stop: 'tool_use'},
  {blocks: [['Lost']], stop: 'broken'},
  {blocks: ['thinking', ['One', ', '], ['tw']], stop: 'max_tokens'},
  {blocks: [], stop: 'overloaded'},
  {blocks: [['o, '], ['lost']], stop: 'broken'},
  {blocks: [['three.'], 'housekeeping'], stop: 'tool_use'},
  {blocks: [['Four.']], stop: 'end_turn'},
  {blocks: [['Checking.'], 'work'], stop: 'tool_use'},
  {blocks: [['Five.'], 'thinking', ['Six, '], ['seven.']], stop: 'end_turn'},
];
const ANSWER = 'One, two, three.\n\nFour.\n\nFive.\n\nSix, seven.';
const SENDS_BACK_ONCE = '[ -e once ] || { touch once; echo Check it. >&2; exit 2; }';

/** The frames that bear on the answer, in short. A tool's result is left out, since it races with the end of its message. */
function outlineOf(frames): string[] {
  return frames.flatMap(({type, subtype, event, message, isSynthetic, result}) => {
    if (type === 'stream_event') return `${event.type} ${event.delta?.text ?? event.delta?.stop_reason ?? ''}`;
    if (type === 'assistant') return `assistant ${message.content[0].text ?? message.content[0].type}`;
    if (isSynthetic) return `prod ${message.content[0].text.slice(0, 19)}`;
    if (type === 'result') return `result ${result}`;
    return subtype === 'api_retry' ? subtype : [];
  });
}

/** Has the real Claude Code give a reply, and holds its frames against those that `framesOf` makes. */
export async function expectRealReply(options = {}, resultTextOf = RESULT_TEXTS['the last message']) {
  const {provider, put, run} = await setUpClaude({...options, respond: inTurn(...modelRepliesOf(REPLY))});
  const frames = [];
  const {connect} = provider;
  provider.connect = (channel, setup) => {
    const session = connect(channel, setup);
    const receive = session.receive.bind(session);
    session.receive = frame => {
      frames.push(frame);
      return receive(frame);
    };
    return session;
  };
  await put('.claude/settings.json', {hooks: {Stop: [{hooks: [{type: 'command', command: SENDS_BACK_ONCE}]}]}});
  expect(await run('Go.', {permissions: 'full'})).toMatchObject({...completed(ANSWER), warnings: []});
  expect(outlineOf(frames)).toEqual(outlineOf(framesOf(REPLY, resultTextOf)));
}
