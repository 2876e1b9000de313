import {defineConfig} from 'vitest/config';
import {TAGS} from './test/rig/needs.js';

export const SHARED = {
  globalSetup: 'test/rig/state-home.ts',
  tags: TAGS,
  setupFiles: process.platform === 'win32' ? 'test/rig/on-windows.ts' : [],
  // Node reads extra certificates at each start, which can triple the cost of a stand-in.
  env: {NODE_EXTRA_CA_CERTS: ''},
  testTimeout: 60_000,
  hookTimeout: 60_000,
  // No module keeps state, so a worker need not load the source again for each file.
  isolate: false,
};

export default defineConfig({
  test: {
    projects: [
      {test: {...SHARED, name: 'quick', include: ['test/**/*.test.ts'], maxWorkers: 4}},
      // These hold a call to the real clock, so they run last and alone.
      {test: {...SHARED, name: 'timed', include: ['test/**/*.timed.ts'], maxWorkers: 1, sequence: {groupOrder: 1}}},
    ],
  },
});
