"""Figures for the benchmarks' reports."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from vtsim_benchmarks.physics import Comparison


def plot_comparisons(comparisons: Sequence[Comparison], path: Path) -> None:
    figure = Figure(figsize=(13, 3.5 * -(-len(comparisons) // 3)), layout="constrained")
    for place, comparison in enumerate(comparisons, 1):
        axes = figure.add_subplot(-(-len(comparisons) // 3), 3, place)
        axes.plot(comparison.x, comparison.expected, "-", color="0.3", label="theory")
        axes.plot(comparison.x, comparison.simulated, "o", color="tab:orange", markersize=4, label="vtsim")
        axes.set(xlabel=comparison.x_label, ylabel=comparison.y_label)
        axes.set_title(f"{comparison.title} (worst {comparison.error:.1%})", fontsize=10)
        axes.ticklabel_format(scilimits=(-2, 4))
        axes.legend(frameon=False)
    figure.savefig(path, dpi=90)
