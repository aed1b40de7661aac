"""The benchmark's one page."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from vtsim_benchmarks.report import PUBLISHED, Page, percent, png
from vtsim_benchmarks.runs import Row
from vtsim_benchmarks.slip import audit

# From the Vahagn paper, on the real Slip dataset.
_PAPER = {
    ("vahagn", "both"): "93.6",
    ("vtfsa", "both"): "88.5",
    ("timesformer", "both"): "87.9",
    ("cnn-lstm", "touch"): "81.8",
    ("cnn-lstm", "vision"): "55.1",
    "whole": "93.6",
    "spatial encoder alone": "81.3",
}


def _bars(models: Row) -> bytes:
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    has_real = any(row["real"] for rows in models.values() for row in rows.values())
    for axes, real in zip(
        figure.subplots(1, 1 + has_real, sharey=True, squeeze=False)[0], (False, True), strict=False
    ):
        for shift, modality in zip((-0.27, 0, 0.27), ("vision", "touch", "both"), strict=True):
            rows = [rows.get(modality, {}) for rows in models.values()]
            rows = [row.get("real", {}) if real else row for row in rows]
            values = 100 * np.array(
                [(row.get("accuracy", 0), *row.get("accuracy_interval", (0, 0))) for row in rows]
            )
            errors = np.abs(values[:, 1:] - values[:, :1]).T
            axes.barh(np.arange(len(rows)) + shift, values[:, 0], 0.26, xerr=errors, label=modality)
        axes.set_yticks(range(len(models)), list(models), parse_math=False)
        axes.set(xlim=(40, 100), ylim=(len(models) - 0.5, -0.5), xlabel="accuracy, %")
        axes.set_title("Real grasps" if real else "Unseen simulated objects")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return png(figure)


def write_page(results: Row, attention: Path, path: Path) -> None:
    page, models, grasps = Page("vtsim slip benchmark"), results["models"], results["grasps"]
    page.text(
        f"Preset {results['preset']}: {grasps['train']} training, {grasps['val']} validation and "
        f"{grasps['test']} test grasps, split by family of object. "
        "Figures are percentages of the windows that start "
        "with the lift or later, with 95% "
        "intervals over objects. Slip is the positive class. † marks a run that had not converged."
    )
    page.picture(_bars(models), "Accuracy by model and modality")
    rows = [
        (name, modality, row) for name, by_modality in models.items() for modality, row in by_modality.items()
    ]
    page.table(
        "Models by modality",
        ["model", "senses", "accuracy", "precision", "recall", "F1", "real grasps", PUBLISHED],
        [
            [
                name,
                modality,
                *(percent(row, k) for k in ("accuracy", "precision", "recall", "f1")),
                percent(row["real"]),
                _PAPER.get((name, modality), ""),
            ]
            for name, modality, row in rows
        ],
    )
    fullest = {name: row for name, _, row in rows}
    page.table(
        "Detection, with all of a model's senses",
        [
            "model",
            "frames from onset",
            "share of slips detected",
            "false alarms",
            "share of stable grasps with one",
            "ms a decision",
        ],
        [
            [
                name,
                row.get("frames_to_detection"),
                row.get("slips_detected"),
                percent(row, "false_alarms"),
                row.get("stable_grasps_with_an_alarm"),
                results["decision_ms"][name],
            ]
            for name, row in fullest.items()
        ],
    )
    page.table(
        "Vahagn's parts",
        ["variant", "accuracy", "F1", PUBLISHED],
        [
            [name, percent(row), percent(row, "f1"), _PAPER.get(name, "")]
            for name, row in results["ablations"].items()
        ],
    )
    page.table(
        "Harder tracks: accuracy",
        ["model", *next(iter(results["tracks"].values()))],
        [[name, *map(percent, tracks.values())] for name, tracks in results["tracks"].items()],
    )
    page.table(
        "A warning in the three frames before gross slip, trained for that",
        ["model", "balanced accuracy (chance is 50)", "recall", "false alarms"],
        [
            [name, *(percent(row, k) for k in ("balanced_accuracy", "recall", "false_alarms"))]
            for name, row in results["warning"].items()
        ],
    )
    if "fine_tuned" in results:
        page.table(
            "Real grasps, with fine-tuning on those of other objects",
            ["model", "simulation alone", "fine-tuned"],
            [
                [name, percent(fullest[name]["real"]), percent(row)]
                for name, row in results["fine_tuned"].items()
            ]
            + [
                [
                    "a threshold on the camera's centre, fitted on real grasps alone",
                    "",
                    percent(results["real_threshold"]),
                ]
            ],
        )
    page.heading("Vahagn's attention")
    page.picture(attention.read_bytes(), "Patch weights and attention over frames")
    page.table(
        "Its gates' mean opening",
        ["input", *results["gates"]["both"]],
        [[name, *gates.values()] for name, gates in results["gates"].items()],
    )
    page.table(
        "Shortcut audit",
        ["predictor", "accuracy", "share of the larger class"],
        [[name, percent(row), row.get("majority_class")] for name, row in results["shortcuts"].items()],
    )
    page.text(
        f"{'A' if results['shortcuts_found'] else 'No'} shortcut is surely over {audit.LIMIT:.0%}. "
        "Friction is none: it decides the grasp, and shows only once the pads are sheared."
    )
    page.save(path)
