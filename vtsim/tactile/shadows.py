"""Cast shadows on a coarse grid: for each light, one sweep carries the top of the shadow across the dent."""

import numpy as np

from vtsim.compute import Floats, bilinear, kernel, outer_loop, ti

RESOLUTION = 56  # cells along the long side

# A light is a row of these: the direction its rays travel (rad, from +x towards +y), how steeply they fall
# towards the gel (a tangent), how fast the shadow's edge blurs (0 to 1) and the depth of its penumbra (m).
AZIMUTH, STEEPNESS, DIFFUSION, PENUMBRA = range(4)


@kernel
def _sweep(  # type: ignore[no-untyped-def]
    dent: Floats,
    lights: Floats,
    coarse: Floats,
    horizon: Floats,
    shadow: Floats,
    cell: float,
    curvature: float,
):
    rows, columns = coarse.shape[1], coarse.shape[2]
    outer_loop()
    for gel, row in ti.ndrange(dent.shape[0], rows):
        y = (row + 0.5) * dent.shape[1] / rows - 0.5
        for column in range(columns):
            coarse[gel, row, column] = bilinear(dent, gel, y, (column + 0.5) * dent.shape[2] / columns - 0.5)
    outer_loop()
    for gel, light in ti.ndrange(dent.shape[0], lights.shape[0]):
        ray = ti.Vector([ti.sin(lights[light, AZIMUTH]), ti.cos(lights[light, AZIMUTH])])  # row, column
        by_rows = int(ti.abs(ray[0]) >= ti.abs(ray[1]))
        along, across = ti.Vector([by_rows, 1 - by_rows]), ti.Vector([1 - by_rows, by_rows])
        lines, places = along.dot(ti.Vector([rows, columns])), across.dot(ti.Vector([rows, columns]))
        corner = ti.Vector([0, 0])
        if ray.dot(along) < 0:
            corner, along = along * (lines - 1), -along
        skew, travel = ray.dot(across) / ray.dot(along), cell / ray.dot(along)
        blur = lights[light, DIFFUSION] * (1 - ti.abs(skew)) / 3
        before, after = ti.max(skew, 0.0) + blur, ti.max(-skew, 0.0) + blur
        steepness, penumbra = lights[light, STEEPNESS], lights[light, PENUMBRA]
        middle = ti.Vector([rows - 1, columns - 1]) / 2
        for line in range(lines):
            behind = horizon[gel, light, 0]
            for place in range(places):
                index = corner + line * along + place * across
                here, ahead = horizon[gel, light, place], horizon[gel, light, ti.min(place + 1, places - 1)]
                top = here + before * (behind - here) + after * (ahead - here)
                behind = here
                height = coarse[gel, index[0], index[1]]
                if top > height:
                    dome_slope = curvature * cell * (index - middle).dot(ray)
                    top -= travel * ti.max(steepness + dome_slope, 0.03)
                    blocked = ti.max(top - height, 0.0)
                    shadow[gel, light, index[0], index[1]] = blocked / (blocked + penumbra)
                horizon[gel, light, place] = ti.max(top, height)


def cast_shadows(
    dent: np.ndarray, lights: np.ndarray, shape: tuple[int, int], cell: float, dome_radius: float
) -> np.ndarray:
    """The share of each light that is blocked, (B, lights, *shape), on a grid of `cell` metres."""
    coarse = np.empty((len(dent), *shape), np.float32)
    horizon = np.zeros((len(dent), len(lights), max(shape)), np.float32)
    shadow = np.zeros((len(dent), len(lights), *shape), np.float32)
    _sweep(dent, lights, coarse, horizon, shadow, cell, 1 / dome_radius)
    return shadow
