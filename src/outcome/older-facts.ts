import type {Fact} from './facts.js';

/** What releases before the stages stored in place of today's facts. */
type OlderFact = {at: number} & (
  | {type: 'accepted'; id: string; provider: string; hasCheck: true}
  | {type: 'launch'; token: string; prepare?: string; isCheck?: boolean}
  | {type: 'checking'; command: string; hint?: string}
  | {type: 'recipe'; protocol: string; setup: Record<string, unknown>}
);

/** A stored fact of any release, as today's code would have noted it. */
export function upgraded(fact: Fact | OlderFact): Fact | Fact[] {
  const {at} = fact;
  switch (fact.type) {
    case 'accepted':
      return 'hasCheck' in fact ? {...fact, stages: ['turn', 'check']} : fact;
    case 'recipe':
      return {...fact, type: 'setup'};
    case 'checking':
      return [
        {at, type: 'stage', name: 'check'},
        {...fact, type: 'command', stage: 'check'},
      ];
    case 'launch': {
      if (!('prepare' in fact || 'isCheck' in fact)) return fact;
      const launch = {at, type: 'launch', token: fact.token, isCommand: true} as const;
      return fact.prepare === undefined
        ? launch
        : [{at, type: 'command', stage: 'prepare', command: fact.prepare}, launch];
    }
    default:
      return fact;
  }
}
