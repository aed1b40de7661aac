"""Frozen dataclasses from TOML files."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from vtsim.errors import InputError, check_choice

T = TypeVar("T")
MAX_BYTES = 1 << 20


def read_toml(path: str | Path) -> dict[str, Any]:
    path = Path(path)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from error


def from_mapping(kind: type[T], values: dict[str, Any]) -> T:
    """Lists become tuples. A key that `kind` lacks is answered with those that it has."""
    defaults = {field.name: field.default for field in fields(kind)}  # type: ignore[arg-type]
    for key, value in values.items():
        check_choice("setting", key, defaults)
        for plain, wanted in ((bool, "true or false"), (str, "text in quotes")):
            if isinstance(defaults[key], plain) and not isinstance(value, plain):
                raise InputError(f"{key} must be {wanted}, not {value!r}")
    return kind(**{key: tuple(value) if isinstance(value, list) else value for key, value in values.items()})
