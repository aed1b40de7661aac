"""The error that bad input raises, and the checks that many modules share."""

from collections.abc import Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """Something that the user gave can't be used. The message names the cause."""


def check_range(name: str, value: object, low: float, high: float, unit: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be from {low:g} to {f'{high:g} {unit}'.strip()}, not {value!r}")


def check_count(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def check_vector(name: str, value: object, length: int, reach: float, unit: str = "") -> None:
    if not isinstance(value, tuple | list) or len(value) != length:
        raise InputError(f"{name} must be a list of {length} numbers, not {value!r}")
    for number in value:
        check_range(f"each number of {name}", number, -reach, reach, unit)


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    known = list(choices)
    if value not in known:
        raise InputError(f"unknown {name} {value!r}; choose from {', '.join(known)}")


def check_names(names: object) -> None:
    if not isinstance(names, tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"names must be a list of objects' names, not {names!r}")


def check_image_size(name: str, size: object) -> None:
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise InputError(f"{name} must be (rows, columns), not {size!r}")
    for side in size:
        check_count(f"each side of {name}", side, 16, 4096)
