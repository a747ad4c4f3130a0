/**
 * Returns a way to change `node` that waits while one of its controls is pressed.
 * A browser drops a click whose target was replaced between the press and the release.
 */
export function steadyUnderPress(node: HTMLElement, signal: AbortSignal) {
  let held: (() => void)[] | null = null;
  const release = () => {
    const changes = held ?? [];
    held = null;
    changes.forEach(change => change());
  };
  node.addEventListener('pointerdown', event => {
    if (!event.button && (event.target as Element).closest('summary, button')) {
      held ??= [];
    }
  });
  for (const type of ['pointerup', 'pointercancel', 'contextmenu']) {
    window.addEventListener(type, () => held && setTimeout(release), { capture: true, signal });
  }
  return (change: () => void) => (held ? void held.push(change) : change());
}
