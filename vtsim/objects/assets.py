"""A user's mesh or URDF as it was read: its triangles in metres, its physics, and what had to be assumed."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.convex import hull_corners, mass_properties
from vtsim.geometry.mesh_files import read_mesh_file
from vtsim.geometry.poses import Vector, transformed
from vtsim.geometry.surface import Patch
from vtsim.geometry.urdf import FIXED, Shape, link_poses, read_urdf
from vtsim.objects.listing import METRES_IN, TABLE, UNIT_NAMES, Listing, plain_path

SMALLEST, LARGEST = 0.001, 3.0  # m across
RESCALED_TO = 0.06  # m, the longest side of a mesh whose numbers suit no unit
UNKNOWN = "unknown"  # that mesh's unit
_GENERIC_STEMS = ("model", "object", "mesh", "mobility", "textured")


@dataclass(frozen=True, eq=False)
class Asset:
    """All is in the file's frame, in metres. Physics that nobody stated is None."""

    path: Path
    patches: list[Patch]
    units: str = "m"
    scale: float = 1.0  # metres in one of a plain mesh's units
    mass: float | None = None  # kg
    friction: float | None = None
    centre_of_mass: Vector | None = None
    shapes: tuple[Shape, ...] = ()  # a URDF's, one for each patch
    collisions: tuple[Shape, ...] = ()  # a URDF's
    files: tuple[Path, ...] = ()  # all others that it depends on
    notes: dict[str, str] = field(default_factory=dict)  # what was assumed, scaled or missing, by topic

    @property
    def name(self) -> str:
        """The file's name; with its folder's, where that is what tells models apart."""
        generic = self.path.stem.lower().startswith(_GENERIC_STEMS) and bool(self.shapes)
        return f"{self.path.parent.name}/{self.path.name}" if generic else self.path.name

    @cached_property
    def corners(self) -> np.ndarray:
        return np.concatenate([patch.corners for patch in self.patches])

    @cached_property
    def middle(self) -> np.ndarray:
        """The centre of its bounding box."""
        return np.asarray(self.corners.min(axis=(0, 1)) + self.corners.max(axis=(0, 1))) / 2

    @cached_property
    def size(self) -> np.ndarray:
        return np.asarray(np.ptp(self.corners, axis=(0, 1)))

    @cached_property
    def hull(self) -> np.ndarray:
        return np.asarray(hull_corners(self.corners - self.middle) + self.middle)

    @cached_property
    def volume(self) -> float:
        """Of its convex hull (m^3)."""
        return mass_properties([self.hull - self.middle])[0]

    @cached_property
    def seed(self) -> int:
        """For its print and its assumed friction. It follows the shape, so renaming changes nothing."""
        return zlib.crc32(f"{len(self.corners)} {' '.join(f'{side:.3g}' for side in self.size)}".encode())


def size_text(size: np.ndarray) -> str:
    """Sides (m) as `30 x 40 x 60 mm`."""
    return " x ".join(f"{side:.0f}" if side >= 100 else f"{side:.3g}" for side in size * 1e3) + " mm"


def read_asset(path: Path, listing: Listing) -> Asset:
    """Read a mesh or a URDF. A plain mesh's unit is the listing's, or else is inferred from its size."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    asset = _read_urdf(path) if path.suffix.lower() == ".urdf" else _read_plain(path, listing.units)
    check_size(str(path), asset.size)
    notes = dict(asset.notes)
    if listing.friction is not None:
        notes.pop("friction", None)
    return replace(
        asset, mass=listing.mass or asset.mass, friction=listing.friction or asset.friction, notes=notes
    )


def recall_asset(path: Path, listing: Listing) -> Asset:
    """`read_asset`, which gives the same `Asset` again until one of its files changes."""
    asset, versions = _remembered(plain_path(path), listing)
    if versions != _versions(asset):
        _remembered.cache_clear()
        return _remembered(plain_path(path), listing)[0]
    return asset


@lru_cache(maxsize=8)
def _remembered(path: Path, listing: Listing) -> tuple[Asset, list[object]]:
    return (asset := read_asset(path, listing)), _versions(asset)


def _versions(asset: Asset) -> list[object]:
    files = asset.path, *asset.files
    return [file.is_file() and (file.stat().st_mtime_ns, file.stat().st_size) for file in files]


def check_size(name: str, size: np.ndarray) -> None:
    if not SMALLEST <= size.max() <= LARGEST:
        raise InputError(
            f"{name} is {size.max():g} m across, and must be from {SMALLEST:g} to {LARGEST:g} m; "
            "if it is in millimetres, scale it by 0.001"
        )


def _inferred_unit(extent: float) -> str:
    """From 0.4 to 10 it could be any unit, or a mesh that was normalised."""
    return "m" if SMALLEST <= extent <= 0.4 else "mm" if 9.99 <= extent <= 400 else UNKNOWN


def _read_plain(path: Path, units: str) -> Asset:
    patch, _, companions, missing = read_mesh_file(path)
    extent, notes = float(np.ptp(patch.corners, axis=(0, 1)).max()), _missing_note(missing)
    unit = units or _inferred_unit(extent)
    scale = METRES_IN.get(unit, RESCALED_TO / extent)
    if path.suffix.lower() == ".dae":  # it states its own unit, which the reader has applied
        unit, scale = "m", 1.0
    elif not units:
        taken = f"its unit is unknown, and it was scaled to {RESCALED_TO * 1e3:g} mm"
        taken = taken if unit == UNKNOWN else f"it is assumed to be in {UNIT_NAMES[unit]}"
        notes["units"] = f"{extent:.4g} units across, so {taken} (state `units` in {TABLE})"
    patch = replace(patch, corners=patch.corners * scale)
    return Asset(path, [patch], unit, scale, files=companions, notes=notes)


def _missing_note(names: tuple[str, ...]) -> dict[str, str]:
    if all(name.lower().endswith(".mtl") for name in names):
        return {"material": f"{', '.join(names)} is missing, with any texture that it names"} if names else {}
    return {"texture": f"its texture is missing ({', '.join(names)} can't be read), so it gets a printed one"}


def _read_urdf(path: Path) -> Asset:
    """Its surface is its visual shapes, or else its collision shapes."""
    links = read_urdf(path)
    if moving := [link.joint for link in links if link.kind != FIXED]:
        raise InputError(f"{path}: an object must be one rigid body, and its joint {moving[0]} moves")
    placed = list(zip(links, link_poses(links, [0.0] * len(links)), strict=True))
    visuals, collisions = (
        tuple(
            replace(shape, link_from_shape=pose @ shape.link_from_shape)
            for link, pose in placed
            for shape in getattr(link, role)
        )
        for role in ("visuals", "collisions")
    )
    if not (shapes := visuals or collisions):
        raise InputError(f"{path}: it has no shapes")
    try:
        read = [shape.read() for shape in shapes]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    files = [shape.file for shape in shapes + collisions if shape.file and shape.file.is_file()]
    notes = _missing_note(tuple(dict.fromkeys(name for mesh in read for name in mesh.missing)))
    if absent := [shape.file.name for shape in collisions if shape.file and not shape.file.is_file()]:
        notes["collision"] = f"its collision mesh {absent[0]} is missing, so its visible shape stands in"
    mass, centre = sum(link.mass for link in links), None
    if mass:
        moments = [link.mass * transformed(pose, np.array(link.centre_of_mass)) for link, pose in placed]
        centre = tuple((np.sum(moments, axis=0) / mass).tolist())
    frictions = list(dict.fromkeys(link.friction for link in links if link.friction))
    if len(frictions) > 1:
        notes["friction"] = f"its links differ in friction, and the first's {frictions[0]:g} is used for all"
    return Asset(
        path,
        [mesh.patch for mesh in read],
        mass=mass or None,
        friction=frictions[0] if frictions else None,
        centre_of_mass=centre,
        shapes=shapes,
        collisions=() if absent else collisions,
        files=tuple(dict.fromkeys(files + [file for mesh in read for file in mesh.companions])),
        notes=notes,
    )
