"""What a world can hold: the catalogue, users' meshes and URDFs, and where each can be grasped."""

from pathlib import Path
from typing import Any

from vtsim.objects.catalogue import NAMES, catalogue_object
from vtsim.objects.files import file_object, mesh_object
from vtsim.objects.model import ObjectModel
from vtsim.objects.notes import ObjectWarning
from vtsim.objects.soft import soft_model
from vtsim.soft import SoftObject, soft_object
from vtsim.soft.catalogue import is_soft

__all__ = ["NAMES", "ObjectModel", "ObjectWarning", "object_model"]


def object_model(source: Any, fixed: bool = False, smooth: bool = True) -> ObjectModel:
    """From a name, a soft object, a trimesh mesh in metres, or the path of a mesh, a URDF or a TOML file."""
    if isinstance(source, ObjectModel):
        return source
    if not isinstance(source, str | Path | SoftObject):
        return mesh_object(source, fixed, smooth)
    if isinstance(source, SoftObject) or is_soft(source):
        return soft_model(soft_object(source))
    return file_object(Path(source), fixed, smooth) if Path(source).suffix else catalogue_object(str(source))
