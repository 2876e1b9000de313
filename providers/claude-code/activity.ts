import {asObject, asObjects, asString, type Frame} from '../../src/provider.js';

const THOUGHTS = new Set(['thinking', 'redacted_thinking']);

/** Tells work from mere signs of life. Pings, `tool_progress`, `keep_alive` and retries only show that time passes. */
export class Activity {
  #isCompacting = false;
  #isThinking = false;

  /** Whether the agent is in work that can be silent, and that an abort would throw away. */
  get isAbsorbed(): boolean {
    return this.#isCompacting || this.#isThinking;
  }

  /** Whether the frame shows work that is not reported as text or as a tool. */
  isProgress(frame: Frame): boolean {
    const isOurs = !frame.parent_tool_use_id;
    if (frame.type === 'stream_event') return this.#streamEvent(asObject(frame.event), isOurs);
    if (frame.type === 'system') return this.#system(frame);
    if (frame.type !== 'assistant' || frame.error) return false;
    const types = asObjects(asObject(frame.message).content).map(({type}) => asString(type));
    if (!isOurs) return types.some(type => type !== 'tool_use');
    return !types.includes('text') && types.some(type => THOUGHTS.has(type));
  }

  #streamEvent(event: Frame, isOurs: boolean): boolean {
    if (event.type === 'content_block_delta') {
      const delta = asObject(event.delta);
      return delta.type !== 'text_delta' ? !delta.text || !isOurs : !isOurs && delta.text !== '';
    }
    const block = asString(asObject(event.content_block).type);
    if (isOurs && event.type !== 'ping') this.#isThinking = THOUGHTS.has(block);
    return event.type === 'content_block_start' && block !== 'text';
  }

  #system({subtype, status}: Frame): boolean {
    if (subtype === 'api_retry') this.#isThinking = false;
    if (subtype !== 'status' && subtype !== 'compact_boundary') return subtype === 'thinking_tokens';
    // A repeated `compacting` is a heartbeat.
    const wasCompacting = this.#isCompacting;
    this.#isCompacting = status === 'compacting';
    return subtype === 'compact_boundary' || wasCompacting !== this.#isCompacting;
  }
}
