// Seeded chance, for chaos and the simulation.
import {createHash} from 'node:crypto';

export type Dice = {
  /** From 0 up to 1. */
  fraction(): number;
  chance(share: number): boolean;
  between(low: number, high: number): number;
  pick<Item>(list: readonly Item[]): Item;
  weighted<Item extends {weight: number}>(list: readonly Item[]): Item;
};

/** The same name gives the same throws. */
export function diceFor(name: string): Dice {
  let bytes = Buffer.alloc(0);
  let [read, blocks] = [0, 0];
  function fraction(): number {
    if (read === bytes.length) {
      bytes = createHash('shake128', {outputLength: 1024}).update(`${name}/${blocks++}`).digest();
      read = 0;
    }
    read += 4;
    return bytes.readUInt32BE(read - 4) / 2 ** 32;
  }
  return {
    fraction,
    chance: share => fraction() < share,
    between: (low, high) => low + Math.floor(fraction() * (high - low + 1)),
    pick: list => list[Math.floor(fraction() * list.length)] as never,
    weighted(list) {
      let left = fraction() * list.reduce((sum, {weight}) => sum + weight, 0);
      for (const item of list) {
        left -= item.weight;
        if (left < 0) return item;
      }
      return list.at(-1) as never;
    },
  };
}
