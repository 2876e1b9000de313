import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import type {ContentBlock} from '@agentclientprotocol/sdk';
import {invalid} from '../../base/errors.js';
import {asData} from '../../wire/data.js';

/** `remove` deletes the files of the pictures. */
export type Prompt = {prompt: string; images: string[]; remove(): void};

export function promptOf(blocks: ContentBlock[]): Prompt {
  const pictures = blocks.flatMap(block => pictureIn(block) ?? []);
  const text = blocks.map(block => (pictureIn(block) === undefined ? textOf(block) : '')).join('');
  if (pictures.length === 0) return {prompt: text, images: [], remove() {}};
  const folder = mkdtempSync(join(tmpdir(), 'subagent-bridge-'));
  const images = pictures.map((data, index) => {
    const path = join(folder, `picture-${index + 1}`);
    writeFileSync(path, data, 'base64');
    return path;
  });
  const remove = (): void => rmSync(folder, {recursive: true, force: true});
  return {prompt: text.trim() === '' ? 'Look at this.' : text, images, remove};
}

/** In base64. */
function pictureIn(block: ContentBlock): string | undefined {
  if (block.type === 'image') return block.data;
  const resource = block.type === 'resource' ? block.resource : undefined;
  return resource && 'blob' in resource && resource.mimeType?.startsWith('image/') ? resource.blob : undefined;
}

/** An editor cuts a sentence into blocks at each mention. A file's content is data, in which nothing may act. */
function textOf(block: ContentBlock): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return ` ${block.uri} `;
  if (block.type === 'resource' && 'text' in block.resource)
    return ` ${block.resource.uri}\n${asData(block.resource.text, 'that file')}\n`;
  throw invalid('A prompt may have text, files of text and pictures. Leave out audio and other binary content.');
}
