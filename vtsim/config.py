"""Frozen dataclasses from TOML files."""

import tomllib
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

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


def read_settings(path: str | Path | None, options: dict[str, Any]) -> dict[str, Any]:
    """A file's settings, overridden by those of a command's options that were given."""
    given = {key: value for key, value in options.items() if value not in (None, ())}
    return (read_toml(path) if path else {}) | given


def from_mapping(kind: type[T], values: dict[str, Any]) -> T:
    """Lists become tuples, and tables their dataclasses. An unknown key is answered with the known ones."""
    known = fields(kind)  # type: ignore[arg-type]
    types = {field.name: field.type for field in known}
    for key, value in values.items():
        check_choice("setting", key, types)
        for plain, wanted in ((bool, "true or false"), (str, "text in quotes")):
            if types[key] is plain and not isinstance(value, plain):
                raise InputError(f"{key} must be {wanted}, not {value!r}")
    if missing := [
        f.name for f in known if f.name not in values and f.default is f.default_factory is MISSING
    ]:
        raise InputError(f"the setting {missing[0]} is missing")
    return kind(**{key: _converted(key, value, types[key]) for key, value in values.items()})


def _converted(key: str, value: Any, kind: Any) -> Any:
    for table in (kind, *get_args(kind)):  # the second, of an optional one
        if isinstance(table, type) and is_dataclass(table):
            if not isinstance(value, dict):
                raise InputError(f"{key} must be a table, not {value!r}")
            try:
                return from_mapping(table, value)
            except InputError as error:
                raise InputError(f"in [{key}], {error}") from error
    return tuple(value) if isinstance(value, list) else value
