"""An image as a mesh's relief."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from vtsim.errors import InputError, check_range
from vtsim.geometry.surface import RELIEFS, TEXTURE_SIZE, Material, Patch, Surface

RELIEF, TILE = 2e-4, 0.02  # m, the defaults
RELIEF_RANGE, TILE_RANGE = (1e-6, 0.003), (1e-4, 3.0)  # m
MAX_PIXELS = 1 << 24
_ACROSS = np.array(
    [(1, 2), (0, 2), (0, 1)]
)  # the axes along an image's width and height, on each side of a box


class HeightMap:
    """An image's path, or its (rows, columns) array. Light is high.

    Its lightest pixel lies on the mesh, and its darkest `relief` (m) below. It follows a mesh's own uv. On a
    mesh with none it is projected along the nearest axis, `tile` (m) wide, and repeats.
    """

    def __init__(self, image: str | Path | np.ndarray, relief: float = RELIEF, tile: float = TILE) -> None:
        check_range("a height map's relief", relief, *RELIEF_RANGE, "m")
        check_range("a height map's tile", tile, *TILE_RANGE, "m")
        name = str(image) if isinstance(image, str | Path) else "the height map"
        levels = _read(Path(image)) if isinstance(image, str | Path) else np.asarray(image)
        if levels.ndim != 2 or levels.dtype.kind not in "biuf" or not 0 < levels.size <= MAX_PIXELS:
            raise InputError(
                f"{name} must be (rows, columns) of up to {MAX_PIXELS:,} numbers, "
                f"not {levels.shape} of {levels.dtype}"
            )
        levels = levels.astype(np.float32)
        if not np.isfinite(levels).all():
            raise InputError(f"{name} holds NaN or infinite values")
        if (span := np.ptp(levels)) == 0:
            raise InputError(f"{name} is all one grey, so it holds no relief")
        self.relief, self.tile = relief, tile
        self._grooves = (levels.max() - levels[::-1]) / span  # row 0 is the bottom, as in uv

    def on(self, patch: Patch) -> Surface:
        """The triangles, in metres, with this relief."""
        grooves, (rows, columns) = self._grooves, self._grooves.shape
        if patch.uv is not None:
            texels = patch.uv * (columns, rows) - 0.5
        else:  # about the image's centre, which stays in place when a side is flipped to read properly
            texels = _projected(patch.corners) * (columns / self.tile)
            grooves = np.roll(grooves, (-(rows // 2), -(columns // 2)), (0, 1))
        material = Material(relief=RELIEFS[0], relief_period=TEXTURE_SIZE, relief_depth=self.relief)
        surface = Surface.of([Patch(patch.corners, material, patch.normals, texels)])
        return replace(surface, grooves=np.ascontiguousarray(grooves[None]), own_uv=patch.uv is not None)


def mesh_uv(mesh: Any) -> np.ndarray | None:
    """(faces, 3, 2) of a trimesh mesh, if it has any."""
    uv = getattr(getattr(mesh, "visual", None), "uv", None)
    if uv is None or np.shape(uv) != (len(mesh.vertices), 2):
        return None
    return spread_uv(np.nan_to_num(np.asarray(uv, float))[mesh.faces])


def spread_uv(uv: np.ndarray | None) -> np.ndarray | None:
    """The corners' uv (n, 3, 2), unless each triangle's is one point, as it is for a plain colour."""
    return uv if uv is not None and np.ptp(uv, axis=1).any() else None


def _projected(corners: np.ndarray) -> np.ndarray:
    """(n, 3, 2), m from the mesh's middle, on the side of its box that each triangle faces most."""
    centred = corners - (corners.min(axis=(0, 1)) + corners.max(axis=(0, 1))) / 2
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    # The uneven weights keep a face at 45 degrees on one side, despite rounding.
    sides = (np.abs(normals) * (1, 1.002, 1.004)).argmax(axis=1)
    return np.take_along_axis(centred, _ACROSS[sides][:, None], axis=2)


def _read(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path}: there is no such height map")
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(f"{path} has more than {MAX_PIXELS:,} pixels")
            upright = ImageOps.exif_transpose(image)
            return np.asarray(upright if image.mode.startswith(("I", "F")) else upright.convert("L"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} can't be read as an image: {error}") from error
