/** @module-tag portable */
import {expect, test} from 'vitest';
import {isPlainScript} from '../../../providers/codex/plain-commands.js';

test.each([
  'await tools.exec_command({cmd: "npm test"})',
  `const r = await tools.exec_command({\n  "cmd": 'echo "sandbox_permissions: 1"',\n  yield_time_ms: 1000,\n});\ntext(r.output);`,
  'text((await tools.exec_command({cmd: `ls`, workdir: "/a"})).output); text(JSON.stringify(await tools.exec_command({cmd: "b"})))',
])('%j only runs commands in the sandbox', script => expect(isPlainScript(script)).toBe(true));

test.each([
  'await tools.exec_command({cmd: "a", sandbox_permissions: "require_escalated"})',
  'await tools.exec_command({cmd: "a", "sandbox_permissions": "require_escalated"})',
  'await tools.exec_command({cmd: "a", "sandbox\\u005fpermissions": "require_escalated"})',
  'await tools.exec_command({cmd: "a", ...load("more")})',
  'await tools.exec_command({cmd: `$\u007bother()}`})',
  'Object.prototype.toJSON = more; await tools.exec_command({cmd: "a"})',
  '// "\nother() // "\nawait tools.exec_command({cmd: "a"})',
  'await tools.exec_command({cmd: "a"})\n(other)',
  'const text = await tools.exec_command({cmd: "a"}).then(other)',
])('%j may do more', script => expect(isPlainScript(script)).toBe(false));
