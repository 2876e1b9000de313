import type {AgentOptions, Setup} from '../src/provider.js';
import {type Variables, variablesOf} from './home.js';

const ENGLISH = /^(?:C|POSIX|en)(?:[_.@:]|$)/;

/**
 * The agent's `env`, changed so that programs print their errors in English: only by those words is a sandbox's refusal
 * known. The rest of the locale stays, such as its encoding and its order of letters.
 */
export function withEnglishErrors(
  options: Pick<AgentOptions, 'env' | 'inheritEnv'>,
  {permissions}: Pick<Setup, 'permissions'>,
): Variables | undefined {
  const all = variablesOf(options);
  const languages = [all.LANGUAGE, all.LC_ALL || all.LC_MESSAGES || all.LANG];
  if (permissions === 'full' || languages.every(name => !name || ENGLISH.test(name))) return options.env;
  // LC_ALL outranks LC_MESSAGES. LANG means the same, once no other category is set.
  const categories = Object.keys(all).filter(name => name.startsWith('LC_') && !name.startsWith('LC_TERMINAL'));
  const asLang = all.LC_ALL && {...Object.fromEntries(categories.map(name => [name, undefined])), LANG: all.LC_ALL};
  return {...options.env, ...asLang, LC_MESSAGES: 'C', LANGUAGE: undefined};
}
