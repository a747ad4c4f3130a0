/** Carries a change to a text over to a copy of it in which the user has been typing. */

import { ChangeSet } from '@codemirror/state';
import { diffArrays } from 'diff';

export type Edit = { from: number; to: number; insert: string };

/** A line takes the break before it, so that a cursor stays on its line when others are added. */
const LINES = /\n[^\n]*|[^\n]+/g;
/** By code point, so that no edit falls inside an emoji's surrogate pair. */
const WORDS = /[\p{L}\p{N}_]+|[^]/gu;
/** The cost of a comparison is the square of this. Past it, a passage is replaced whole. */
const MAX_DIFFERENCES = 1500;

/** What makes `live` take the change from `base` to `written`, last edit first. */
export function editsFor(base: string, written: string, live: string): Edit[] {
  const [theirs, typed] = [compare(base, written), compare(base, live)];
  const made = new Set(typed.map(each => JSON.stringify(each)));
  const left = theirs.filter(each => !made.has(JSON.stringify(each)));
  const asSet = (changes: Edit[]) => ChangeSet.of(changes, base.length, '\n');
  const edits: Edit[] = [];
  asSet(left)
    .map(asSet(typed))
    .iterChanges((from, to, _from, _to, text) => edits.push({ from, to, insert: text.toString() }));
  return edits.reverse();
}

function compare(old: string, now: string): Edit[] {
  return differences(old, now, LINES, 0).flatMap(({ from, to, insert }) =>
    differences(old.slice(from, to), insert, WORDS, from)
  );
}

function differences(old: string, now: string, token: RegExp, offset: number): Edit[] {
  const [before, after] = [old, now].map((text): string[] => text.match(token) ?? []);
  const parts =
    diffArrays(before, after, { maxEditLength: MAX_DIFFERENCES }) ?? roughly(before, after);
  const edits: Edit[] = [];
  for (const { value, added, removed } of parts) {
    const text = value.join('');
    const to = offset + (added ? 0 : text.length);
    if (text && (added || removed)) {
      const begun = edits.at(-1)?.to === offset ? edits.pop()! : { from: offset, insert: '' };
      edits.push({ from: begun.from, to, insert: begun.insert + (added ? text : '') });
    }
    offset = to;
  }
  return edits;
}

/** One replacement, of all that lies between the common beginning and the common end. */
function roughly(before: string[], after: string[]) {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) {
    head++;
  }
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) {
    tail++;
  }
  return [
    { value: before.slice(0, head), added: false, removed: false },
    { value: before.slice(head, before.length - tail), added: false, removed: true },
    { value: after.slice(head, after.length - tail), added: true, removed: false }
  ];
}
