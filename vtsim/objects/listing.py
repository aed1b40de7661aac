"""What a user states about their files: `objects.csv`, and the unit of their meshes."""

import os
import unicodedata
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vtsim.errors import InputError, check_range
from vtsim.tables import parse_number, read_table, table_columns

TABLE = "objects.csv"
METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001, "inch": 0.0254}
UNIT_NAMES = {"m": "metres", "cm": "centimetres", "mm": "millimetres", "inch": "inches"}
_SPELLINGS = {"in": "inch", "inch": "inch"} | {
    spelling: unit
    for unit, name in UNIT_NAMES.items()
    for plural in (name, name.replace("tres", "ters"))
    for spelling in (unit, plural, plural.removesuffix("s"))
}
_COLUMNS = ("units", "mass_kg", "friction", "family")
_MISNAMED = {"unit": "units"} | dict.fromkeys(("mass", "mass_g", "mass_(kg)", "mass_(g)"), "mass_kg")
BLANKS = ("", "-", "na", "n/a", "nan", "none", "null")
_LEVELS = 3  # folders above a lone file, in which a table may list it


class Listing(NamedTuple):
    """One file's row. What is not stated is empty."""

    units: str = ""  # a key of METRES_IN
    mass: float | None = None  # kg
    friction: float | None = None
    family: str = ""


def parse_unit(text: str, name: str = "units") -> str:
    """A key of `METRES_IN`, from any usual spelling. An empty text stays empty."""
    if text != "" and (not isinstance(text, str) or text.lower() not in _SPELLINGS):
        raise InputError(f"{name} must be one of {', '.join(METRES_IN)}, not {text!r}")
    return _SPELLINGS.get(text.lower(), "")


def plain_path(path: Path) -> Path:
    """Absolute and without `..`. Links are not followed, since each may have a row of its own."""
    return Path(os.path.normpath(path.absolute()))


def read_listings(table: Path) -> dict[Path, Listing]:
    """The rows of an `objects.csv`, by their files' `plain_path`."""
    return _listings(plain_path(table), table.stat().st_mtime_ns, table.stat().st_size)


@lru_cache(maxsize=4)
def _listings(table: Path, modified: int, size: int) -> dict[Path, Listing]:
    columns = table_columns(table, ("file",))
    for column in columns:
        if column in _MISNAMED and _MISNAMED[column] not in columns:
            raise InputError(f"{table}: its column {column} would be ignored; give {_MISNAMED[column]}")
    listings: dict[Path, Listing] = {}
    for line, (file, *cells) in read_table(table, ("file",), _COLUMNS):
        where = f"{table}, line {line}"
        # macOS and other systems spell accents differently.
        spellings = file, unicodedata.normalize("NFC", file), unicodedata.normalize("NFD", file)
        paths = (plain_path(table.parent / name.replace("\\", "/")) for name in spellings)
        if (path := next((path for path in paths if path.is_file()), None)) is None:
            raise InputError(f"{where}: there is no file {file!r} in {table.parent}")
        units, mass, friction, family = ("" if cell.lower() in BLANKS else cell for cell in cells)
        listing = Listing(
            parse_unit(units, f"{where}: units"),
            _number(mass, f"{where}: mass_kg", 1e-6, 100),
            _number(friction, f"{where}: friction", 0.01, 3),
            family.casefold(),
        )
        if listings.setdefault(path, listing) != listing:
            raise InputError(f"{where}: {file} is listed twice, with different values")
    return listings


def _number(text: str, name: str, low: float, high: float) -> float | None:
    if not text:
        return None
    check_range(name, value := parse_number(text, name), low, high)
    return value


def listing_of(path: Path) -> Listing:
    """A lone file's row, from the table beside it or a few folders up."""
    path = plain_path(path)
    for folder in path.parents[: _LEVELS + 1]:
        # A table further up may be about something else, so its faults are not this file's.
        with suppress(*(() if folder == path.parent else (InputError, OSError))):
            if (folder / TABLE).is_file() and path in (listings := read_listings(folder / TABLE)):
                return listings[path]
    return Listing()
