import {closestMatch} from 'leven';

const LEAST_BEGINNING = 3;

/** A sentence, after a space, that names what a mistyped word may stand for. It is empty if nothing is near. */
export function didYouMean(typed: string, known: readonly string[], prefix = ''): string {
  const word = typed.toLowerCase();
  const letters = (text: string): string => [...text].sort().join('');
  const meant =
    known.find(each => letters(each) === letters(word)) ??
    closestMatch(word, known, {maxDistance: 1}) ??
    known.find(each => word.length >= LEAST_BEGINNING && each.startsWith(word)) ??
    closestMatch(word, known, {maxDistance: Math.min(2, Math.floor(word.length / 2))});
  return meant === undefined ? '' : ` Did you mean "${prefix}${meant}"?`;
}
