import type {Inspection, Provider} from '../contract.js';

/** The provider with its turn replaced by the agent's account of itself, so that no prompt is sent. */
export function inspecting(provider: Provider, found: Inspection & {answers?: boolean}): Provider {
  return {
    ...provider,
    defaults: undefined,
    connect(channel, setup) {
      const session = provider.connect(channel, setup);
      return {
        receive: frame => session.receive(frame),
        handshake: () => session.handshake?.(),
        explainExit: stderr => session.explainExit?.(stderr),
        leave: () => session.leave?.(),
        afterLeaving: async () => session.afterLeaving?.(),
        async start() {
          found.answers = true;
          Object.assign(found, await session.inspect?.());
          channel.report({type: 'text', text: 'Inspected.'});
          channel.report({type: 'completed'});
        },
      };
    },
  };
}
