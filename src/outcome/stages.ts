// The kinds of stage that a call is made of, as far as pure code knows them. `call/stages/` has the work of each.

export type StageName = 'checkout' | 'prepare' | 'turn' | 'check';

/** These only get the folder ready. Such a stage has passed when its work returns, and is never tried again. */
export function isSetup(name: StageName): boolean {
  return name === 'checkout' || name === 'prepare';
}

/** For each stage that runs a shell command: the call's state meanwhile, and the words for a timeout in it. */
export const COMMANDS = {
  prepare: {state: 'preparing', doing: (command: string): string => `it was preparing with ${command}`},
  check: {
    state: 'checking',
    doing: (command: string): string => `the agent had completed, and the check ${command} was running`,
  },
} as const;

export type CommandStage = keyof typeof COMMANDS;
