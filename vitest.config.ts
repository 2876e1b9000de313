import {defineConfig} from 'vitest/config';
import {TAGS} from './test/rig/needs.js';

export default defineConfig({
  test: {
    globalSetup: 'test/rig/state-home.ts',
    tags: TAGS,
    setupFiles: process.platform === 'win32' ? 'test/rig/on-windows.ts' : [],
    include: ['test/**/*.test.ts'],
    // Node reads extra certificates at each start, which can triple the cost of a stand-in. No test here uses TLS.
    env: {NODE_EXTRA_CA_CERTS: ''},
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
    // No module keeps state, so a worker need not load the source again for each file.
    isolate: false,
  },
});
