"""CSV files as people save them."""

import csv
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from vtsim.errors import InputError

MAX_BYTES = 64 << 20


def _header(
    path: Path, wanted: Callable[[set[str]], bool], what: str
) -> tuple[list[str], int, str, list[str]]:
    """The file's lines; and its header's line, separator and names, which are lower case with underscores."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    for start, line in enumerate(lines):
        for separator in ",;\t|":
            header = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            names = [re.sub(r"[\s_-]+", "_", name.strip().lower()) for name in header]
            if len(names) > 1 and wanted(set(names)):
                return lines, start, separator, names
    for start, line in enumerate(lines):  # a table of one column has no separator
        if wanted({name := line.strip(' "').lower()}):
            return lines, start, ",", [name]
    raise InputError(f"{path} has no header with {what}")


def table_columns(path: Path, keys: Sequence[str]) -> list[str]:
    """The names in the header, which is the first line with any of `keys`."""
    return _header(path, lambda names: not names.isdisjoint(keys), f"a column named {' or '.join(keys)}")[3]


def read_table(
    path: Path, columns: Sequence[str], optional: Sequence[str] = ()
) -> list[tuple[int, list[str]]]:
    """The line number and the named columns of each row under the header, whatever the separator.

    The `optional` columns follow, and are blank where the header or a row lacks them.
    """
    lines, start, separator, names = _header(path, set(columns).issubset, f"the columns {', '.join(columns)}")
    wanted = [*columns, *optional]
    if repeated := [name for name in wanted if names.count(name) > 1]:
        raise InputError(f"{path} has more than one column named {repeated[0]}")
    rows = []
    for number, line in enumerate(lines[start + 1 :], start + 2):
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
        if not any(cells) or line == lines[start] or line.startswith("#"):
            continue
        if len(cells) <= max(names.index(name) for name in columns) or any(cells[len(names) :]):
            raise InputError(f"{path}, line {number}: {len(cells)} values under {len(names)} columns")
        named = dict(zip(names, cells, strict=False))
        rows.append((number, [named.get(name, "") for name in wanted]))
    return rows


def parse_number(text: str, where: str) -> float:
    """With a decimal point or comma. `1,234` could be either, and is refused."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{where}: {text!r} is ambiguous; write it with a decimal point and no other mark")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{where}: {text!r} is not a number")
    return value


def as_text(value: Any) -> Any:
    """A cell to write. A name that a spreadsheet would run as a formula stays text."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )
