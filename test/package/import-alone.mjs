// Imports the named modules, and prints what that loaded and what it started.
import {createHook} from 'node:async_hooks';
import {Session} from 'node:inspector';

const listeners = () => process.eventNames().map(name => `${String(name)}: ${process.listenerCount(name)}`);
const before = listeners();
const resources = new Set();
const hook = createHook({init: (_id, type) => resources.add(type)}).enable();
for (const specifier of process.argv.slice(2)) await import(specifier);
await new Promise(setImmediate);
hook.disable();
const newListeners = listeners().filter(listener => !before.includes(listener));

// A debugger is told of every script so far, whether it was imported or required.
const scripts = [];
const session = new Session();
session.connect();
session.on('Debugger.scriptParsed', ({params}) => scripts.push(params.url));
session.post('Debugger.enable');
session.disconnect();

console.log(JSON.stringify({scripts, resources: [...resources], newListeners}));
