export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className = '',
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(label: string, onClick: () => void, className = ''): HTMLButtonElement {
  const made = element('button', `jp-acp-button ${className}`, label);
  made.type = 'button';
  made.addEventListener('click', onClick);
  return made;
}

export function inSight(target: Element): boolean {
  const box = target.getBoundingClientRect();
  return box.bottom > 0 && box.top < window.innerHeight && target.checkVisibility();
}

/** Whether a click at its middle would reach it. */
export function uncovered(target: Element): boolean {
  const { x, y, width, height } = target.getBoundingClientRect();
  return target.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}

/** Run `action` once, when `target` first comes near the viewport. */
export function whenSeen(target: Element, action: () => void, signal: AbortSignal): void {
  const observer = new IntersectionObserver(
    entries => {
      if (entries.some(entry => entry.isIntersecting)) {
        observer.disconnect();
        action();
      }
    },
    { rootMargin: '300px' }
  );
  observer.observe(target);
  signal.addEventListener('abort', () => observer.disconnect());
}

/** Keep a growing list scrolled to its end, unless the reader has scrolled away from there. */
export function keepAtEnd(list: HTMLElement, signal: AbortSignal): void {
  let [following, last] = [true, 0];
  const follow = () => following && list.scrollTo(0, list.scrollHeight);
  list.addEventListener('scroll', () => {
    const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 30;
    following = atEnd || (following && list.scrollTop >= last);
    last = list.scrollTop;
  });
  const changes = new MutationObserver(() => requestAnimationFrame(follow));
  const size = new ResizeObserver(follow);
  changes.observe(list, { childList: true, subtree: true });
  size.observe(list);
  signal.addEventListener('abort', () => [changes, size].forEach(each => each.disconnect()));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
