// A complete provider for agent.mjs. It only translates: deadlines, teardown and the outcome are the bridge's work.
import {fileURLToPath} from 'node:url';
import {asString} from 'subagent-bridge/provider';

const agent = fileURLToPath(new URL('agent.mjs', import.meta.url));

/**
 * @param {import('subagent-bridge/provider').AgentOptions} [options]
 * @returns {import('subagent-bridge/provider').Provider}
 */
export function tiny(options = {}) {
  return {
    name: 'tiny',
    supports: ['approvals'],
    command: () => ({bin: process.execPath, args: [agent], ...options}),
    connect,
  };
}

/** @type {import('subagent-bridge/provider').Provider['connect']} */
function connect({send, report, approve}, {permissions}) {
  // This agent has no sandbox, so only `full` runs a command unasked.
  async function mayRun(command) {
    if (permissions === 'full') return true;
    if (permissions === 'workspace-write') return approve({tool: 'shell', kind: 'shell', detail: command});
    report({type: 'denial', tool: 'shell', detail: command});
    return false;
  }

  return {
    start: task => send({op: 'task', task}),
    interrupt: () => send({op: 'stop'}),
    receive(frame) {
      switch (frame.event) {
        case 'accepted':
          return report({type: 'started'});
        case 'words':
          return report({type: 'text', text: asString(frame.words)});
        case 'may-i':
          // Not returned: that would hold back later frames while the host decides.
          void mayRun(asString(frame.command)).then(isAllowed => send({op: isAllowed ? 'yes' : 'no'}));
          return;
        case 'running':
          return report({type: 'tool-start', id: asString(frame.job), kind: 'shell', title: asString(frame.command)});
        case 'ran':
          return report({type: 'tool-end', id: asString(frame.job), ok: frame.ok === true});
        case 'done':
          return report({type: 'completed'});
        case 'error':
          return report({type: 'failed', code: 'TURN_FAILED', message: asString(frame.why)});
      }
    },
  };
}
