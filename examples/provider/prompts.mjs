/** @type {import('subagent-bridge/testing').ConformancePrompts} */
export const prompts = {
  say: text => `say ${text}`,
  hold: text => `hold ${text}`,
  run: command => `run ${command}`,
  askToRun: command => `run ${command}`,
  fail: () => 'dance',
};
