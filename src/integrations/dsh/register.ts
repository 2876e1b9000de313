import {messageOf} from '../../base/errors.js';
import {type Services, toolNameOf} from '../tools/index.js';
import type {Context, SubagentProvider, SubagentRequest, SubagentRun, Tool} from './dsh-api.js';
import {type Claim, Names} from './names.js';
import {toolsOf} from './tool.js';

const secondName = (name: string): string => `bridge-${name}`;

export function toolNamesOf({name}: {name: string}): Claim<Tool>['names'] {
  return [toolNameOf(name), toolNameOf(secondName(name))];
}

/** Makes each agent a subagent provider and a tool. Gives a test for the present names of those tools. */
export function register(
  ctx: Context,
  subagents: SubagentProvider[],
  services: Services,
): (toolName: string) => boolean {
  const warn = (message: string): void => ctx.logger.warn('%s', message);
  const providers = new Names<SubagentProvider>(
    {
      service: ctx.subagents,
      method: 'registerProvider',
      has: name => ctx.subagents.getProvider(name) !== undefined,
      register: provider => ctx.subagents.registerProvider(provider),
    },
    subagents.map(subagent => ({entry: subagent, names: [subagent.name, secondName(subagent.name)]})),
    warn,
  );

  /** Through dsh where it can, so that its listeners hear of the run. */
  function start(provider: string, request: SubagentRequest): Promise<SubagentRun> {
    const subagent = subagents.find(each => each.name === provider) as SubagentProvider;
    const name = providers.nameOf(subagent);
    return name !== undefined && ctx.subagents.start ? ctx.subagents.start(name, request) : subagent.start(request);
  }
  const claims = toolsOf(services, start).map(
    ({provider, ...entry}): Claim<Tool> => ({
      entry,
      names: provider ? toolNamesOf({name: provider}) : [entry.name, entry.name.replace('_', '_bridge_')],
    }),
  );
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
