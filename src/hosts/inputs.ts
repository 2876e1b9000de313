// What a model may choose for a call, besides the task. Grants are the operator's alone.
import {realpathSync} from 'node:fs';
import type {Provider} from '../contract.js';
import {isInside, pathOf} from '../request/folder.js';
import {EFFORTS} from '../request/options.js';
import {invalid} from '../settlement/errors.js';

type Property = {type: 'string' | 'array' | 'boolean'; description: string; enum?: string[]; items?: {type: 'string'}};

/** As properties of a tool's JSON Schema. */
export function inputPropertiesOf({supports, efforts = EFFORTS}: Provider): Record<string, Property> {
  const effort: Property = {
    type: 'string',
    enum: [...efforts],
    description: 'How hard it thinks. Leave it out for the default.',
  };
  const images: Property = {
    type: 'array',
    items: {type: 'string'},
    description: 'Paths of pictures to send with the prompt.',
  };
  const worktree: Property = {
    type: 'boolean',
    description: "Work in a copy of the repository, so that the user's folder stays as it is.",
  };
  const workOf: Property = {
    type: 'string',
    description:
      "To have another call's work reviewed: that call's id. This agent then reads that call's copy, and is given its patch.",
  };
  return {worktree, workOf, ...(supports.includes('effort') && {effort}), ...(supports.includes('images') && {images})};
}

/** The real paths, so that no link leads out of the folders. A relative path starts at `cwd`. */
export function picturesWithin(folders: readonly string[], cwd: string, images: readonly string[] = []): string[] {
  return images.map(image => {
    const path = realFile(pathOf(image, cwd));
    if (folders.some(folder => isInside(folder, path))) return path;
    throw invalid(
      `The picture ${image} is outside the allowed folders: ${folders.join(', ')}. Copy it into one of them.`,
    );
  });
}

/** A file that cannot be found is refused later, with the cause. */
function realFile(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}
