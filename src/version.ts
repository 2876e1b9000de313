/** How the bridge names itself to agents and clients. A test keeps it equal to package.json. */
export const CLIENT_INFO = {name: 'subagent-bridge', version: '0.2.0'} as const;
