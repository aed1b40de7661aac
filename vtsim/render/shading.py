"""Colour for the visible triangles and the table.

Light changes slowly along a triangle, so it is worked out at the ends of short runs of pixels and
interpolated between them. Textures are read at every pixel.
"""

from typing import Any

from vtsim.compute import Floats, Ints, Ref, kernel, outer_loop, ti
from vtsim.geometry.surface import GLOW, MATERIAL, NORMAL, OWNER, TEXELS, TEXTURE, UV
from vtsim.render.mipmaps import colour_tap, footprint, grey_tap
from vtsim.render.reflection import (
    CONTRAST,
    EYE,
    PATTERN,
    RAYS,
    ROTATIONS,
    TILING,
    VIGNETTE,
    matrix_at,
    on_material,
    on_table,
    spill,
    vector_at,
)
from vtsim.render.vectors import lesser, packed, three, unpacked, within
from vtsim.render.visibility import BAND, FACING, LEAST, MOST, weights_at

TABLE = -1  # in the mask, also for what lies beyond the table
_TURN = 0.2  # rad by which a normal may turn along one run
_TAPS = 4.0  # at most, along a slanted pixel's footprint on a texture


@ti.func
def _light(
    triangles: Ref,
    materials: Ref,
    projected: Ref,
    shadow: Ref,
    lights: Ref,
    settings: Ref,
    index: int,
    material: int,
    i: int,
    j: int,
) -> Any:
    """At a pixel of a triangle: the colour that its texture multiplies, the colour added, and its texel.

    Then the texel's change per column and per row, and the normal's turn per column, squared.
    """
    weights, per_x, per_y = weights_at(projected, index, i, j)
    depth, rays = (
        1 / within(weights.sum(), projected[index, LEAST], projected[index, MOST]),
        matrix_at(settings, RAYS),
    )
    ray = rays @ ti.Vector([j + 0.5, i + 0.5, 1.0])
    point, per_x, per_y = vector_at(settings, EYE) + depth * ray, per_x * depth, per_y * depth
    gain, added, turn = ti.Vector([0.0, 0.0, 0.0]), ti.Vector([0.0, 0.0, 0.0]), 0.0
    place, across, down = ti.Vector([0.0, 0.0]), ti.Vector([0.0, 0.0]), ti.Vector([0.0, 0.0])
    if material < 0:
        spilt, _ = spill(lights, point, ti.Vector([0.0, 0.0, 1.0]), TABLE)
        added = on_table(settings, shadow, point, spilt)
        gain = -settings[CONTRAST] * added
        cos, sin = settings[TILING], settings[TILING + 1]
        tiling = ti.Matrix([[cos, sin], [-sin, cos]])
        place = tiling @ point.xy
        across = tiling @ (rays[:2, 0] - ray.xy * per_x[0]) * depth
        down = tiling @ (rays[:2, 1] - ray.xy * per_y[0]) * depth
    else:
        part, weights = int(materials[material, OWNER]), within(weights * depth, 0.0, 1.0)
        normals = ti.Matrix.cols([three(triangles, index, NORMAL + 3 * c) for c in ti.static(range(3))])
        normal = normals @ weights
        turn = (normals @ per_x - normal * per_x.sum()).norm_sqr()
        spread = turn + (normals @ per_y - normal * per_y.sum()).norm_sqr()
        normal *= projected[index, FACING] * ti.rsqrt(normal.norm_sqr() + 1e-12)
        normal = matrix_at(settings, ROTATIONS + 9 * part) @ normal
        spilt, inner = spill(lights, point, normal, part)
        gain, added = on_material(settings, materials, material, ray, normal, spread, spilt, inner)
        if materials[material, TEXTURE] >= 0:
            for k in ti.static(range(2)):
                corners = ti.Vector([triangles[index, UV + 2 * c + k] for c in ti.static(range(3))])
                offsets = (corners - corners[0]) * materials[material, TEXELS + k]
                here = offsets.dot(weights)
                place[k] = corners[0] * materials[material, TEXELS + k] + here
                across[k], down[k] = (offsets - here).dot(per_x), (offsets - here).dot(per_y)
    return gain, added, place, across, down, turn


@kernel
def shade(  # type: ignore[no-untyped-def]
    triangles: Floats,
    materials: Floats,
    projected: Floats,
    triangle: Ints,
    textures: Ints,
    tiles: Floats,
    shadow: Floats,
    lights: Floats,
    settings: Floats,
    pixels: Ints,
    mask: Ints,
    emitted: Floats,
    width: int,
    cell_bits: int,
    longest: int,
):
    """Fill `pixels` (H * W; red in the low byte) and `mask`, in runs of at most `longest` pixels.

    `emitted` (rows, 3 * columns) sums the glow over cells of 2 ** `cell_bits` pixels a side.
    """
    height = pixels.shape[0] // width
    outer_loop()
    for band in range((height + BAND - 1) // BAND):
        for i in range(band * BAND, ti.min(band * BAND + BAND, height)):
            row, j, held, length = i * width, 0, -1, 1
            material, part, texture, glow = -1, TABLE, 0, 0.0
            gain, added, place = ti.Vector([0.0, 0.0, 0.0]), ti.Vector([0.0, 0.0, 0.0]), ti.Vector([0.0, 0.0])
            while j < width:
                index, last = triangle[row + j], j
                if index == held:
                    limit = ti.min(j + length, width) - 1
                    while last < limit and triangle[row + last + 1] == index:
                        last += 1
                else:  # a run of one pixel, from which the next can be interpolated
                    held, material, part, texture, glow = index, -1, TABLE, int(settings[PATTERN]), 0.0
                    if index < triangles.shape[0]:
                        material = int(triangles[index, MATERIAL])
                        part, texture = int(materials[material, OWNER]), int(materials[material, TEXTURE])
                        glow = materials[material, GLOW]
                gain_step, added_step, place_step = gain, added, place
                gain, added, place, across, down, turn = _light(
                    triangles, materials, projected, shadow, lights, settings, index, material, i, last
                )
                exposure = 255 - 255 * settings[VIGNETTE] * ((i - height / 2) ** 2 + (last - width / 2) ** 2)
                added = within(added * exposure + 0.5, 0.5, 255.5)
                gain = within(gain * exposure, 0.5 - added, 255.5 - added)
                length, share = int(lesser(_TURN * ti.rsqrt(turn + 1e-9), float(longest))), 1 / (last + 1 - j)
                gain_step, added_step = (gain_step - gain) * share, (added_step - added) * share
                place_step = (place_step - place) * share

                # Each run is filled from its last pixel back.
                end, count = row + last, last + 1 - j
                if texture < 0:
                    colour, step = gain + added, gain_step + added_step
                    for back in range(count):
                        pixels[end - back], mask[end - back] = packed(colour + back * step), part
                else:
                    start, level, taps, side = footprint(
                        texture, across, down, ti.select(material < 0, 1.5, _TAPS)
                    )
                    shrink = 1 / (1 << level)
                    at, step = place * shrink - 0.5, place_step * shrink
                    if material < 0:
                        for back in range(count):
                            grey = grey_tap(tiles, start, level, at + back * step)
                            colour = gain * grey + added + back * (gain_step * grey + added_step)
                            pixels[end - back], mask[end - back] = packed(colour), part
                    else:
                        side *= shrink / taps
                        at -= (taps - 1) / 2 * side
                        for back in range(count):
                            texel = ti.Vector([0.0, 0.0, 0.0])
                            for tap in range(taps):
                                texel += colour_tap(textures, start, level, at + back * step + tap * side)
                            colour = (
                                (gain + back * gain_step) * texel * (1 / taps) + added + back * added_step
                            )
                            pixels[end - back], mask[end - back] = packed(colour), part
                if glow > 0:
                    for column in range(j, last + 1):
                        y, x = i >> cell_bits, 3 * (column >> cell_bits)
                        total = three(emitted, y, x) + glow * unpacked(pixels[row + column])
                        emitted[y, x], emitted[y, x + 1], emitted[y, x + 2] = total
                j = last + 1
