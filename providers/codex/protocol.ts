// What each of Codex's notifications and items means for a call. A test holds these tables against Codex's own schema.

/** A lookup from lists of names, each list under its meaning. */
function meanings<Meaning extends string>(groups: Record<Meaning, string[]>): ReadonlyMap<string, Meaning> {
  const lists = Object.entries(groups) as [Meaning, string[]][];
  return new Map(lists.flatMap(([meaning, names]) => names.map(name => [name, meaning] as const)));
}

export const NOTIFICATIONS = meanings({
  /** The course of a turn, ours or a sub-agent's. */
  turn: [
    'error',
    'hook/completed',
    'hook/started',
    'item/agentMessage/delta',
    'item/commandExecution/terminalInteraction',
    'item/completed',
    'item/started',
    'thread/closed',
    'thread/goal/cleared',
    'thread/goal/updated',
    'thread/status/changed',
    'thread/tokenUsage/updated',
    'turn/completed',
    'turn/started',
  ],
  /** Work that shows in no other way. */
  progress: [
    'item/commandExecution/outputDelta',
    'item/fileChange/outputDelta',
    'item/fileChange/patchUpdated',
    'item/mcpToolCall/progress',
    'item/plan/delta',
    'item/reasoning/summaryPartAdded',
    'item/reasoning/summaryTextDelta',
    'item/reasoning/textDelta',
    'thread/compacted',
    'turn/plan/updated',
  ],
  /** It may change what the call can do. */
  notice: ['configWarning', 'guardianWarning', 'model/rerouted', 'warning'],
  server: ['mcpServer/startupStatus/updated'],
  limits: ['account/rateLimits/updated'],
  /** An item, an error or the turn's ending says the same, wherever it matters. */
  redundant: [
    'model/safetyBuffering/updated',
    'model/verification',
    'modelProvider/authRecoveryCompleted',
    'modelProvider/authRecoveryStarted',
    'serverRequest/resolved',
    'thread/started',
    'turn/diff/updated',
    'turn/moderationMetadata',
  ],
  /** It follows a request or a setting that the bridge never uses. */
  unasked: [
    'account/login/completed',
    'autoApprovalReview/strictReviewRequired',
    'command/exec/outputDelta',
    'externalAgentConfig/import/completed',
    'externalAgentConfig/import/progress',
    'fs/changed',
    'fuzzyFileSearch/sessionCompleted',
    'fuzzyFileSearch/sessionUpdated',
    'item/autoApprovalReview/completed',
    'item/autoApprovalReview/started',
    'mcpServer/event/stream/notification',
    'mcpServer/oauthLogin/completed',
    'process/exited',
    'process/outputDelta',
    'rawResponse/completed',
    'rawResponseItem/completed',
    'thread/environment/connected',
    'thread/environment/disconnected',
    'thread/prediction/updated',
    'thread/queue/changed',
    'thread/realtime/closed',
    'thread/realtime/error',
    'thread/realtime/item/completed',
    'thread/realtime/item/started',
    'thread/realtime/item/transcript/delta',
    'thread/realtime/itemAdded',
    'thread/realtime/outputAudio/delta',
    'thread/realtime/sdp',
    'thread/realtime/started',
    'thread/realtime/transcript/delta',
    'thread/realtime/transcript/done',
    'thread/reverted',
    'thread/sample/textDelta',
    'thread/search/partial',
    'windows/worldWritableWarning',
    'windowsSandbox/setupCompleted',
  ],
  /** For a client that shows lists and settings. */
  display: [
    'account/gatewayOAuth/changed',
    'account/updated',
    'app/list/updated',
    'deprecationNotice',
    'project/changed',
    'remoteControl/status/changed',
    'skills/changed',
    'thread/archived',
    'thread/attachment/updated',
    'thread/deleted',
    'thread/name/updated',
    'thread/project/updated',
    'thread/readState/changed',
    'thread/section/changed',
    'thread/settings/updated',
    'thread/unarchived',
  ],
});

/** An item that is not listed counts as `progress`. */
export const ITEMS = meanings({
  /** What the model is told. It is not the model's work. */
  input: ['hookPrompt', 'userMessage'],
  message: ['agentMessage'],
  tool: [
    'collabAgentToolCall',
    'commandExecution',
    'dynamicToolCall',
    'fileChange',
    'imageGeneration',
    'imageView',
    'mcpToolCall',
    'sleep',
    'webSearch',
  ],
  progress: [
    'contextCompaction',
    'enteredReviewMode',
    'exitedReviewMode',
    'functionCallOutput',
    'plan',
    'reasoning',
    'subAgentActivity',
  ],
});

/** A message of any other phase is unmarked. */
export const PHASES = meanings({commentary: ['commentary'], partial: ['partial_answer'], final: ['final_answer']});

export const TURN_STATUSES = meanings({open: ['inProgress'], over: ['completed', 'failed', 'interrupted']});

export const THREAD_STATUSES = meanings({busy: ['active'], idle: ['idle', 'systemError'], gone: ['notLoaded']});

/** What it means when a hook of each event blocks or stops. */
export const HOOK_EVENTS = meanings({
  /** The model is not asked, or not again. */
  halts: ['postCompact', 'postModelRequest', 'preCompact', 'preModelRequest', 'sessionStart', 'userPromptSubmit'],
  denies: ['permissionRequest', 'preToolUse'],
  /** The work is done by then. To block is to hand the model the hook's words, and the turn goes on. */
  comments: ['interrupt', 'postToolUse', 'sessionEnd', 'stop', 'subagentStart', 'subagentStop'],
});

export const HOOK_STATUSES = meanings({
  passed: ['completed', 'running'],
  broke: ['failed'],
  objected: ['blocked', 'stopped'],
});

// A model has one of two sets of tools for sub-agents, each with its own item. A message may or may not start a turn.

export const SUB_AGENT_TOOLS = meanings({
  spawns: ['spawnAgent'],
  messages: ['followupTask', 'sendInput', 'sendMessage'],
  closes: ['closeAgent'],
  none: ['interruptAgent', 'listAgents', 'resumeAgent', 'wait'],
});

export const SUB_AGENT_ACTIVITIES = meanings({
  spawns: ['started'],
  messages: ['interacted'],
  none: ['completed', 'interrupted'],
});
