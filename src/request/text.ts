import {invalid} from '../base/errors.js';

/** Text as people save it: UTF-8, or UTF-16 with its byte order mark. `source` names it in the refusal. */
export function decodeText(bytes: Buffer, source: string): string {
  const encoding = {fffe: 'utf-16le', feff: 'utf-16be'}[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    const text = new TextDecoder(encoding, {fatal: true}).decode(bytes);
    // UTF-16 without its mark passes for UTF-8.
    if (!text.includes('\0')) return text;
  } catch {}
  throw invalid(`${source} is not UTF-8 text. Save it as UTF-8, or convert it with iconv.`);
}
