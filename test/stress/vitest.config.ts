import {defineConfig} from 'vitest/config';

// These need the machine to themselves, root, or another runtime, so `npm test` leaves them to `npm run check:stress`.
export default defineConfig({
  test: {
    globalSetup: 'test/rig/state-home.ts',
    include: ['test/stress/*.check.ts'],
    testTimeout: 180_000,
    maxWorkers: 1,
  },
});
