export function toolNameOf(providerName: string): string {
  return `subagent_${providerName.replaceAll('-', '_')}`;
}
