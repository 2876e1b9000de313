// The MCP server that an agent starts for the host's functions. It only passes bytes to the host and back.
import {connect} from 'node:net';

const [address = ''] = process.argv.slice(2);
const host = connect(address, () => {
  host.write(process.env.SUBAGENT_BRIDGE_TOOL_KEY ?? '');
  process.stdin.pipe(host).pipe(process.stdout);
});
host.on('error', error => process.stderr.write(`The host's functions cannot be reached: ${error.message}\n`));
host.on('close', () => process.stdin.destroy());
process.stdout.on('error', () => host.destroy());
