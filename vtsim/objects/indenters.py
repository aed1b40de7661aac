"""Rigid tools of known size. Each has its tip at the origin and stands along +z, as `press` takes a mesh."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from vtsim.errors import check_choice
from vtsim.geometry.smoothing import touch_surface
from vtsim.geometry.surface import RELIEFS, Material, Patch, Surface

ALL = "indenters"  # the word for the whole set
FRICTION = 0.8  # against a gel
HEIGHT, LENGTH, PLATE = 0.008, 0.012, 0.04  # m: of a tool; of a lying cylinder or a wedge; of a plate's side
PITCH, DEPTH = 0.002, 2e-4  # m, of a plate's relief
_SECTIONS = 96


def _trimesh() -> Any:
    import trimesh  # slow to import

    return trimesh


def _revolved(*outline: tuple[float, float]) -> Any:
    return _trimesh().creation.revolve(np.array(outline), sections=_SECTIONS)


def _hull(points: Any) -> Any:
    return _trimesh().convex.convex_hull(np.array(points))


def _prism(outline: Any) -> Any:
    return _hull([(x, y, z) for x, y in outline for z in (0, HEIGHT)])


def _bar(width: float, length: float) -> Any:
    return _prism([(x * width / 2, y * length / 2) for x in (-1, 1) for y in (-1, 1)])


def _polygon(radius: float, sides: int) -> list[tuple[float, float]]:
    return [
        (radius * math.cos(turn), radius * math.sin(turn)) for turn in np.arange(sides) * math.tau / sides
    ]


def _flare(degrees: float) -> tuple[float, float]:
    """The half-width and the height (m) of a tip with this full angle."""
    slope = math.tan(math.radians(degrees) / 2)
    half = min(HEIGHT * slope, LENGTH / 2)
    return half, half / slope


def _sphere(diameter: float) -> Any:
    return _trimesh().creation.icosphere(4, diameter / 2).apply_translation((0, 0, diameter / 2))


def _cylinder(diameter: float) -> Any:
    circle = _polygon(diameter / 2, _SECTIONS)
    return _hull([(x, y * LENGTH / 2, z + diameter / 2) for x, z in circle for y in (-1, 1)])


def _cone(degrees: float) -> Any:
    radius, height = _flare(degrees)
    return _revolved((0, 0), (radius, height), (0, height))


def _pyramid(degrees: float) -> Any:
    half, height = _flare(degrees)
    return _hull([(0, 0, 0)] + [(x * half, y * half, height) for x in (-1, 1) for y in (-1, 1)])


def _wedge(degrees: float) -> Any:
    half, height = _flare(degrees)
    return _hull([(x * half, y * LENGTH / 2, abs(x) * height) for x in (-1, 0, 1) for y in (-1, 1)])


def _ring(diameter: float) -> Any:
    outer, inner = diameter / 2, 0.3 * diameter
    return _revolved((inner, 0), (outer, 0), (outer, HEIGHT), (inner, HEIGHT), (inner, 0))


# Each family's builder, its sizes, and their unit.
_FAMILIES: dict[str, tuple[Callable[[float], Any], tuple[int, ...], str]] = {
    "sphere": (_sphere, (2, 4, 6, 10, 20), "mm"),
    "cylinder": (_cylinder, (2, 4, 8), "mm"),
    "cone": (_cone, (60, 90, 120, 150), "deg"),
    "pyramid": (_pyramid, (90, 120), "deg"),
    "wedge": (_wedge, (60, 90, 120), "deg"),
    "punch": (lambda d: _revolved((0, 0), (d / 2, 0), (d / 2, HEIGHT), (0, HEIGHT)), (2, 4, 6, 10), "mm"),
    "square": (lambda side: _bar(side, side), (4, 8), "mm"),
    "triangle": (lambda side: _prism(_polygon(side / math.sqrt(3), 3)), (5, 9), "mm"),
    "hexagon": (lambda across: _prism(_polygon(across / math.sqrt(3), 6)), (4, 8), "mm"),
    "ring": (_ring, (6, 10), "mm"),
    "cross": (lambda span: _bar(span, span / 4) + _bar(span / 4, span), (6, 10), "mm"),
}
_SHAPES = {
    f"{family}-{size}{unit}": (build, size * (1e-3 if unit == "mm" else 1))
    for family, (build, sizes, unit) in _FAMILIES.items()
    for size in sizes
}
_PLATES = {f"texture-{relief}": relief for relief in RELIEFS if relief != "rings"}  # which are ribs, turned
NAMES = (*_SHAPES, *_PLATES)


def family_of(name: str) -> str:
    return name.split("-")[0]


def indenter_mesh(name: str) -> Any:
    """A trimesh mesh in metres. A textured plate's is flat; `indenter_surface` has its relief."""
    check_choice("indenter", name, NAMES)
    if name in _PLATES:
        return _bar(PLATE, PLATE)
    build, size = _SHAPES[name]
    return build(size)


@cache
def indenter_surface(name: str) -> Surface:
    """For `GelPads`."""
    corners = np.array(indenter_mesh(name).triangles)
    if name not in _PLATES:
        return touch_surface(corners)
    material = Material(relief=_PLATES[name], relief_period=8 * PITCH, relief_depth=DEPTH)
    return Surface.of([Patch(corners, material, uv=corners[..., :2])])


def working_radius(name: str) -> float:
    """Metres from its axis within which a sensor is aimed at it."""
    return PLATE / 4 if name in _PLATES else 0.0
