import type {McpServer} from '@modelcontextprotocol/server';
import {APPLY_TOOL, DIFF_TOOL, type Patches} from '../patches.js';
import {APPLYING, WAITING} from './annotations.js';
import type {Ceiling} from './ceiling.js';
import {orRefusal, resultOf} from './reply.js';
import {APPLY_REPLY, DIFF_REPLY, input} from './schemas.js';

/** An agent of the user's that has one of these names keeps it. */
export function registerPatchTools(server: McpServer, patches: Patches, ceiling: Ceiling, taken: string[]): void {
  if (!taken.includes(DIFF_TOOL.name)) {
    const {name, description, properties} = DIFF_TOOL;
    const inputSchema = input<{id: string; offset?: number}>(properties, ['id']);
    server.registerTool(
      name,
      {description, inputSchema, outputSchema: DIFF_REPLY, annotations: WAITING},
      ({id, offset = 0}) =>
        orRefusal(async () => {
          const {text, page} = await patches.diff(id, offset, ceiling.folders);
          return resultOf(text, page);
        }),
    );
  }
  if (ceiling.permissions !== 'read-only' && !taken.includes(APPLY_TOOL.name)) {
    const {name, description, properties} = APPLY_TOOL;
    const inputSchema = input<{id: string}>(properties, ['id']);
    server.registerTool(name, {description, inputSchema, outputSchema: APPLY_REPLY, annotations: APPLYING}, ({id}) =>
      orRefusal(async () => {
        const {text, applied} = await patches.apply(id, ceiling.folders);
        return resultOf(text, applied, !applied.ok);
      }),
    );
  }
}
