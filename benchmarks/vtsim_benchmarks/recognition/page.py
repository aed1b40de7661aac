"""The benchmark's one page."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from vtsim.soft.catalogue import TEN
from vtsim_agents.recognition.samples import Samples
from vtsim_benchmarks.report import PUBLISHED, Page, percent, png
from vtsim_benchmarks.runs import Row
from vtsim_envs.procedures.touches import FLOORS

_TABLE_2 = (72, 73, 73, 80, 82, 83, 63, 62, 95)
_TABLE_3 = {"gcn": 95, "conv1d": 87, "bayes": 83, "knn": 81, "svm": 82}


def _confusions(methods: Row) -> bytes:
    figure = Figure(figsize=(12, 3.9), layout="constrained")
    for axes, (tier, rows) in zip(figure.subplots(1, 3), methods.items(), strict=True):
        image = axes.imshow(rows["gcn"]["confusion"], vmin=0, vmax=1, cmap="Blues")
        ticks = range(0, len(rows["gcn"]["confusion"]), 2)
        axes.set(title=f"GCN on {tier}", xlabel="answer", ylabel="truth", xticks=ticks, yticks=ticks)
    figure.colorbar(image)
    return png(figure)


def _scatter(samples: Samples) -> bytes:
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    pairs = ("stiffness", "friction"), ("stiffness", "roughness"), ("friction", "roughness")
    for axes, pair in zip(figure.subplots(1, 3), pairs, strict=True):
        for name in TEN[5:]:
            axes.plot(
                *(np.exp(samples.nodes[node][samples.labels == name, 0]) - FLOORS[node] for node in pair),
                ".",
                label=name,
            )
        axes.set(xlabel=pair[0], ylabel=pair[1])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return png(figure)


def _touches(exploring: Row) -> bytes:
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    for axes, (tier, rows) in zip(figure.subplots(1, 2), exploring.items(), strict=True):
        for kind, label in (("fixed", "the best fixed routine"), ("active", "the active explorer")):
            points = [
                (row[kind].get("touches", int(count)), row[kind]["accuracy"])
                for count, row in rows["by_touches"].items()
            ]
            axes.plot(*np.transpose(points), "o-", label=label)
        axes.plot(6, rows["papers_routine"]["accuracy"], "k*", label="the paper's routine")
        axes.set(title=tier, xlabel="touches", ylabel="accuracy")
    axes.legend(frameon=False)
    return png(figure)


def write_page(results: Row, samples: Samples, folder: Path) -> None:
    page, detector = Page("vtsim recognition benchmark"), results["detector"]
    page.text(
        f"Preset {results['preset']}: {results['test_samples_an_object']} unseen instances an object. "
        "Figures are percentages, with 95% intervals over samples and, for the networks, their seeds."
    )
    page.table(
        "The detector's average precision",
        list(detector["average_precision"]),
        [detector["average_precision"].values()],
    )
    page.picture(
        (folder / "detector" / "precision.png").read_bytes(),
        "Precision against recall, and F1 against confidence",
    )
    page.text(
        f"Vision alone names {percent(results['vision_alone'])} of all objects, and "
        f"{percent(results['vision_alone']['look_alikes'])} of the look-alikes. "
        f"Its gate is {detector['gate']:.2f}. "
        f"The touch point is within 3 mm in {percent(results['touch_point'])} of scenes."
    )
    for tier, rows in results["methods"].items():
        page.table(
            f"Methods on {tier}",
            ["method", "all objects", "look-alikes", "all, with vision's gate", PUBLISHED],
            [
                [
                    name,
                    percent(row),
                    percent(row["look_alikes"]),
                    percent(row["with_the_gate"]),
                    _TABLE_3[name] if tier == "paper" else "",
                ]
                for name, row in rows.items()
            ],
        )
    page.picture(_confusions(results["methods"]), "Confusion matrices")
    ablation = zip(results["ablation"].items(), _TABLE_2, strict=True)
    page.table(
        "The GCN's nodes",
        ["nodes", "accuracy", PUBLISHED],
        [[nodes, percent(row), published] for (nodes, row), published in ablation],
    )
    page.picture(_scatter(samples), "The look-alikes' stiffness (N/mm), friction and roughness")
    for tier, rows in results["exploring"].items():
        page.table(
            f"Touch alone on {tier}, where the paper's six touches score {percent(rows['papers_routine'])}",
            [
                "budget",
                "the best fixed routine",
                "its accuracy",
                "the active explorer",
                "its mean touches",
                "its gain, paired",
            ],
            [
                [
                    count,
                    ", ".join(row["fixed"]["routine"]),
                    percent(row["fixed"]),
                    percent(row["active"]),
                    row["active"]["touches"],
                    percent(row, "gain"),
                ]
                for count, row in rows["by_touches"].items()
            ],
        )
    page.picture(_touches(results["exploring"]), "Accuracy against the number of touches")
    page.save(folder / "index.html")
