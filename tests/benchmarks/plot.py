"""Draws the browser benchmark's results: `python -m tests.benchmarks.plot RESULTS.json PLOT.png`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

ROWS = [
    ("stream-500", "prompt_to_end_s", 1000, "500-chunk reply"),
    ("stream-5000", "prompt_to_end_s", 1000, "5,000-chunk reply"),
    ("tools-300", "prompt_to_end_s", 1000, "300 tool calls"),
    ("diff-5000", "prompt_to_end_s", 1000, "diff of a 5,000-line file"),
    ("paced-2000", "lag_p95_ms", 1, "lag while streaming, p95"),
    ("permission-10", "asked_to_button_ms", 1, "request to button"),
    ("echo", "submit_to_end_ms", 1, "shortest turn"),
]


def main(results, picture):
    medians = json.loads(Path(results).read_text())["medians"]
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for shift, client, colour in (
        (-0.19, "jupyter-acp", "#1769c4"),
        (0.19, "jupyter-ai", "#a8adb3"),
    ):
        values = [medians[scenario][client][metric] * scale for scenario, metric, scale, _ in ROWS]
        bars = axes.barh(
            [row + shift for row in range(len(ROWS))], values, 0.36, color=colour, label=client
        )
        axes.bar_label(bars, [f"{value:,.0f}" for value in values], padding=3, fontsize=8)
    axes.set_yticks(range(len(ROWS)), [row[-1] for row in ROWS])
    axes.set(xscale="log", xlim=(3, 2e5), xlabel="milliseconds, on a log scale; shorter is better")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(picture, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
