import {mkdirSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {Transcript} from '../../../src/outcome/transcript.js';
import {scratchFolder} from '../../rig/command.js';

/** A scratch home with these files. */
export function homeWith(files: Record<string, string | object> = {}) {
  const home = scratchFolder();
  mkdirSync(join(home, 'project'));
  const put = (path: string, content: string | object) => {
    mkdirSync(dirname(join(home, path)), {recursive: true});
    writeFileSync(join(home, path), typeof content === 'string' ? content : JSON.stringify(content));
  };
  for (const [path, content] of Object.entries(files)) put(path, content);
  return {home, put};
}

/**
 * The provider's session with no process. The agent at its other end keeps the rules that it is given, and grants every
 * request but those in `replies`, where `undefined` is a refusal.
 */
export async function connect({home = homeWith().home, folder = 'project', permissions = 'full', replies = {}} = {}) {
  const sent = [];
  const reports = [];
  const transcript = new Transcript();
  const requested = (subtype: string) => sent.findLast(({request}) => request?.subtype === subtype)?.request;
  const replyTo = (subtype: string) => {
    if (subtype in replies) return replies[subtype];
    const {deny = [], ask = []} = requested('apply_flag_settings')?.settings.permissions ?? {};
    const rules = [...deny.map(rule => ({behavior: 'deny', rule})), ...ask.map(rule => ({behavior: 'ask', rule}))];
    return {claude_code_version: '2.1.358', account: {}, state: {rules}, enabled: true};
  };
  const channel = {
    send(frame) {
      sent.push(frame);
      if (frame.type !== 'control_request') return;
      const response = replyTo(frame.request.subtype);
      const reply = {subtype: response ? 'success' : 'error', request_id: frame.request_id, response};
      queueMicrotask(() => session.receive({type: 'control_response', response: reply}));
    },
    report(report) {
      reports.push(report);
      transcript.add(report);
    },
    approve: async () => false,
    nextId: () => `id-${sent.length}`,
  };
  const cwd = join(home, folder);
  const session = claudeCode({env: {HOME: home}, inheritEnv: false}).connect(channel, {cwd, permissions});
  await session.handshake();

  /** Sends the prompt and feeds the frames. A result names the prompt, unless it says otherwise. */
  const play = async (frames = [], prompt = 'Go.') => {
    await session.start(prompt);
    const user_message_uuid = sent.findLast(({type}) => type === 'user')?.uuid;
    for (const frame of [{type: 'system', subtype: 'init'}, ...frames]) {
      session.receive(frame.type === 'result' ? {user_message_uuid, ...frame} : frame);
    }
    const verdict = reports.find(({type}) => type === 'completed' || type === 'failed');
    return {...transcript.details, usage: transcript.shares.at(-1)?.usage, verdict};
  };
  return {session, cwd, sent, reports, requested, play};
}

export const result = (fields = {}) => ({type: 'result', subtype: 'success', is_error: false, result: '', ...fields});
