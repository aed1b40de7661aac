"""How the table and materials reflect the lamp, the room and glowing parts.

Vectors are in the world's frame. Colours are displayed values from 0 to 1, which are not linear in light.
"""

from typing import Any

from vtsim.compute import Ref, ti
from vtsim.geometry.surface import COLOUR, GLOSS, GLOW
from vtsim.render.glow import CENTRE, HUES, LIGHT_PART, LIGHT_RADIUS, TINT
from vtsim.render.shadow import CELLS, PITCH
from vtsim.render.vectors import greater, least, lesser, most, three, within

METAL = 0.65  # the gloss above which a material reflects in its own colour

# Places in `settings`. RAYS (3x3) takes a pixel (column, row, 1) to its ray of unit depth. TILING is the
# cosine and sine of the table's angle, in texels a metre. TO_WINDOW is a level direction (x, y).
# Each part's rotation (3x3) follows from ROTATIONS on.
RAYS, EYE, TO_LAMP, LAMP, TABLE_COLOUR, TILING = 0, 9, 12, 15, 18, 21
AMBIENT, VIGNETTE, CONTRAST, PATTERN, TO_WINDOW, ROTATIONS = 23, 24, 25, 26, 27, 29

_SPILL = 1.6  # the light beside a glowing ball, over its colour
_TRANSLUCENCY = 7.0  # the same through the tinted plastic of the part that glows


@ti.func
def vector_at(settings: Ref, at: int) -> Any:
    return ti.Vector([settings[at + k] for k in ti.static(range(3))])


@ti.func
def matrix_at(settings: Ref, at: int) -> Any:
    return ti.Matrix([[settings[at + 3 * i + j] for j in ti.static(range(3))] for i in ti.static(range(3))])


@ti.func
def spill(lights: Ref, point: Ref, normal: Ref, part: int) -> Any:
    """The light of the glowing parts that falls on a point, and that reaches it from inside its own part.

    It casts no shadows.
    """
    total, inner = ti.Vector([0.0, 0.0, 0.0]), ti.Vector([0.0, 0.0, 0.0])
    for k in range(lights.shape[0]):
        away, size = point - three(lights, k, CENTRE), lights[k, LIGHT_RADIUS] ** 2
        nearness = ti.rsqrt(away.norm_sqr() + size)
        share = size * nearness * nearness
        away *= nearness
        strength = _SPILL * greater(share - away.dot(normal), 0.0)  # a near ball wraps around the surface
        hue = ti.Vector([three(lights, k, HUES + 3 * c).dot(away) for c in ti.static(range(3))])
        hue = greater(three(lights, k, TINT) + hue, 0.0) * share
        total += hue * strength
        inner += hue * ti.select(lights[k, LIGHT_PART] == part, _TRANSLUCENCY * share, 0.0)
    return total, inner


@ti.func
def on_table(settings: Ref, shadow: Ref, point: Ref, spilt: Ref) -> Any:
    """The table's colour at a point, before its pattern."""
    at = within(point.xy * (1 / PITCH) + (CELLS - 1) / 2, 0.0, CELLS - 1.001)
    cell = ti.cast(at, ti.i32)
    t, first = at - cell, cell.y * CELLS + cell.x
    low, high = shadow[first], shadow[first + CELLS]
    low, high = low + t.x * (shadow[first + 1] - low), high + t.x * (shadow[first + CELLS + 1] - high)
    lit = low + t.y * (high - low)
    direct = lit * settings[TO_LAMP + 2] * vector_at(settings, LAMP)
    return vector_at(settings, TABLE_COLOUR) * (spilt + settings[AMBIENT] * (0.85 + 0.15 * lit) + direct)


@ti.func
def _lobe(cosine: float, width: float, spread: float) -> float:
    """About cosine ** (2 / width). `spread` widens and dims it, so that thin highlights don't sparkle."""
    wider = width + spread
    return ti.sqrt(width * wider) * wider / (wider + 1 - cosine) ** 2


@ti.func
def _room(settings: Ref, mirrored: Ref, gloss: float, spread: float) -> Any:
    """What a surface mirrors: the table below, dim walls, a bright ceiling, the lamp, and two windows."""
    to_lamp, lamp, ambient = vector_at(settings, TO_LAMP), vector_at(settings, LAMP), settings[AMBIENT]
    below, width = within(-1.5 * mirrored.z, 0.0, 0.7), 1 / (3 + 65 * gloss * gloss)
    table = vector_at(settings, TABLE_COLOUR) * (ambient + to_lamp.z * lamp)
    walls = ambient * (0.6 + 0.7 * greater(mirrored.z, 0.0))
    # The windows and their sheen on the table are tall, so an upright edge catches them from any height.
    level = ti.sqrt(mirrored.xy.norm_sqr() + 1e-9)
    bearing = ti.abs(mirrored.x * settings[TO_WINDOW] + mirrored.y * settings[TO_WINDOW + 1]) / level
    window = _lobe(lesser(bearing, 1.0), 2 * width, spread / level) * level * (0.5 + 10 * gloss) * ambient
    highlight = _lobe(mirrored.dot(to_lamp), width, spread) * (1 + 20 * gloss)
    resolved = 1 / (1 + 5 * spread * spread)  # on an edge thinner than a pixel, highlights would be dashes
    return below * table + ((1 - below) * walls + resolved * window) + resolved * highlight * lamp


@ti.func
def on_material(
    settings: Ref, materials: Ref, material: int, ray: Ref, normal: Ref, spread: float, spilt: Ref, inner: Ref
) -> Any:
    """The colour that a material's texture multiplies, and the colour that its surface adds.

    `spread` is the square of the angle through which the normal turns across the pixel.
    """
    colour, gloss = three(materials, material, COLOUR), materials[material, GLOSS]
    view = ray * ti.rsqrt(ray.norm_sqr())
    facing = greater(-view.dot(normal), 0.0)
    room = _room(settings, view + 2 * facing * normal, gloss, 1.5 * spread) + 0.2 * spilt
    direct = greater(normal.dot(vector_at(settings, TO_LAMP)), 0.0) * vector_at(settings, LAMP)
    light = spilt + settings[AMBIENT] * (0.9 + 0.1 * normal.z) + direct
    light += materials[material, GLOW] * (0.85 + 0.5 * facing - light)
    gain, added = colour * (0.4 * light + 0.4 * room), 0.02 * room
    if gloss <= METAL:
        # Fresnel's sheen. In displayed values it shows most on dark colours.
        # At a grazing view, roughness masks it.
        grazing = (1 - facing) ** 4 * lesser(6 * facing, 1.0) / (1 + 12 * spread)
        added = lesser(lesser(gloss, 0.3) * (0.26 + 0.9 * grazing) * room, 1.0)
        tint = (colour - least(colour)) / (most(colour) + 0.01) * (1 - materials[material, GLOW])
        gain = colour * (light - 0.7 * added) + tint * inner / (1 + 0.5 * most(inner))
    return gain, added
