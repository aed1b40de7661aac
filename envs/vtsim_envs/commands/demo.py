"""The demo's animation: one object held and the same one slipping, side by side."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vtsim.animation import save_gif
from vtsim.data.writer import Recording
from vtsim.objects.catalogue import catalogue_object
from vtsim.scene.appearance import Appearance
from vtsim.scene.bullet import GRAVITY
from vtsim.tactile import load_profile
from vtsim_envs.core.grasps import draw_grasp
from vtsim_envs.generation.object_set import ObjectSet
from vtsim_envs.generation.slip import SlipEpisodes
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.generation.slip_plan import SlipPlan
from vtsim_envs.procedures.lift import Lift

OBJECT, MASS, FRICTION = "bottle-3", 0.3, 0.7
_WIDTH, _HEIGHT, _TITLE = 320, 240, 34  # pixels of a panel, and above them
_PAPER, _INK, _STUCK, _SLIPPED, _BLUE = (
    (250, 250, 248),
    (40, 40, 40),
    (150, 210, 160),
    (245, 160, 130),
    (40, 100, 200),
)
_FLOW_GAIN = 3


def record_pair() -> list[Recording]:
    config = SlipConfig(frames=36, noise=False)
    grasp = draw_grasp(catalogue_object(OBJECT), np.random.default_rng(0), nominal=True)
    plan = SlipPlan(replace(grasp, mass=MASS, friction=FRICTION), Lift(0.022, ramp=0.8))
    least = MASS * GRAVITY / (2 * FRICTION)
    with SlipEpisodes(config, 0, ObjectSet((OBJECT,)), load_profile(config.sensor)).open() as recorder:
        look = Appearance(noise=0.0)
        return [
            recorder.record(replace(plan, force=ratio * least), recorder.model, look) for ratio in (1.5, 0.85)
        ]


def write_animation(path: Path, scale: float = 1.0) -> None:
    recordings = record_pair()
    frames = []
    for frame in range(len(recordings[0].arrays["time"][0])):
        picture = Image.new("RGB", (4 * _WIDTH + 12, 2 * _HEIGHT + _TITLE), _PAPER)
        for side, recording in enumerate(recordings):
            picture.paste(_half(recording, frame), (side * (2 * _WIDTH + 12), 0))
        frames.append(
            picture.resize(
                (round(scale * picture.width), round(scale * picture.height)), Image.Resampling.LANCZOS
            )
        )
    save_gif(path, frames, 90)


def _half(recording: Recording, frame: int) -> Image.Image:
    arrays = {name: array for name, (array, _) in recording.arrays.items()}
    half = Image.new("RGB", (2 * _WIDTH, 2 * _HEIGHT + _TITLE), _PAPER)
    panels = {
        "camera": arrays["vision"][frame],
        "tactile image": arrays["tactile"][frame, 0],
        f"marker flow x{_FLOW_GAIN}; green sticks, red slips": _flow(
            arrays, frame, recording.attributes["pixel_size_m"]
        ),
        "force on a pad": _trace(arrays, frame),
    }
    pen = ImageDraw.Draw(half)
    for place, (caption, panel) in enumerate(panels.items()):
        x, y = place % 2 * _WIDTH, _TITLE + place // 2 * _HEIGHT
        half.paste(Image.fromarray(panel), (x, y))
        pen.text(
            (x + 6, y + 3), caption, _INK, ImageFont.load_default(17), stroke_width=2, stroke_fill=_PAPER
        )
    outcome = "Holds" if recording.attributes["stable"] else "Slips"
    force, slid = recording.attributes["grip_force_n"], arrays["slip_distance"][frame]
    title = f"{outcome} at {force:.1f} N: slid {1e3 * slid:.1f} mm"
    pen.text((6, 4), title, _INK, ImageFont.load_default(22))
    return half


def _flow(arrays: dict[str, np.ndarray], frame: int, pixel_size: float) -> np.ndarray:
    zones = np.array([_PAPER, _STUCK, _SLIPPED], np.uint8)[arrays["contact_zones"][frame, 0]]
    panel = np.asarray(cv2.resize(zones, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_NEAREST))
    rest = arrays["marker_positions"] / pixel_size + (_WIDTH / 2, _HEIGHT / 2)
    moved = rest + _FLOW_GAIN * arrays["markers"][frame, 0] / pixel_size
    for start, end in zip(rest.round().astype(int).tolist(), moved.round().astype(int).tolist(), strict=True):
        cv2.circle(panel, start, 2, _INK, -1, cv2.LINE_AA)
        cv2.arrowedLine(panel, start, end, _INK, 1, cv2.LINE_AA, tipLength=0.25)
    return panel


def _trace(arrays: dict[str, np.ndarray], frame: int) -> np.ndarray:
    panel = Image.new("RGB", (_WIDTH, _HEIGHT), _PAPER)
    pen, font = ImageDraw.Draw(panel), ImageFont.load_default(15)
    x = np.linspace(44, _WIDTH - 10, len(arrays["time"]))

    def row(newtons: np.ndarray | float) -> np.ndarray:
        return np.asarray(_HEIGHT - 24 - np.asarray(newtons) * 70)

    for newtons in range(3):
        pen.line([(x[0], float(row(newtons))), (x[-1], float(row(newtons)))], (215, 215, 212))
        pen.text((12, float(row(newtons)) - 9), f"{newtons} N", _INK, font)
    pen.text((x[-1], _HEIGHT - 20), f"{arrays['time'][frame]:.2f} s", _INK, font, anchor="ra")
    curves = {
        "friction limit": (FRICTION * arrays["normal_force"][:, 0], _INK),
        "shear": (arrays["shear_force"][:, 0, 0], _BLUE),
    }
    for place, (name, (newtons, colour)) in enumerate(curves.items()):
        pen.line(list(zip(x[: frame + 1], row(newtons), strict=False)), colour, 3)
        pen.text((44 + 100 * place, _HEIGHT - 20), name, colour, font)
    return np.asarray(panel)
