"""The soft objects of a dataset."""

from pathlib import Path

from vtsim.data.layout import checksum
from vtsim.errors import InputError, check_choice, check_names
from vtsim.soft import SoftObject, soft_object
from vtsim.soft.catalogue import TEN


def gather_soft_objects(folder: str, names: tuple[str, ...]) -> tuple[dict[str, SoftObject], dict[str, str]]:
    """By name; and the checksums of a user's files."""
    check_names(names)
    sources: dict[str, str | Path] = {name: name for name in names or TEN}
    if folder:
        files = {path.name: path for path in sorted(Path(folder).glob("[!.]*")) if _is_file(path)}
        if not files:
            raise InputError(f"{folder} holds no .toml files of soft objects")
        for name in names:
            check_choice("object", name, files)
        sources = {name: files[name] for name in names or files}
    kinds = {name: soft_object(source) for name, source in sources.items()}
    return kinds, {name: checksum(Path(source)) for name, source in sources.items() if _is_file(source)}


def _is_file(source: str | Path) -> bool:
    return str(source).lower().endswith(".toml")
