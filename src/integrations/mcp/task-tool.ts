// What a client is told of an agent's tool.

import {formatDuration} from '../../base/duration.js';
import {type Grants, standingGrants} from '../../config/standing-grants.js';
import {type Feature, PERMISSIONS, type Provider} from '../../contract.js';
import type {Properties, Property} from '../tools/inputs.js';
import {policyOf} from '../tools/terms.js';
import {isConfined} from './annotations.js';
import type {Settings} from './settings.js';

const BY_FEATURE: Properties = {
  schema: {type: 'object', description: 'A JSON Schema that the answer must meet.', additionalProperties: true},
  model: {type: 'string', description: 'Leave it out for the default model.'},
};

/** The folders come last, since a client may cut a long description short. */
export function descriptionOf(provider: Provider, settings: Settings): string {
  const {permissions, timeoutMs, folders, grants, defaults} = settings;
  return [
    `Hands a task to the coding agent ${provider.name} and returns its answer.`,
    'If the result has state "running", the agent is still working: call subagent_wait with that id, and do not start the task again.',
    ...(isConfined(provider)
      ? []
      : [
          provider.folders
            ? 'This agent has the network at any level.'
            : 'This agent is not sandboxed: it may change files at any level.',
        ]),
    ...grantsInWords(standingGrants(grants, [], [provider])),
    `The ceiling: permissions at most ${permissions} (default: ${policyOf(settings, folders).usual(defaults).permissions}),`,
    `a timeout of at most ${formatDuration(timeoutMs)}, and a cwd within ${folders.join(', ')}.`,
  ].join(' ');
}

function grantsInWords({network, addDirs, allow}: Grants): string[] {
  const parts = [
    network && 'use the network',
    addDirs && `work in ${addDirs.join(', ')}`,
    allow && `run ${allow.join(', ')}`,
  ];
  return parts.some(Boolean) ? [`It may also ${parts.filter(Boolean).join('; ')}.`] : [];
}

export function folderInputOf({folders}: Settings): Property {
  return {type: 'string', description: `The folder to work in, within: ${folders.join(', ')}. Default: the first.`};
}

/** The inputs that only this server has. */
export function furtherInputsOf(provider: Provider, settings: Settings): Properties {
  const {permissions, timeoutMs} = settings;
  return {
    cwd: folderInputOf(settings),
    permissions: {
      type: 'string',
      enum: [...PERMISSIONS],
      description: `What the agent may do; at most ${permissions}. Changing files takes workspace-write.`,
    },
    timeout: {type: 'string', description: `The deadline, such as 90s or 10m; at most ${formatDuration(timeoutMs)}.`},
    ...Object.fromEntries(
      Object.entries(BY_FEATURE).filter(([feature]) => provider.supports.includes(feature as Feature)),
    ),
  };
}
