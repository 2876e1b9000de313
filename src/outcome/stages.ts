// The kinds of stage that a call is made of, as far as pure code knows them. `call/stages/` has the work of each.

export type StageName = 'checkout' | 'prepare' | 'turn' | 'check' | 'review' | 'rebase' | 'land';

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

/** The call's state in each stage that is no turn and no command. */
export const STATES: Partial<Record<StageName, 'reviewing' | 'landing'>> = {
  review: 'reviewing',
  rebase: 'landing',
  land: 'landing',
};

/** In the order in which they run. A call has those that it wants. */
export const WORK: StageName[] = ['checkout', 'prepare', 'turn', 'check', 'review'];
/** Work that is to land goes through these too, on the tip of its branch. */
export const LANDING: StageName[] = ['rebase', 'prepare', 'check', 'review', 'land'];
