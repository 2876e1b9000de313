import type {WatchdogLimits} from '../watchdog/watchdog.js';
import type {Validate} from './answer-check.js';
import type {ApprovalRequest, Provider, Setup} from './seam.js';

/** Only `true` allows. The signal aborts when the answer is no longer wanted. */
export type ApprovalCallback = (request: ApprovalRequest & {signal: AbortSignal}) => boolean | Promise<boolean>;

/** A request that has been checked, with its defaults filled in. */
export type Plan = {
  id: string;
  label?: string;
  name?: string;
  prepare?: string;
  reprepare?: string;
  retries: number;
  /** Whether it must not start without its record in the journal. */
  needsRecord: boolean;
  provider: Provider;
  prompt: string;
  setup: Setup;
  timeoutMs: number;
  startupMs: number;
  teardownMs: number;
  watchdog: WatchdogLimits;
  approvalMs: number;
  validate?: Validate;
  /** What was found amiss in the request, short of a refusal. */
  warnings: string[];
  signal?: AbortSignal;
  onApproval?: ApprovalCallback;
};
