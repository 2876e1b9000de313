import {defineConfig} from 'vitest/config';

export default defineConfig({
  test: {
    globalSetup: 'test/state-home.ts',
    include: ['test/**/*.test.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
  },
});
