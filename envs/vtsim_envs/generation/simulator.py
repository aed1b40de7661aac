"""The identity of the simulator, so that one dataset never holds two kinds of physics."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

# What decides an episode's numbers: everything in these packages, less these parts.
_SOURCES = {
    "vtsim": ("cli.py", "commands.py", "data", "hardware"),
    "vtsim_envs": ("commands", "rigs"),
    "vtsim_assets": ("weights",),
}
_SUFFIXES = (".py", ".urdf", ".npz")


@cache
def simulator_checksum() -> str:
    """A checksum of the code, robots and sensor profiles that make episodes.

    A release number would miss the changes between releases.
    """
    digest = hashlib.sha256()
    for package, unused in _SOURCES.items():
        root = Path(str(files(package)))
        for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*")):
            if name.endswith(_SUFFIXES) and name.split("/")[0] not in unused:
                digest.update((root / name).read_bytes().replace(b"\r\n", b"\n"))  # as git may check it out
    return digest.hexdigest()[:16]
