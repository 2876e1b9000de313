import {defineConfig} from 'vitest/config';

// These are slow, and most need Temporal's server from conda-forge, so `npm test` leaves them to `npm run check:temporal`.
export default defineConfig({
  test: {
    globalSetup: 'test/rig/state-home.ts',
    include: ['test/temporal/*.check.ts'],
    env: {NODE_EXTRA_CA_CERTS: ''},
    testTimeout: 240_000,
    hookTimeout: 240_000,
    maxWorkers: 2,
  },
});
