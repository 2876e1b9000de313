import {asString, type Frame, type ToolKind} from '../../src/provider.js';

/** The tool through which the model gives an answer that follows a schema. */
export const SCHEMA_TOOL = 'StructuredOutput';

/** The model is not offered these, at any level. */
export const WITHHELD_TOOLS = [
  // They wait for a person at a terminal.
  ...['AskUserQuestion', 'EnterPlanMode'],
  // They promise to come back after the turn, when the call has ended.
  ...['Workflow', 'Monitor', 'ScheduleWakeup', 'CronCreate', 'CronDelete', 'CronList', 'RemoteTrigger', 'ProposeGoal'],
];

export const TASK_LIST_TOOLS = ['TodoWrite', 'TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate'];

const SHELLS = new Set(['Bash', 'PowerShell', 'Monitor']);
const EDITORS = new Set(['Edit', 'MultiEdit', 'Write', 'NotebookEdit']);

export function kindOf(tool: string): ToolKind {
  if (SHELLS.has(tool)) return 'shell';
  return EDITORS.has(tool) ? 'edit' : 'other';
}

export function pathOf(input: Frame): string {
  return asString(input.file_path ?? input.notebook_path);
}

/** The command, the file or the arguments. */
export function detailOf(tool: string, input: Frame): string {
  const kind = kindOf(tool);
  if (kind === 'shell') return asString(input.command) || JSON.stringify(input);
  return ((kind === 'edit' || tool === 'Read') && pathOf(input)) || JSON.stringify(input);
}

/** The fields that `detailOf` leaves out, and that change what the tool does. */
export function beyondDetail(tool: string, input: Frame): Frame {
  const detail = detailOf(tool, input);
  if (detail === JSON.stringify(input)) return {};
  const told = ['command', 'file_path', 'notebook_path'].find(name => input[name] === detail);
  const idle = kindOf(tool) === 'shell' ? ['description', 'timeout', 'dangerouslyDisableSandbox'] : [];
  return Object.fromEntries(Object.entries(input).filter(([name]) => name !== told && !idle.includes(name)));
}
