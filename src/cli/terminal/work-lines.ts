import {sep} from 'node:path';
import {formatDuration} from '../../base/duration.js';
import {briefTitle} from '../../outcome/activity.js';
import type {Fact, Tool, ToolEnding} from '../../outcome/facts.js';
import {inert} from '../output.js';
import {type Style, widthOf} from './style.js';

const TAIL_LINES = 8;

/** Tells a call's work to a person, fact by fact. Without `isLive`, no footer shows a command that is running. */
export class WorkLines {
  readonly #style: Style;
  readonly #isLive: boolean;
  readonly #open = new Map<string, Tool & {at: number}>();
  #cwd: string;

  constructor(style: Style, isLive: boolean, cwd: string) {
    this.#style = style;
    this.#isLive = isLive;
    this.#cwd = cwd;
  }

  of(fact: Fact): string[] {
    switch (fact.type) {
      case 'setup':
        this.#cwd = String(fact.setup.cwd);
        return [];
      case 'tool-start':
        this.#open.set(fact.id, fact);
        return fact.kind === 'shell' && !this.#isLive ? this.#aside(`$ ${briefTitle(fact.title)}`) : [];
      case 'tool-end':
        return this.#ended(fact);
      case 'command':
        return this.#aside(`${fact.stage}: ${fact.command}`);
      case 'stage':
      case 'retry':
        return this.unfinished(fact.at);
      case 'queued':
        return fact.waitsFor && !this.#isLive ? this.#aside(`waiting for ${fact.waitsFor}`) : [];
      case 'ask':
        return fact.action === 'steer' ? this.#aside(`> ${fact.text}`) : [];
      default:
        return [];
    }
  }

  /** The tools that an attempt has left open. */
  unfinished(at: number): string[] {
    const tools = [...this.#open.values()];
    this.#open.clear();
    return tools.map(tool =>
      this.#row(this.#style.paint('yellow', '!'), tool, [`unfinished after ${formatDuration(at - tool.at)}`]),
    );
  }

  #ended({id, at, ok, exitCode, outputTail = ''}: {id: string; at: number} & ToolEnding): string[] {
    const style = this.#style;
    const tool = this.#open.get(id);
    if (!tool) return [];
    this.#open.delete(id);
    const status = exitCode === undefined ? !ok && 'failed' : `exit ${exitCode}`;
    const figures = [tool.kind === 'shell' && formatDuration(at - tool.at), status].filter(each => each !== false);
    const mark = style.paint(ok ? 'green' : 'red', ok ? (tool.kind === 'edit' ? '✎' : '✓') : '✗');
    // Of a progress bar, only its last state was seen.
    const lines = ok ? [] : outputTail.split(/\r?\n/).map(line => inert(line.trimEnd().split('\r').at(-1) ?? ''));
    const tail = lines.filter(line => line.trim() !== '').slice(-TAIL_LINES);
    return [this.#row(mark, tool, figures), ...tail.flatMap(line => this.#aside(`  │ ${line}`))];
  }

  #row(mark: string, {kind, title}: Tool, figures: string[]): string {
    const after = figures.map(figure => ` · ${figure}`).join('');
    const name = briefTitle(kind === 'shell' ? title : title.replaceAll(this.#cwd + sep, ''));
    return `${mark} ${this.#style.fit(name, this.#style.width - 2 - widthOf(after))}${this.#style.paint('dim', after)}`;
  }

  #aside(text: string): string[] {
    return [this.#style.paint('dim', this.#style.fit(text))];
  }
}
