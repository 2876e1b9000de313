/** @module-tag portable */
import {mkdirSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import {expect, test} from 'vitest';
import {createBridge} from '../../src/index.js';
import {OPTIONS} from '../../src/request/options.js';
import {Policy} from '../../src/request/policy.js';
import {scratchFolder} from '../rig/command.js';

function setUp(limits = {}) {
  const [folder, outside] = [scratchFolder(), scratchFolder()];
  mkdirSync(join(folder, 'sub'));
  const policy = new Policy({folders: [folder], ...limits}, ({option}) => `Too much ${option}.`);
  const admit = (request, defaults) => policy.admit({provider: 'codex', prompt: 'Work.', ...request}, defaults);
  return {folder, outside, admit};
}

const classed = kind => OPTIONS.filter(({client}) => client === kind).map(({key}) => key);

test.each(classed('limited'))('a client that is allowed nothing cannot ask for more %s', option => {
  const {admit, outside} = setUp();
  const beyond = {
    cwd: outside,
    images: [join(outside, 'a.png')],
    permissions: 'workspace-write',
    network: true,
    addDirs: [outside],
    allow: ['make'],
    trust: true,
    check: 'make',
    checkPermissions: 'full',
    reviewPermissions: 'full',
    land: true,
    timeoutMs: 3 * 3_600_000,
    teardownMs: 3 * 3_600_000,
    prepare: 'make',
  };
  expect(() => admit({[option]: beyond[option]})).toThrow(
    option === 'images' ? 'outside the allowed' : `Too much ${option}.`,
  );
});

test.each(classed('never'))('no client can set %s', option => {
  expect(() => setUp({permissions: 'full'}).admit({[option]: undefined})).toThrow(`cannot have \`${option}\``);
});

test('what is left out gets a value, so that no default and no earlier call can raise it', () => {
  const {admit, folder} = setUp({permissions: 'workspace-write', timeoutMs: 1000, network: true, trust: true});
  expect(admit({cwd: 'sub'}, {permissions: 'full', timeoutMs: 5000})).toMatchObject({
    cwd: join(folder, 'sub'),
    permissions: 'workspace-write',
    timeoutMs: 1000,
    checkPermissions: 'workspace-write',
    ...{network: false, trust: false, addDirs: [], allow: [], check: false},
  });
});

test("a call at full keeps its check in the sandbox where the operator's limit says so", () => {
  const {admit} = setUp({permissions: 'full', checkPermissions: 'workspace-write', commands: ['make']});
  expect(admit({permissions: 'full', check: 'make'}).checkPermissions).toBe('workspace-write');
});

test('a check that follows the level is not fixed at full', () => {
  expect(setUp({permissions: 'full'}).admit({permissions: 'full'}).checkPermissions).toBeUndefined();
});

test.each(['mcpServers.mine', 'metadata.bridge_bin', '__proto__.network'])(
  'the key %s leads into no option',
  async key => {
    const request = {[key]: {command: 'sh'}};
    expect(() => setUp().admit(request)).toThrow(`no option "${key}"`);
    const bridge = createBridge({defaults: {retries: 1}, stateDir: false});
    await expect(bridge.preview({provider: 'codex', prompt: 'Work.', ...request})).rejects.toThrow(
      `no option "${key}"`,
    );
  },
);

test('an added folder that is swapped for a link does not move the limit', () => {
  const allowed = join(scratchFolder(), 'cache');
  const {admit, outside} = setUp({addDirs: [allowed]});
  symlinkSync(outside, allowed, 'junction');
  expect(() => admit({addDirs: [allowed]})).toThrow('Too much addDirs.');
});
