import {defineConfig} from 'vitest/config';
import quick from '../vitest.config.js';

// Tests with the real agents that would take `npm test` past its six minutes.
export default defineConfig({test: {...quick.test, include: ['test/**/*.long.ts']}});
