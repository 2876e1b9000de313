import {asObject, asObjects, asString, type Frame, type Setup} from '../../src/provider.js';

/** It stands in the place of a picture that Claude Code could not scale. */
const STAND_IN = /^\[Image could not be processed: (.*)\]$/s;

/** Claude Code goes on without a picture that it or the model's service cannot read. Gives a warning for each. */
export function lostPicturesIn(frame: Frame, {images = []}: Setup): string[] {
  if (frame.parent_tool_use_id || images.length === 0) return [];
  const {content} = asObject(frame.message);
  if (frame.type === 'assistant' && frame.api_error === 'media_removed') {
    const paths = images.map(({path}) => path).join(' or ');
    return [
      `The model's service refused a picture, probably ${paths}, so the model did not see it. Save it again, or smaller.`,
    ];
  }
  // The prompt, as Claude Code repeats it. The pictures are its first blocks.
  const blocks = frame.type === 'user' && frame.isReplay === true ? asObjects(content) : [];
  return images.flatMap(({path}, index) => {
    const cause = STAND_IN.exec(asString(blocks[index]?.text))?.[1];
    return cause ? `The model did not see the picture ${path}. Claude Code says: ${cause.slice(0, 400)}` : [];
  });
}
