// A call as OpenTelemetry spans, by its conventions for generative AI. They hold no prompt, answer, command or message.

import type * as OpenTelemetry from '@opentelemetry/api';
import {messageOf} from '../base/errors.js';
import type {Fact} from '../outcome/facts.js';
import type {History} from '../outcome/history.js';
import type {Outcome, Usage} from '../outcome/outcome.js';
import {STATES} from '../outcome/stages.js';
import {ownDependency} from '../own-files.js';
import type {Spec} from '../request/spec.js';

/** As `trace.getTracer(name)` of `@opentelemetry/api` gives it. */
export type Tracer = {startSpan(name: string): unknown};

type Span = OpenTelemetry.Span;
type Open = {api: typeof OpenTelemetry; tracer: OpenTelemetry.Tracer; root: Span};

const VENDORS: Record<string, string> = {codex: 'openai', 'claude-code': 'anthropic'};

/** Observes one call. After the tracer's first error it records no more, and the outcome has a warning. */
export class Spans {
  /** The W3C trace context, for the programs that the call starts. */
  env: Record<string, string | undefined> = {};
  readonly #history: History;
  #open: Open | undefined;
  #stage: {name: string; span: Span} | undefined;
  readonly #tools = new Map<string, Span>();
  readonly #reviewers = new Map<number, Span>();
  #failure: string | undefined;

  /** Make it where the caller's span is still the active one. */
  constructor(given: Tracer, spec: Spec, history: History) {
    this.#history = history;
    this.#guarded(() => {
      const api = ownDependency<typeof OpenTelemetry>('@opentelemetry/api');
      const tracer = given as OpenTelemetry.Tracer;
      const root = tracer.startSpan(`invoke_agent ${spec.provider}`, {
        kind: api.SpanKind.CLIENT,
        attributes: askedOf(spec),
      });
      this.#open = {api, tracer, root};
      const context = root.spanContext();
      if (!api.isSpanContextValid(context)) return;
      const flags = context.traceFlags.toString(16).padStart(2, '0');
      this.env = {
        TRACEPARENT: `00-${context.traceId}-${context.spanId}-${flags}`,
        TRACESTATE: context.traceState?.serialize(),
      };
    });
  }

  readonly observe = (fact: Fact): void => {
    const open = this.#open;
    if (!open || this.#failure !== undefined || fact.type === 'text' || fact.type === 'frame-in') return;
    this.#guarded(() => {
      if (fact.type === 'tool-start') this.#startTool(open, fact);
      if (fact.type === 'tool-end') this.#endTool(open, fact.id, fact.ok ? undefined : 'tool_failed');
      if (fact.type === 'reviewer') this.#followReviewer(open, fact);
      if (fact.type === 'conflict' || fact.type === 'not-landed') open.root.addEvent(fact.type);
      if (fact.type === 'reviewed' && fact.findings)
        open.root.addEvent('reviewed', {'subagent_bridge.findings': fact.findings.length});
      if (fact.type === 'notice' || fact.type === 'retrying')
        open.root.addEvent(fact.type === 'notice' ? fact.code : 'agent-retrying');
      const stage = this.#history.isDecided ? 'teardown' : stageFrom(fact);
      if (stage !== undefined && stage !== this.#stage?.name) this.#enter(open, stage);
    });
  };

  /** Gives the outcome, with the warning if the tracer has failed. */
  end(outcome: Outcome): Outcome {
    const open = this.#open;
    if (open) {
      this.#guarded(() => this.#enter(open, undefined));
      this.#guarded(() => open.root.setAttributes(endingOf(outcome)));
      this.#guarded(() => finish(open, open.root, outcome.error?.code));
    }
    const failure = this.#failure;
    return failure === undefined
      ? outcome
      : {...outcome, warnings: [...outcome.warnings, `The tracer failed: ${failure}`]};
  }

  #enter(open: Open, name: string | undefined): void {
    // A tool that is open when the turn is over may still report its end during the teardown.
    if (name !== 'teardown') for (const id of this.#tools.keys()) this.#endTool(open, id, 'cut_off');
    this.#stage?.span.end();
    const {number, round, provider} = this.#history.stage.attempt;
    const ofRound = this.#history.plan.rounds !== undefined && {'subagent_bridge.round': round};
    const attributes = {'subagent_bridge.attempt': number, ...ofRound, 'gen_ai.agent.name': provider};
    this.#stage = name === undefined ? undefined : {name, span: child(open, name, attributes)};
  }

  #followReviewer(open: Open, {number, fact}: Extract<Fact, {type: 'reviewer'}>): void {
    const {history, round} = this.#history.reviewers.get(number) ?? {};
    if (fact.type === 'accepted') {
      const attributes = {'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': fact.provider};
      this.#reviewers.set(
        number,
        child(open, `invoke_agent ${fact.provider}`, {...attributes, 'subagent_bridge.round': round}),
      );
    }
    const span = fact.type === 'settled' && this.#reviewers.get(number);
    if (span) finish(open, span.setAttributes(usageOf(history?.usage)), history?.verdict?.error?.code);
  }

  /** By its kind, since its title is the command or the path. */
  #startTool(open: Open, {id, kind}: Extract<Fact, {type: 'tool-start'}>): void {
    this.#endTool(open, id, undefined);
    const attributes = {'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': kind, 'gen_ai.tool.call.id': id};
    this.#tools.set(id, child(open, `execute_tool ${kind}`, attributes));
  }

  #endTool(open: Open, id: string, error: string | undefined): void {
    const span = this.#tools.get(id);
    this.#tools.delete(id);
    if (span) finish(open, span, error);
  }

  #guarded(trace: () => unknown): void {
    try {
      trace();
    } catch (error) {
      this.#failure ??= messageOf(error).split('\n', 1)[0];
    }
  }
}

function stageFrom(fact: Fact): string | undefined {
  switch (fact.type) {
    case 'queued':
      return fact.waitsFor === 'its worktree' ? 'worktree' : 'queue';
    case 'launch':
      return fact.isCommand ? undefined : 'start';
    case 'started':
      return 'turn';
    case 'command':
      return fact.stage;
    case 'stage':
      return STATES[fact.name] && fact.name;
    case 'reviewing':
      return 'review';
    case 'retry':
      return 'backoff';
    default:
      return undefined;
  }
}

function child({api, tracer, root}: Open, name: string, attributes: OpenTelemetry.Attributes): Span {
  return tracer.startSpan(name, {attributes}, api.trace.setSpan(api.ROOT_CONTEXT, root));
}

function finish({api}: Open, span: Span, error: string | undefined): void {
  if (error !== undefined) span.setAttribute('error.type', error).setStatus({code: api.SpanStatusCode.ERROR});
  span.end();
}

function askedOf({id, provider, protocol, setup}: Spec): OpenTelemetry.Attributes {
  return {
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.agent.name': provider,
    'gen_ai.provider.name': VENDORS[protocol] ?? provider,
    'gen_ai.request.model': setup.model,
    'subagent_bridge.call.id': id,
    'subagent_bridge.permissions': setup.permissions,
  };
}

function endingOf({
  sessionId,
  usage,
  kind,
  turn,
  error,
  process,
  changes,
  denials,
  warnings,
  rounds,
  review,
  landed,
}: Outcome): OpenTelemetry.Attributes {
  return {
    'gen_ai.conversation.id': sessionId,
    ...usageOf(usage),
    'subagent_bridge.kind': kind,
    'subagent_bridge.turn': turn,
    'subagent_bridge.error.reason': error?.reason,
    'subagent_bridge.range': process.range,
    'subagent_bridge.strays': process.reaped.filter(({own}) => !own).length,
    'subagent_bridge.changed_files': changes?.files.length,
    'subagent_bridge.rounds': rounds?.length,
    'subagent_bridge.findings': review?.findings.length,
    'subagent_bridge.landed': landed && true,
    'subagent_bridge.denials': denials.length,
    'subagent_bridge.warnings': warnings.length,
  };
}

function usageOf(usage: Usage | undefined): OpenTelemetry.Attributes {
  return {
    'gen_ai.usage.input_tokens': usage?.inputTokens,
    'gen_ai.usage.output_tokens': usage?.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage?.cachedTokens,
    'subagent_bridge.cost_usd': usage?.costUsd,
  };
}
