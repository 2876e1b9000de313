import {execaSync} from 'execa';
import {kept} from '../../tools/other-versions.js';

export const fetched = (name: string, script: string) =>
  kept(name, cwd => void execaSync('sh', ['-ec', script], {cwd, stdio: ['ignore', 2, 2]}));

export const FASTIFY_CORS = {
  name: 'fastify-cors-11.0.1',
  fetch: 'npm pack -s @fastify/cors@11.0.1; tar xzf *.tgz; mv package project; cd project; npm i --no-audit',
};
