"""What lets a state be copied cheaply."""

from typing import Any, Self


class Shared:
    """A large value that never changes, so that a deep copy may be the value itself."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
