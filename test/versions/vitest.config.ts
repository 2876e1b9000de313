import {defineConfig} from 'vitest/config';

// These install other versions of the agents, so `npm test` leaves them to `npm run check:versions`.
export default defineConfig({
  test: {
    globalSetup: 'test/rig/state-home.ts',
    include: ['test/versions/*.check.ts'],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    maxWorkers: 1,
  },
});
