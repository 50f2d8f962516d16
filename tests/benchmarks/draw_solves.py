#!/usr/bin/env python3
"""Draws docs/solves.png from the table of whole solves in docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[2] / "docs"

section = (DOCS / "performance.md").read_text().split("## Whole solves")[1].split("\n## ")[0]
rows = re.findall(
    r"^\| `.*?` \| (.*?) \| [\d,]+ \| ([\d.]+) \| ([\d.]+) \| \*\*([\d.]+)", section, re.MULTILINE
)
figure = Figure(figsize=(8, 4.6), layout="constrained")
axes = figure.subplots()
for place, (_, ours, peer, ratio) in enumerate(rows):
    theirs = axes.barh(place - 0.2, float(peer), 0.4, color="#b0b7bf")
    own = axes.barh(place + 0.2, float(ours), 0.4, color="#1f6fb2")
    axes.bar_label(own, [f"{ratio} times as fast"], padding=3, fontsize=8, color="#1f6fb2")
axes.set_yticks(range(len(rows)), [row[0] for row in rows])
axes.invert_yaxis()
axes.set_xlabel("Seconds from the forms to the answer, on one core")
axes.spines[["top", "right"]].set_visible(False)
axes.legend([theirs, own], ["DOLFINx, with tuned options", "weakform, with none"], frameon=False)
figure.savefig(DOCS / "solves.png", dpi=110)
