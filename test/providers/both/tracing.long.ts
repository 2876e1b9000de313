/** @module-tag linux */
import {once} from 'node:events';
import {appendFileSync} from 'node:fs';
import {createServer} from 'node:http';
import {text} from 'node:stream/consumers';
import {BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor} from '@opentelemetry/sdk-trace-base';
import {expect, onTestFinished, test} from 'vitest';
import {claudeCode} from '../../../providers/claude-code/index.js';
import {codex} from '../../../providers/codex/index.js';
import {createBridge} from '../../../src/index.js';
import {claudeBin, codexBin, setUpModel} from '../../rig/real-agents.js';

test.each(['codex', 'claude-code'])(
  "%s, where it is set to export spans, puts them under the call's",
  async provider => {
    const received = [];
    const collector = createServer(async (request, response) => {
      const {resourceSpans = []} = JSON.parse(await text(request));
      received.push(...resourceSpans.flatMap(({scopeSpans}) => scopeSpans.flatMap(({spans}) => spans)));
      response.end('{}');
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void collector.close().closeAllConnections());
    await once(collector, 'listening');
    const endpoint = `http://127.0.0.1:${collector.address().port}/v1/traces`;
    const {model, cwd} = await setUpModel();
    const ofCodex = `\n[otel]\nmetrics_exporter = "none"\ntrace_exporter = {otlp-http = {endpoint = "${endpoint}", protocol = "json"}}\n`;
    appendFileSync(`${model.env.CODEX_HOME}/config.toml`, ofCodex);
    const ofClaude = {
      CLAUDE_CODE_ENABLE_TELEMETRY: '1',
      CLAUDE_CODE_ENHANCED_TELEMETRY_BETA: '1',
      OTEL_TRACES_EXPORTER: 'otlp',
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: endpoint,
    };
    const providers = [
      codex({bin: codexBin, env: model.env, inheritEnv: false}),
      claudeCode({bin: claudeBin, env: {...model.env, ...ofClaude}, inheritEnv: false}),
    ];
    const exporter = new InMemorySpanExporter();
    const tracer = new BasicTracerProvider({spanProcessors: [new SimpleSpanProcessor(exporter)]}).getTracer('test');
    const bridge = createBridge({providers, stateDir: false, tracer});
    onTestFinished(() => bridge.close());

    expect(
      await bridge.run({provider, cwd, prompt: 'RUN echo hi', permissions: 'full', teardownMs: 20_000}),
    ).toMatchObject({ok: true});

    const spans = exporter.getFinishedSpans();
    expect(spans.map(({name}) => name)).toContain('execute_tool shell');
    const {traceId, spanId} = spans.at(-1).spanContext();
    expect(received.map(span => [span.traceId, span.parentSpanId])).toContainEqual([traceId, spanId]);
  },
);
