import type {Provider} from '../../contract.js';
import {messageOf} from '../../settlement/errors.js';
import type {Requests} from '../requests.js';
import {toolNameOf} from '../tool-name.js';
import type {Context, SubagentProvider, SubagentRequest, SubagentRun, Tool} from './host.js';
import {type Claim, Names} from './names.js';
import {continueToolOf, toolOf} from './tool.js';

export type Offer = {provider: Provider; subagent: SubagentProvider};

const secondName = (name: string): string => `bridge-${name}`;

export function toolNamesOf({name}: Provider): Claim<Tool>['names'] {
  return [toolNameOf(name), toolNameOf(secondName(name))];
}

/** Makes each agent a subagent provider and a tool. Gives a test for the present names of those tools. */
export function register(
  ctx: Context,
  offers: Offer[],
  requests: Requests,
  further: Tool[],
): (toolName: string) => boolean {
  const warn = (message: string): void => ctx.logger.warn('%s', message);
  const providers = new Names<SubagentProvider>(
    {
      service: ctx.subagents,
      method: 'registerProvider',
      has: name => ctx.subagents.getProvider(name) !== undefined,
      register: provider => ctx.subagents.registerProvider(provider),
    },
    offers.map(({subagent}) => ({entry: subagent, names: [subagent.name, secondName(subagent.name)]})),
    warn,
  );

  /** Through dsh where it can, so that its listeners hear of the run. */
  function start(subagent: SubagentProvider, request: SubagentRequest): Promise<SubagentRun> {
    const name = providers.nameOf(subagent);
    return name !== undefined && ctx.subagents.start ? ctx.subagents.start(name, request) : subagent.start(request);
  }
  const toolClaims = offers.map(({provider, subagent}) => ({
    entry: toolOf(provider, request => start(subagent, request)),
    names: toolNamesOf(provider),
  }));
  const continuing = continueToolOf(async (id, folders) => {
    const {provider} = await requests.earlier(id, folders);
    const {subagent} = offers.find(offer => offer.provider.name === provider) as Offer;
    return request => start(subagent, request);
  });
  const claims = [
    ...toolClaims,
    ...[...(requests.hasJournal ? [continuing] : []), ...further].map(entry => ({
      entry,
      names: [entry.name, entry.name.replace('_', '_bridge_')] as const,
    })),
  ];
  const tools = new Names<Tool>(
    {
      service: ctx.tools,
      method: 'register',
      has: name => ctx.tools.get(name) !== undefined,
      register: tool => ctx.tools.register(tool),
    },
    claims,
    warn,
  );

  ctx.effect(() => providers.open());
  ctx.effect(() => tools.open());
  // Not at once: the name may have been freed for a registration that is under way.
  const updateSoon = (names: {update(): void}) => (): void =>
    void Promise.resolve()
      .then(() => names.update())
      .catch(error => warn(`A name that became free could not be taken: ${messageOf(error)}`));
  ctx.on('subagent/provider-removed', updateSoon(providers));
  ctx.on('tools/change', updateSoon(tools));
  return toolName => claims.some(({entry}) => tools.nameOf(entry) === toolName);
}
