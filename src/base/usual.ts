// A call's limits where its request names none. Workflow code loads this too, so it imports nothing.
export const USUAL_TIMEOUT_MS = 2 * 60 * 60_000;
export const USUAL_TEARDOWN_MS = 5000;
export const USUAL_HANDOFF_MS = 10_000;
export const USUAL_LIST_LIMIT = 50;
