import {defineConfig} from 'vitest/config';
import {SHARED} from '../vitest.config.js';

// The longer tests with the real agents. Much of their time is spent waiting.
export default defineConfig({test: {...SHARED, include: ['test/**/*.long.ts'], maxWorkers: 4}});
