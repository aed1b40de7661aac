"""The soft objects of a dataset."""

from pathlib import Path

from vtsim.data.layout import checksum
from vtsim.errors import InputError, check_choice
from vtsim.soft import SoftObject, soft_object
from vtsim.soft.catalogue import TEN


def gather_soft_objects(folder: str, names: tuple[str, ...]) -> tuple[dict[str, SoftObject], dict[str, str]]:
    """By name; and the checksums of a user's files."""
    if not isinstance(names, tuple):
        raise InputError(f"names must be a list of objects' names, not {names!r}")
    if not folder:
        files = {name: Path(name) for name in names if str(name).lower().endswith(".toml")}
        return {name: soft_object(name) for name in names or TEN}, {
            name: checksum(files[name]) for name in files
        }
    files = {path.name: path for path in sorted(Path(folder).glob("[!.]*")) if path.suffix.lower() == ".toml"}
    if not files:
        raise InputError(f"{folder} holds no .toml files of soft objects")
    for name in names:
        check_choice("object", name, files)
    kinds = {name: soft_object(files[name]) for name in names or files}
    return kinds, {name: checksum(files[name]) for name in kinds}
