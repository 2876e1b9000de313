import {invalid} from '../base/errors.js';
import {changeLine, listed} from '../integrations/changes-text.js';
import type {Fact} from '../outcome/facts.js';
import {historyOf} from '../outcome/history.js';
import {type CliCommand, JSON_FLAG} from './arguments.js';
import {printPending} from './ending.js';
import {EXIT} from './exit-codes.js';
import {inert} from './output.js';
import {recordOf} from './recorded-call.js';
import {batchIn, openState, STATE_DIR_FLAG} from './state.js';
import {remarksOn, summaryOf} from './summary.js';
import {localTime, timelineOf} from './timeline.js';

export const command: CliCommand = {
  usage: 'show <call> [options]',
  about: "Draws a call's timeline, its ending and its text, or reports on a batch. It exits 0 whatever became of them.",
  words: [1, 1],
  flags: [STATE_DIR_FLAG, JSON_FLAG],

  async run({words: [word = ''], flags}, out) {
    const calls = openState(flags);
    if (await batchIn([word], calls)) {
      await (await import('./batch/recorded.js')).waitForBatch(word, calls, {...flags, for: 0}, out);
      return EXIT.ok;
    }
    const id = await calls.find(word);
    const call = await calls.get(id);
    if (!call) throw invalid(`The call ${id} has been pruned.`);
    const {summary, conversation: members} = await recordOf(id, calls);
    const conversation = members.length > 1 ? members : [];
    if (flags.json) {
      out.json(members.length > 1 ? {...call, conversation: members.map(each => each.id)} : call);
      return EXIT.ok;
    }
    const facts = (await calls.recording(id)).facts as Fact[];
    const {provider, cwd, label, prompt, startedAt} = summary;
    const ending =
      'state' in call
        ? [`${call.state}, in host ${call.hostPid}${call.elsewhere ? ' on another machine or in a container' : ''}`]
        : [summaryOf(call), ...listed(call.changes?.files.map(changeLine) ?? []), ...remarksOn(call)];
    const lines = [
      [id, provider, localTime(Date.parse(startedAt)), cwd, label].filter(Boolean).join(' · '),
      `> ${prompt}`,
      '',
      ...(facts.length > 0 || 'state' in call ? timelineOf(facts) : ['The timeline has been pruned.']),
      '',
      ...ending,
      ...(conversation.length > 0 ? ['', 'conversation:'] : []),
      ...conversation.map(
        each => `${each.id === id ? '*' : ' '} ${each.id}  ${each.code ?? each.turn ?? each.state}  ${each.prompt}`,
      ),
    ];
    const {text} = 'state' in call ? historyOf(facts).transcript.details : call;
    out.text(`${inert(lines.join('\n'))}\n${text === '' ? '' : `\n${text}\n`}`);
    for (const question of ('state' in call && call.pending) || []) await printPending(id, question, out);
    return EXIT.ok;
  },
};
