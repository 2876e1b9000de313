// Stands in for git and for a task's copy. The work is a number, which each edit replaces, and a tree is a commit with such a number.
import type {Rebased} from '../../../src/outcome/facts.js';
import type {Landed} from '../../../src/outcome/outcome.js';
import type {Workspaces} from '../../../src/workspace/index.js';
import type {Dice} from '../../dice.js';

type Jobs = 'makeCopy' | 'putBack' | 'begin' | 'endTurn' | 'endCheck' | 'resumeAgent' | 'interrupt' | 'giveUp';
export type Files = {
  [Name in Jobs | 'openReview' | 'closeReview' | 'rebase' | 'land' | 'close']: (
    ...args: Parameters<Workspaces[Name]>
  ) => Awaited<ReturnType<Workspaces[Name]>>;
};

export class Repository {
  /** The task's commits. */
  readonly landings: {commit: string; tree: string; work: number}[] = [];
  /** 0 is no change. */
  work = 0;
  hasMarkers = false;
  /** Nothing but the tree is in the copy. */
  isClean = false;
  #tip = 0;
  #base = 0;
  #lastWork = 0;
  #conflictsAt = 0;
  readonly #dice: Dice;

  constructor(dice: Dice) {
    this.#dice = dice;
  }

  get tree(): string {
    return `${this.#base}+${this.work}`;
  }

  get #landed(): Landed | undefined {
    const commit = this.landings.at(-1)?.commit;
    return commit === undefined ? undefined : {branch: 'main', commit};
  }

  edit(): void {
    this.work = ++this.#lastWork;
  }

  commitAsUser(): void {
    this.#tip++;
    if (this.#dice.chance(0.3)) this.#conflictsAt = this.#tip;
  }

  readonly files: Files = {
    makeCopy: (_, {cwd, earlier, landsEarlierWork}) =>
      (landsEarlierWork && this.#landed) || {
        root: cwd,
        copy: cwd,
        isNew: earlier.length === 0,
        carries: earlier,
        lacks: [],
        warnings: [],
      },
    putBack() {},
    begin() {},
    endTurn: () => ({patch: this.tree, files: []}),
    endCheck() {},
    resumeAgent() {},
    interrupt() {},
    giveUp() {},
    openReview: (_, {reviewers, cwd}) => ({
      ...{id: String(this.work), files: ['a'], changedTests: [], gaps: [], instructions: []},
      patch: {text: `work ${this.work}.`},
      places: reviewers.map(() => ({root: cwd, cwd})),
    }),
    closeReview() {},
    rebase: () => this.#rebase(),
    land: (_, rebased) => this.#land(rebased),
    close: () => ({landed: this.#landed, warnings: []}),
  };

  #rebase(): ReturnType<Files['rebase']> {
    const conflict = (hasMoved: boolean): ReturnType<Files['rebase']> => {
      return {type: 'conflict', branch: 'main', tip: String(this.#base), marked: ['a'], unmarked: [], hasMoved};
    };
    if (this.hasMarkers) return conflict(false);
    if (this.work === 0) return {type: 'refused', reason: 'empty', message: 'There is no change.'};
    this.hasMarkers = this.#conflictsAt > this.#base;
    this.#base = this.#tip;
    this.isClean = !this.hasMarkers;
    if (!this.hasMarkers)
      return {
        type: 'rebased',
        branch: 'main',
        tip: String(this.#tip),
        tree: this.tree,
        patch: this.tree,
        hasMoved: true,
      };
    this.edit();
    return conflict(true);
  }

  #land({tip, tree, patch}: Rebased): ReturnType<Files['land']> {
    if (patch !== this.tree) return {type: 'not-landed', why: 'rewritten'};
    if (tip !== String(this.#tip)) return {type: 'not-landed', why: 'moved'};
    const commit = String(++this.#tip);
    this.landings.push({commit, tree, work: this.work});
    return {type: 'landed', branch: 'main', commit, warnings: []};
  }
}
