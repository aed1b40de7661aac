"""The benchmark's page, its plots and its animation."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from PIL import Image, ImageDraw, ImageFont

from vtsim.animation import save_gif
from vtsim_agents.grip.policy import GripPolicy
from vtsim_agents.grip.trials import Trial, Trials
from vtsim_benchmarks.report import Page, percent, png
from vtsim_benchmarks.runs import Row
from vtsim_envs.procedures.carry import RATE, STEPS

_SHOWN = ("fixed", "stick-margin", "grip", "oracle")
_PAPER, _INK, _GRIP, _NEED, _CRUSH = (
    (250, 250, 248),
    (40, 40, 40),
    (40, 100, 200),
    (120, 120, 120),
    (210, 70, 40),
)
_PANEL = 240, 180  # pixels


def _against_load(played: Mapping[str, Sequence[Trial]]) -> bytes:
    rows = -(-len(played) // 4)
    figure = Figure(figsize=(13, 3.1 * rows), layout="constrained")
    grid = figure.subplots(rows, 4, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (name, trials) in zip(grid, played.items(), strict=False):
        for held, colour in ((True, "tab:blue"), (False, "tab:red")):
            points = [(t.least, t.force) for t in trials if t.force > 0 and (t.outcome == "success") == held]
            axes.loglog(*np.reshape(points, (-1, 2)).T, ".", markersize=2, color=colour, alpha=0.6)
        ends = min(t.least for t in played["oracle"] if t.least), max(t.least for t in played["oracle"])
        axes.plot(ends, ends, color="0.3", linewidth=0.8)
        axes.set_title(name, parse_math=False, fontsize=10)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
        axes.tick_params(labelbottom=True)
        axes.tick_params(which="minor", labelleft=False, labelbottom=False)
    for axes in grid[len(played) :]:
        axes.remove()
    figure.supxlabel("least force that holds (N a pad, mean of an episode); red episodes failed")
    figure.supylabel("grip force (N)")
    return png(figure)


def _over_time(policies: Mapping[str, GripPolicy], trials: Trials) -> bytes:
    figure = Figure(figsize=(13, 3.4), layout="constrained")
    for episode, axes in enumerate(figure.subplots(1, 4)):
        for name, policy in policies.items():
            for trace, _ in trials.traces(policy, [episode]):
                time = np.arange(1, len(trace.infos) + 1) / RATE
                axes.plot(time, trace.column("normal_force").mean(axis=1), label=name)
        axes.fill_between(time, trace.column("least_force"), color="0.85", label="too little")
        axes.set(title=f"episode {episode}: {trace.infos[0]['object']}", xlabel="s", ylabel="N a pad")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return png(figure)


def _film(name: str, policy: GripPolicy, trials: Trials, episode: int) -> list[Image.Image]:
    """The camera and a sensor, over the force so far. A frame every other step, and the last one held."""
    frames, curves, font, (width, height) = [], [], ImageFont.load_default(15), _PANEL
    with trials.make(policy, **({"image_size": (180, 240)} if policy.stateless else {})) as env:
        observation, info = env.reset(seed=trials.seed(episode))
        policy.reset(info)
        top = 1.05 * info["strength"]
        while "outcome" not in info:
            observation, _, _, _, info = env.step(policy.predict(observation)[0])
            curves.append((info["normal_force"].mean(), info["least_force"], info["strength"]))
            if len(curves) % 2 and "outcome" not in info:
                continue
            frame = Image.new("RGB", (2 * width, 2 * height), _PAPER)
            for place, view in enumerate(
                (env.world.camera.frame((height, width)).rgb, env.world.touch.frame()[0][0])
            ):
                frame.paste(Image.fromarray(view).resize(_PANEL), (place * width, 0))
            pen, x = ImageDraw.Draw(frame), 8 + np.arange(len(curves)) * (2 * width - 16) / STEPS
            labels = zip(
                np.transpose(curves),
                (_GRIP, _NEED, _CRUSH),
                ("grip", "least that holds", "crushes"),
                strict=True,
            )
            for place, (newtons, colour, label) in zip((8, 50, 170), labels, strict=True):
                pen.line(
                    list(zip(x, 2 * height - 22 - np.minimum(newtons / top, 1) * (height - 52), strict=True)),
                    colour,
                    2,
                )
                pen.text((place, 2 * height - 20), label, colour, font)
            slid, outcome = 1e3 * info["slip_distance"], info.get("outcome", "")
            caption = f"{name}: {curves[-1][0]:.1f} N, slid {slid:.1f} mm  {outcome}"
            pen.text((8, height + 5), caption, _INK, font)
            frames.append(frame)
    return frames + frames[-1:] * (STEPS // 2 - len(frames))


def _animate(policies: Mapping[str, GripPolicy], trials: Trials, episode: int, path: Path) -> None:
    films = [_film(name, policy, trials, episode) for name, policy in policies.items()]
    save_gif(path, [Image.fromarray(np.hstack(parts)) for parts in zip(*films, strict=True)], 2000 // RATE)


def _spread(row: Row, name: str) -> str:
    return "" if row[name] is None else "{:.2f} [{:.2f}, {:.2f}]".format(row[name], *row[f"{name}_interval"])


def write_page(
    results: Row,
    played: Mapping[str, Sequence[Trial]],
    policies: Mapping[str, GripPolicy],
    trials: Trials,
    folder: Path,
) -> None:
    page = Page("vtsim grip benchmark")
    page.text(
        f"{results['episodes']:,} episodes of unseen objects and sensor units, the same for each policy; "
        f"gripper {trials.gripper}, level {trials.difficulty}. Brackets are 95% intervals. "
        "Forces are of episodes that succeeded."
    )
    rates, ratios = (
        ("success", "slid", "drops", "crushes"),
        ("force_over_least", "force_over_oracle", "reaction_s"),
    )
    page.table(
        "Policies",
        ["policy", *(f"{name} %" for name in rates), *(name.replace("_", " ") for name in ratios), "reacted"],
        (
            [
                name,
                *(percent(row, rate) for rate in rates),
                *(_spread(row, ratio) for ratio in ratios),
                row["reacted"],
            ]
            for name, row in results["policies"].items()
        ),
    )
    shown = {name: policies[name] for name in _SHOWN if name in policies}
    page.heading("Force against load")
    for name, picture in (("load", _against_load(played)), ("time", _over_time(shown, trials))):
        (folder / f"force-{name}.png").write_bytes(picture)
        page.picture(picture, f"grip force against {name}")
    learned = "grip" if "grip" in policies else "oracle"
    pairs = zip(played["fixed"], played[learned], strict=True)
    episode = next(
        (one.episode for one, other in pairs if (one.outcome, other.outcome) == ("dropped", "success")), 0
    )
    _animate({name: policies[name] for name in ("fixed", learned)}, trials, episode, folder / "grip.gif")
    page.heading("The first episode that the fixed force drops")
    page.picture((folder / "grip.gif").read_bytes(), "two policies on one episode", "gif")
    page.save(folder / "index.html")
