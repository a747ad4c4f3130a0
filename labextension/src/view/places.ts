/** Keeps the rows of lists where they are, so that a click or a key meets the button it was meant for. */

const LIST = '.jp-acp-sessions';
const GONE = 'jp-acp-gone';

/** The rows of each list, by its name. A row's `data-row` says what it stands for. */
type Layout = Record<string, HTMLElement[]>;

const nameOf = (list: HTMLElement) => list.dataset.acp ?? '';
const rowsOf = (list: HTMLElement) => [...list.querySelectorAll<HTMLElement>(`li:not(.${GONE})`)];
const allRows = (layout: Layout) => Object.values(layout).flat();

/**
 * While the pointer is in `area`, a row that is drawn again takes its old place, and one that goes
 * leaves a gap. A new row waits, unless it can be added below the pointer.
 */
export function keepPlaces(area: HTMLElement, signal: AbortSignal): void {
  const lists = () => [...area.querySelectorAll<HTMLElement>(LIST)];
  /** As they were last drawn, and as they are shown. */
  const [drawn, shown]: Layout[] = [{}, {}];
  let pointer: number | null = null;
  let focused: Element | null = null;

  const show = (list: HTMLElement, rows: HTMLElement[]) => {
    shown[nameOf(list)] = rows;
    if (rows.length !== list.children.length || rows.some((row, i) => row !== list.children[i])) {
      list.replaceChildren(...rows);
    }
  };

  const hold = (y: number) => {
    const latest = new Map(allRows(drawn).map(row => [row.dataset.row, row]));
    const placed = new Set(allRows(shown).map(row => row.dataset.row));
    allRows(shown).forEach(row => row.classList.toggle(GONE, !latest.has(row.dataset.row)));
    for (const list of lists()) {
      const kept = (shown[nameOf(list)] ?? []).map(row => latest.get(row.dataset.row) ?? row);
      show(list, kept);
      if (!kept.length || list.getBoundingClientRect().bottom > y) {
        const added = drawn[nameOf(list)].filter(row => !placed.has(row.dataset.row));
        show(list, [...kept, ...added]);
      }
    }
  };

  const settle = () => {
    const had = area.contains(document.activeElement) ? focused : null;
    if (pointer === null) {
      lists().forEach(list => show(list, drawn[nameOf(list)]));
    } else {
      hold(pointer);
    }
    observer.takeRecords();
    refocus(had, allRows(shown));
  };

  const observer = new MutationObserver(records => {
    const redrawn = lists().filter(list => records.some(record => record.target === list));
    redrawn.forEach(list => (drawn[nameOf(list)] = rowsOf(list)));
    if (redrawn.length) {
      settle();
    }
  });
  lists().forEach(list => (drawn[nameOf(list)] = shown[nameOf(list)] = rowsOf(list)));
  observer.observe(area, { childList: true, subtree: true });
  signal.addEventListener('abort', () => observer.disconnect());

  for (const type of ['pointerenter', 'pointermove'] as const) {
    area.addEventListener(type, event => (pointer = event.clientY), { signal });
  }
  const leave = () => {
    pointer = null;
    settle();
  };
  area.addEventListener('pointerleave', leave, { signal });
  // A redraw moves the focus by position. Noting that late lets the observer see where it was.
  const note = () => queueMicrotask(() => (focused = document.activeElement));
  area.addEventListener('focusin', note, { signal });
}

/** The focus follows its row, and never passes to a button that does something else. */
function refocus(had: Element | null, rows: HTMLElement[]): void {
  const old = had?.closest<HTMLElement>('[data-row]');
  if (old) {
    const row = rows.find(each => each.dataset.row === old.dataset.row && !each.matches(`.${GONE}`));
    const usable = [...(row?.querySelectorAll<HTMLElement>('button:enabled') ?? [])];
    const next = usable.find(each => each.textContent === had!.textContent) ?? usable[0];
    (next ?? document.activeElement?.closest<HTMLElement>('.jp-acp'))?.focus({ preventScroll: true });
  }
}
