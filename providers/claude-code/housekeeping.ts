import {asObject, asString, type Frame} from '../../src/provider.js';
import {isInside} from '../paths.js';
import type {SystemMessage} from './frames.js';
import {pathOf, TASK_LIST_TOOLS} from './tools.js';

/** Knows the tools with which the model keeps its task list and its memory. It often uses them after it has answered. */
export class Housekeeping {
  #memoryFolders: string[] = [];

  started({memory_paths}: SystemMessage<'init', 'memory_paths'>): void {
    this.#memoryFolders = Object.values(asObject(memory_paths)).map(asString).filter(Boolean);
  }

  includes({name, input}: Frame): boolean {
    // The task list's tools have to be searched for before their first use.
    if (name === 'ToolSearch' || TASK_LIST_TOOLS.includes(asString(name))) return true;
    const path = pathOf(asObject(input));
    return path !== '' && this.#memoryFolders.some(folder => isInside(folder, path));
  }
}
