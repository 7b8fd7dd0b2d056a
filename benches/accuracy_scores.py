"""The statistics, table and plot of accuracy.py."""

import math
import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]

Z_95 = 1.959964


@dataclass(frozen=True, order=True)
class Point:
    """One way to read the images. `share` is its bytes over the source's."""

    ladder: str
    level: int
    share: float
    standard: bool
    midpoint: bool = False

    def __str__(self) -> str:
        return f"{self.ladder}:{self.level}{' with midpoint' * self.midpoint}"


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


class Score:
    """A model's outputs at one point, paired image by image with those on the source."""

    def __init__(self, logits: Logits, source: Logits, labels: NDArray[np.int64]) -> None:
        self.right = logits.argmax(1) == labels
        self.source_right = source.argmax(1) == labels
        self.agreement = 100 * np.mean(logits.argmax(1) == source.argmax(1))
        p, q = _log_softmax(source), _log_softmax(logits)
        self.kl = np.sum(np.exp(p) * (p - q), axis=1)

    def top1_change(self) -> Interval:
        """In points, with Bonett and Price's interval, which holds even if few answers change."""
        if not self.kl.any():  # A lossless level cannot change an answer.
            return Interval(0, 0, 0)
        gained = int(np.sum(self.right & ~self.source_right))
        lost = int(np.sum(~self.right & self.source_right))
        count = len(self.right)
        up, down = (gained + 1) / (count + 2), (lost + 1) / (count + 2)
        margin = Z_95 * math.sqrt((up + down - (up - down) ** 2) / (count + 2))
        low, high = max(up - down - margin, -1), min(up - down + margin, 1)
        return Interval(100 * (gained - lost) / count, 100 * low, 100 * high)


def _log_softmax(logits: Logits) -> NDArray[np.float64]:
    wide = logits.astype(np.float64)
    return np.asarray(wide - np.logaddexp.reduce(wide, axis=1, keepdims=True))


def _mean(values: NDArray[np.float64]) -> Interval:
    mean, margin = float(values.mean()), Z_95 * float(values.std(ddof=1)) / math.sqrt(len(values))
    return Interval(mean, mean - margin, mean + margin)


def table(scores: dict[Point, Score], baseline: Point | None) -> str:
    head = ["ladder", "level", "midpoint", "bytes", "top-1", "top-1 − source", "same answer", "KL"]
    if baseline:
        head += [f"bytes ÷ {_literal(str(baseline))}", f"KL − {_literal(str(baseline))}"]
    top1 = 100 * next(iter(scores.values())).source_right.mean()
    source = ["source", "", "", "1.000", f"{top1:.1f}"]
    rows = [head, ["---"] * 3 + ["--:"] * (len(head) - 3), source + [""] * (len(head) - 5)]
    for point, score in scores.items():
        row = [
            _literal(point.ladder),
            f"{point.level}{' (standard)' * point.standard}",
            "on" if point.midpoint else "off",
            f"{point.share:.3f}",
            f"{100 * score.right.mean():.1f}",
            f"{score.top1_change():+.1f}",
            f"{score.agreement:.1f}%",
            f"{score.kl.mean():.4f}",
        ]
        if baseline:
            change = _mean(score.kl - scores[baseline].kl)
            row += [f"{point.share / baseline.share:.3f}", f"{change:+.4f}" * (point != baseline)]
        rows.append(row)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _literal(name: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]&~$]", r"\\\g<0>", " ".join(name.splitlines()))


def plot(panels: dict[str, dict[Point, Score]], path: Path) -> None:
    """One row for each model and crop: KL on the left, and top-1 on the right."""
    import matplotlib.ticker
    from matplotlib.figure import Figure

    matplotlib.rc("svg", fonttype="none", hashsalt="pcr")
    matplotlib.rc("text", parse_math=False)
    figure = Figure(figsize=(10, 0.4 + 3.2 * len(panels)), layout="constrained")
    axes = figure.subplots(len(panels), 2, sharex=True, squeeze=False)
    for (title, scores), (left, right) in zip(panels.items(), axes, strict=True):
        ladders = sorted({point.ladder for point in scores})
        ordered = sorted(scores, key=lambda point: (point.ladder, point.midpoint, point.level))
        for (ladder, midpoint), group in groupby(ordered, lambda p: (p.ladder, p.midpoint)):
            points = list(group)
            line = {"color": f"C{ladders.index(ladder)}", "marker": "o", "markersize": 4}
            line |= {"linestyle": "--", "markerfacecolor": "white"} if midpoint else {}
            # A logarithmic axis has no place for lossless levels.
            lossy = [(p, scores[p].kl.mean()) for p in points if scores[p].kl.mean() > 0]
            left.plot([p.share for p, _ in lossy], [kl for _, kl in lossy], **line)
            for point, kl in lossy:
                if not (midpoint and any(p.ladder == ladder and not p.midpoint for p in scores)):
                    text = f"{point.level}{' standard' * point.standard}"
                    where = {"xytext": (4, 4), "textcoords": "offset points"}
                    left.annotate(text, (point.share, kl), size=8, color=line["color"], **where)
            changes = [scores[point].top1_change() for point in points]
            margins = np.transpose([(c.value - c.low, c.high - c.value) for c in changes])
            right.errorbar(
                [point.share for point in points],
                [change.value for change in changes],
                margins.clip(0),
                elinewidth=0.7,
                label=ladder + ", midpoint" * midpoint,
                **line,
            )
        left.set(title=title, ylabel="KL divergence from the source")
        left.set_yscale("log")
        left.margins(y=0.1)
        right.set(title=title, ylabel="top-1 − source, in points")
        # Thumbnails lose tens of points, and would flatten the levels that matter.
        right.set_yscale("symlog", linthresh=5, linscale=1.5)
        limits = right.get_ylim()
        right.set_yticks([-50, -20, -10, -5, -2, 0, 2, 5, 10, 20])
        right.set_ylim(limits)
        right.axhline(0, color="black", linewidth=0.7)
        for axis in (left, right):
            axis.yaxis.set_major_formatter("{x:g}")
            axis.grid(alpha=0.3)
        left.yaxis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 5)))
        left.yaxis.set_minor_formatter("")
    for axis in axes[-1]:
        axis.set(xlabel="bytes read ÷ source bytes", xlim=(0, None))
    figure.legend(*axes[0][1].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(path, metadata={"Date": None})
