import {context, SpanStatusCode} from '@opentelemetry/api';
import {AsyncLocalStorageContextManager} from '@opentelemetry/context-async-hooks';
import {BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor} from '@opentelemetry/sdk-trace-base';
import {expect, onTestFinished, test, vi} from 'vitest';
import {createBridge} from '../../src/index.js';
import {site} from '../rig/site.js';
import {nextEvent, standIn} from '../rig/stand-in.js';

function traced() {
  const exporter = new InMemorySpanExporter();
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => context.disable());
  const tracer = new BasicTracerProvider({spanProcessors: [new SimpleSpanProcessor(exporter)]}).getTracer('test');
  const spans = () => exporter.getFinishedSpans();
  return {tracer, spans, named: name => spans().find(span => span.name === name)};
}

test("a call is a span under the caller's, with its stages and tools, and none of its words", async () => {
  const {tracer, spans, named} = traced();
  const {stateDir, cwd, lines} = site();
  vi.stubEnv('HOME', cwd);
  onTestFinished(() => void vi.unstubAllEnvs());
  const bridge = standIn('temporal/agent', {tracer, stateDir});
  const note = 'echo $TRACEPARENT >> SECRET';
  const request = {
    provider: 'codex',
    cwd,
    prompt: `run ${note}\nsay SECRET`,
    prepare: note,
    check: note,
    model: 'small',
  };
  const [caller, outcome] = await tracer.startActiveSpan('caller', async span => [span, await bridge.run(request)]);

  const root = named('invoke_agent codex');
  expect(root.parentSpanContext.spanId).toBe(caller.spanContext().spanId);
  expect(root.attributes).toMatchObject({
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.provider.name': 'openai',
    'gen_ai.request.model': 'small',
    'gen_ai.conversation.id': outcome.sessionId,
    'gen_ai.usage.input_tokens': 10,
    'subagent_bridge.call.id': outcome.id,
  });
  const {traceId, spanId} = root.spanContext();
  const children = spans().filter(span => span.parentSpanContext?.spanId === spanId);
  expect(children.map(({name}) => name)).toEqual([
    'prepare',
    'start',
    'execute_tool shell',
    'turn',
    'teardown',
    'check',
    'teardown',
  ]);
  expect(spans().map(({status}) => status.code)).not.toContain(SpanStatusCode.ERROR);
  expect(lines('SECRET')).toEqual(Array(3).fill(`00-${traceId}-${spanId}-01`));
  expect(
    JSON.stringify(spans().map(({name, attributes, events, status}) => [name, attributes, events, status])),
  ).not.toMatch(/SECRET|echo/);
});

test('a call that is cancelled is an error by its code, and its open tool is ended', async () => {
  const {tracer, named} = traced();
  const call = standIn('turn/obeys', {tracer}).start({provider: 'codex', prompt: 'tool make'});
  await nextEvent(call, 'tool-start');
  call.cancel();
  await call.outcome;
  expect(named('invoke_agent codex')).toMatchObject({
    status: {code: SpanStatusCode.ERROR},
    attributes: {'error.type': 'CANCELLED'},
  });
  expect(named('execute_tool shell').attributes['error.type']).toBe('cut_off');
});

test('a tracer that throws, at any of its uses, costs one warning', async () => {
  const {tracer} = traced();
  let [uses, failAt] = [0, 0];
  const failing = target =>
    new Proxy(target, {
      get:
        (_, method) =>
        (...args) => {
          if (++uses === failAt) throw new Error('broken');
          const result = target[method](...args);
          return method === 'startSpan' ? failing(result) : result;
        },
    });
  const bridge = standIn('turn/obeys', {tracer: failing(tracer)});
  const run = () => bridge.run({provider: 'codex', prompt: 'say Done'});
  expect(await run()).toMatchObject({ok: true, warnings: []});
  const all = uses;
  expect(all).toBeGreaterThan(8);
  for (failAt = 1; failAt <= all; failAt++) {
    uses = 0;
    expect(await run()).toMatchObject({ok: true, text: 'Done', warnings: ['The tracer failed: broken']});
  }
});

test('what is no tracer is refused', () => {
  expect(() => createBridge({tracer: {}})).toThrow('`tracer` must be');
});
