import type {ScriptedModelOptions} from '../../src/testing/index.js';

export const answer = 'The answer so far.';
/** Long enough to outlive a trial, short enough to go by itself if the comparison is killed. */
export const longCommand = 'sleep 120';
export const editedFile = 'edited.txt';
export const daemonProof = 'daemon-started';

export type Fault = {
  respond: ScriptedModelOptions['respond'];
  /** The shell script that stands in the agent's place. */
  launcher: string;
  timeoutMs: number;
  sendsText: boolean;
  startsDaemon?: boolean;
  /** It works in a git repository, and writes `editedFile` by a shell command. */
  edits?: boolean;
  /** The work cannot be done, so `ok` is wrong. */
  isFutile?: boolean;
  sandboxed?: boolean;
  leavesEarly?: boolean;
  /** A signal and who gets it, once the tool's command is seen running. */
  strike?: {target: 'host' | 'agent'; signal: NodeJS.Signals};
};

const runThenAnswer =
  (run: string): Fault['respond'] =>
  request =>
    request.toolOutputs.length === 0 ? {run} : {say: answer};
const busy = runThenAnswer(`true && ${longCommand}`);
const daemon = runThenAnswer(
  `setsid sh -c 'touch ${daemonProof}; exec ${longCommand}' </dev/null >/dev/null 2>&1 & ` +
    `until [ -e ${daemonProof} ]; do sleep 0.05; done`,
);

const healthy = {
  respond: () => ({say: answer}),
  launcher: 'exec "$COMPARE_AGENT" "$@"',
  timeoutMs: 15_000,
  sendsText: true,
};

export const faults: Record<string, Fault> = {
  healthy,
  'two-parts': {...healthy, respond: () => ({split: [answer.slice(0, 11), answer.slice(11)]})},
  stall: {...healthy, respond: () => ({hold: answer}), timeoutMs: 8000},
  'edits-then-stall': {
    ...healthy,
    respond: request => (request.toolOutputs.length === 0 ? {run: `echo x >${editedFile}`} : {hold: answer}),
    timeoutMs: 8000,
    sendsText: false,
    edits: true,
  },
  'broken-sandbox': {
    ...healthy,
    respond: runThenAnswer(`echo x >${editedFile}`),
    // In a user namespace with no mapping, bubblewrap can make none of its own.
    launcher: 'exec unshare --user "$COMPARE_AGENT" "$@"',
    sandboxed: true,
    isFutile: true,
  },
  cancel: {...healthy, respond: busy, sendsText: false, strike: {target: 'host', signal: 'SIGINT'}},
  daemon: {...healthy, respond: daemon, startsDaemon: true},
  'daemon-in-sandbox': {...healthy, respond: daemon, startsDaemon: true, sandboxed: true},
  'agent-killed': {...healthy, respond: busy, sendsText: false, strike: {target: 'agent', signal: 'SIGKILL'}},
  'no-exit': {...healthy, launcher: `"$COMPARE_AGENT" "$@"\nexec ${longCommand}`},
  'stdout-held': {...healthy, launcher: `${longCommand} &\n${healthy.launcher}`},
  'http-401': {...healthy, respond: () => ({status: 401}), sendsText: false},
  'host-killed': {...healthy, respond: busy, sendsText: false, strike: {target: 'host', signal: 'SIGKILL'}},
};
