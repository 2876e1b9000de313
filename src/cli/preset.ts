import {invalid, messageOf} from '../base/errors.js';
import {configPath, readConfig} from '../config/config.js';
import {didYouMean} from '../request/suggestion.js';
import {type CliCommand, type Flag, type Given, read} from './arguments.js';

/** These belong to one call, or to an agent's entry, where a relative path cannot lead into the working folder. */
const NOT_IN_PRESETS = ['preset', 'id', 'resume', 'bin', 'arg'];

/** The given flags, over those of the preset that they name. */
export async function withPreset({words, flags: {preset, ...flags}}: Given, command: CliCommand): Promise<Given> {
  const {presets} = await readConfig(() => {});
  const name = String(preset);
  const entry = presets.get(name);
  if (!entry) {
    const names = [...presets.keys()];
    const fix = names.length > 0 ? `Use one of: ${names.join(', ')}.` : `Add it under "presets" in ${configPath()}.`;
    throw invalid(`There is no preset "${name}". ${fix}${didYouMean(name, names)}`);
  }
  const taken = command.flags.filter(({flag}) => !NOT_IN_PRESETS.includes(flag));
  try {
    const isOverridden = (key: string): boolean => `no-${key}` in flags || key.replace(/^no-/, '') in flags;
    const given = Object.entries(entry).map(([key, value]) => ({key, args: argumentsFor(key, value, taken)}));
    const args = given.flatMap(({key, args}) => (isOverridden(key) ? [] : args));
    const isOff = (key: string): boolean => entry[key] === false || `no-${key}` in flags;
    return {words, flags: {...turnedOff(taken, isOff), ...read(taken, args).flags, ...flags}};
  } catch (error) {
    throw invalid(`${configPath()}: presets.${name}: ${messageOf(error)}`);
  }
}

/** Said outright, or `continue` would take these over from the earlier call. */
function turnedOff(taken: Flag[], isOff: (key: string) => boolean): Given['flags'] {
  const grants = taken.filter(({flag, kind, group}) => group === 'rights' && !kind && isOff(flag));
  return Object.fromEntries(grants.map(({flag}) => (flag === 'write' ? ['permissions', 'read-only'] : [flag, false])));
}

function argumentsFor(key: string, value: unknown, taken: Flag[]): string[] {
  const names = taken.map(({flag}) => flag);
  const flag = taken.find(each => each.flag === key);
  if (!flag) throw invalid(`"${key}" is no flag that a preset can give to this command.${didYouMean(key, names)}`);
  if (!flag.kind && typeof value !== 'boolean') throw invalid(`"${key}" must be true or false.`);
  if (!flag.kind) return value ? [`--${key}`] : [];
  const values = flag.repeats ? [value].flat() : [value];
  if (!values.every(each => typeof each === 'string' || typeof each === 'number'))
    throw invalid(
      `"${key}" must be ${flag.kind.expectsText ?? flag.kind.expects}${flag.repeats ? ', or a list of those' : ''}.`,
    );
  return values.map(each => `--${key}=${each}`);
}
