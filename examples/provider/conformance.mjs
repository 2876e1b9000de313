// node --test examples/provider/conformance.mjs
import {test} from 'node:test';
import {conformance} from 'subagent-bridge/testing';
import {prompts} from './prompts.mjs';
import {tiny} from './provider.mjs';

for (const {name, run} of conformance({provider: tiny(), prompts, edition: 2})) test(name, run);
