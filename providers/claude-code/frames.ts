// The frames that we read, by the vendor's own types: a field that they rename or drop no longer compiles.
// No file that a user's compiler reaches may import this one, since the vendor's package is a dev dependency.
import type * as Sdk from '@anthropic-ai/claude-agent-sdk';

type KeysOf<Union> = Union extends unknown ? keyof Union : never;

/** The vendor's fields, and any that are seen on the wire but not published. No value is trusted. */
export type Fields<Declared, Unpublished extends string = never> = {
  readonly [Name in KeysOf<Declared> | Unpublished]?: unknown;
};

export type Greeting = Fields<Sdk.SDKControlInitializeResponse, 'sandbox_enabled' | 'user_output_styles_dir'>;
export type Result = Fields<Sdk.SDKResultMessage, 'api_error' | 'prompt_ending' | 'model_usage_since_last_result'>;
export type Retry = Fields<Sdk.SDKAPIRetryMessage>;
export type RateLimit = Fields<Sdk.SDKRateLimitInfo>;
export type AssistantMessage = Fields<Sdk.SDKAssistantMessage>;
export type UserMessage = Fields<Sdk.SDKUserMessage>;
export type StreamEvent = Fields<Sdk.SDKPartialAssistantMessage>;
export type ToolCall = Fields<Sdk.PreToolUseHookInput>;
export type RulesState = Fields<Sdk.SDKControlPermissionRulesState>;

type System = Extract<Sdk.SDKMessage, {type: 'system'}>;
export type SystemMessage<Subtype extends System['subtype'], Unpublished extends string = never> = Fields<
  Extract<System, {subtype: Subtype}>,
  Unpublished
>;

/** A system message goes by its subtype, any other by its type. */
export type MessageKind = Exclude<Sdk.SDKMessage['type'], 'system'> | System['subtype'];

export function asStrings(value: unknown): string[] {
  return Array.isArray(value) ? value.filter(item => typeof item === 'string') : [];
}
