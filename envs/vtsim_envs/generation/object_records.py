"""What a dataset's manifest, and the command that makes it, say of each of a user's objects."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.data.layout import checksum
from vtsim.objects.assets import size_text
from vtsim.objects.folders import parts_of
from vtsim.objects.listing import TABLE, Listing
from vtsim.objects.meshes import LoadedMesh
from vtsim.objects.model import ObjectModel
from vtsim.objects.notes import physics_text
from vtsim.soft.shapes import MeshShape

CHECKSUMS = ("sha256", "files")  # the keys that only the manifest has


def _rounded(value: float) -> float:
    """A run is resumed only if its records are equal, and the last digits may differ between machines."""
    return float(f"{value:.5g}")


def _record(path: Path, files: Iterable[Path], size: Iterable[float], **values: Any) -> dict[str, Any]:
    others = {Path(os.path.relpath(file, path.parent)).as_posix(): checksum(file) for file in files}
    size_mm = [_rounded(side * 1e3) for side in size]
    return {"sha256": checksum(path), "files": others, "size_mm": size_mm} | values


def rigid_record(mesh: LoadedMesh, row: Listing) -> dict[str, Any]:
    asset, notes = mesh.asset, list(mesh.notes.values())
    if asset.shapes and row.units not in ("", "m"):
        notes.append(f"a URDF has its own scale, so its `units` in {TABLE} are ignored")
    assumed = [name for name in ("mass", "friction", "centre_of_mass") if getattr(asset, name) is None]
    return _record(
        asset.path,
        asset.files,
        asset.size,
        units=asset.units,
        scale=asset.scale,
        mass_kg=asset.mass or _rounded(mesh.mass),
        friction=asset.friction or _rounded(mesh.friction),
        assumed=["units"] * ("units" in asset.notes) + assumed,
        notes=notes,
    )


def soft_record(path: Path, model: ObjectModel, row: Listing) -> dict[str, Any]:
    assert model.soft is not None
    solid, notes = model.soft.solid, []
    scale = _rounded(solid.file_scale) if isinstance(solid, MeshShape) else 1
    if scale != 1:
        notes.append(f"its mesh is scaled by {scale:g} to its `size`")
    if row._replace(family="") != Listing():
        notes.append(f"its own file decides, so its values in {TABLE} are ignored")
    return _record(
        path,
        parts_of(path),
        solid.size,
        units="m",
        scale=scale,
        mass_kg=_rounded(model.mass),
        friction=_rounded(model.friction),
        assumed=[],
        notes=notes,
    )


def record_line(name: str, record: dict[str, Any]) -> str:
    stated = {"mass", "friction"}.difference(record["assumed"])
    facts = [size_text(np.array(record["size_mm"]) / 1e3), f"units {record['units']}"]
    facts += physics_text(record["mass_kg"], record["friction"], stated).values()
    return "; ".join([f"{name}: {', '.join(facts)}", *record["notes"]])
