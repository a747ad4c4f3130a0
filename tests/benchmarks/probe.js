// Runs in the page before any of the page's own scripts. Times are seconds since the epoch.
(() => {
  const MARKER = /END-t\d{4}|MARK-t\d{4}-\d+\./g, ASK = /ASK-t\d{4}-\d+/;
  const now = () => Date.now() / 1000, waiters = new Map();
  const probe = window.benchProbe = {
    seen: {}, button: null, lastInput: 0, lastActive: 0,
    totals: {
      ws_mb: 0, ws_messages: 0, http_mb: 0, long_tasks_s: 0, tasks_over_100ms: 0, probe_s: 0,
    },
    waitFor: key => probe.seen[key] ?? new Promise(resolve => waiters.set(key, resolve)),
    async settle() {
      do await new Promise(resolve => setTimeout(resolve, 250));
      while (now() - probe.lastActive < 0.5);
    },
  };
  const stamp = (key, time) => {
    if (key in probe.seen) return;
    probe.seen[key] = time;
    waiters.get(key)?.(time);
  };
  const stampButtons = time => {
    for (const button of document.querySelectorAll(probe.button)) {
      if (button.disabled || !button.checkVisibility()) continue;
      let card = button;
      while (card && !ASK.test(card.textContent)) card = card.parentElement;
      if (card) stamp(card.textContent.match(ASK)[0], time);
    }
  };
  new MutationObserver(records => {
    const time = now(), start = performance.now();
    for (const record of records) {
      const nodes = record.type === "characterData" ? [record.target] : [...record.addedNodes];
      const text = nodes.map(node => node.isConnected ? node.textContent : "").join("");
      for (const marker of text.match(MARKER) ?? []) stamp(marker, time);
    }
    if (probe.button) stampButtons(time);
    probe.totals.probe_s += (performance.now() - start) / 1000;
  }).observe(document, { subtree: true, childList: true, characterData: true });
  new PerformanceObserver(list => {
    for (const task of list.getEntries()) {
      probe.totals.long_tasks_s += task.duration / 1000;
      probe.totals.tasks_over_100ms += task.duration > 100;
    }
    probe.lastActive = now();
  }).observe({ type: "longtask" });
  new PerformanceObserver(list => {
    for (const entry of list.getEntries()) {
      if (entry.name.includes("/api/")) probe.totals.http_mb += entry.transferSize / 1e6;
    }
  }).observe({ type: "resource" });
  for (const type of ["keydown", "mousedown"]) {
    addEventListener(type, event => {
      probe.lastInput = now() - (performance.now() - event.timeStamp) / 1000;
    }, true);
  }
  window.WebSocket = class extends WebSocket {
    constructor(...args) {
      super(...args);
      this.addEventListener("message", ({ data }) => {
        // A text frame counts one byte per character: exact for ASCII, and free to compute.
        probe.totals.ws_mb += (data.byteLength ?? data.size ?? data.length) / 1e6;
        probe.totals.ws_messages += 1;
        probe.lastActive = now();
      });
    }
  };
})();
