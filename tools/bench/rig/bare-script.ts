// Arguments: Codex's path and the prompt.
import {bareCodex} from './bare-codex.js';

const [bin = '', prompt = ''] = process.argv.slice(2);
console.log(await bareCodex({bin, prompt}));
