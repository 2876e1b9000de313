/** @module-tag linux */
import {readdir, readFile, writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {gzipSync} from 'node:zlib';
import {expect, test} from 'vitest';
import {completed} from '../../rig/stand-in.js';
import {PNG} from '../both/both-agents.js';
import {inTurn, setUpClaude} from './real-claude.js';
import {expectDataToStayText} from './real-data.js';

const refusal = (message: string) => ({status: 400, error: {type: 'invalid_request_error', message}});

test('data reaches the model byte for byte, and nothing in it acts', () => expectDataToStayText());

test('a picture that Claude Code drops and one that the service refuses are warned of, and none is stored', async () => {
  const respond = inTurn(refusal('messages.0.content.0.image.source.base64.data: Could not process image'));
  const {run, cwd, bridge, model} = await setUpClaude({respond, isRecorded: true});
  const images = [join(cwd, 'whole.png'), join(cwd, 'damaged.png')];
  const damaged = Buffer.from(PNG, 'base64');
  // The header now promises 3000 by 3000 pixels, which have to be scaled and are not there.
  for (const offset of [16, 20]) damaged.writeUInt32BE(3000, offset);
  damaged.writeUInt32BE(crcOf(damaged.subarray(12, 29)), 29);
  await Promise.all([writeFile(images[0], PNG, 'base64'), writeFile(images[1], damaged)]);
  expect(await run('Look.', {images})).toMatchObject({
    ...completed('done'),
    warnings: [
      expect.stringContaining(`did not see the picture ${images[1]}. Claude Code says: Unable to resize`),
      expect.stringContaining(`refused a picture, probably ${images[0]}`),
    ],
  });
  await bridge.close();
  const files = await readdir(join(model.home, 'state'), {withFileTypes: true});
  const stored = await Promise.all(
    files.filter(file => file.isFile()).map(({name}) => readFile(join(model.home, 'state', name), 'latin1')),
  );
  expect(['isReplay', PNG.slice(0, 40)].map(text => stored.join().includes(text))).toEqual([true, false]);
});

/** As gzip ends with it. */
function crcOf(bytes: Buffer): number {
  return gzipSync(bytes).subarray(-8).readUInt32LE();
}

test('a full context is a spent budget', async () => {
  const {run} = await setUpClaude({respond: () => refusal('prompt is too long: 250000 tokens > 200000 maximum')});
  const {error} = await run('Go.');
  expect(error).toMatchObject({code: 'TURN_FAILED', reason: 'budget', message: expect.stringContaining('too long')});
});
