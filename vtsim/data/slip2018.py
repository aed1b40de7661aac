"""The Slip dataset of Li, Dong and Adelson (2018), as it is distributed."""

import re
from dataclasses import dataclass
from pathlib import Path

from vtsim.errors import InputError
from vtsim.frames import image_files

LIFT_FRAME, FRAMES = 5, 21
MAX_LABEL_BYTES = 1 << 20
_LABELS = "_result.dat"
_LINE = re.compile(r"\S+\s+\S+\s+([01])\s+\d+\s+\d+\s+(\d+)\s+(\d+_\d+)(?:\s+(_\w*))?")


@dataclass(frozen=True)
class RealGrasp:
    object: str
    stable: bool
    vision: tuple[Path, ...]
    touch: tuple[Path, ...]


def read_slip2018(folder: Path) -> tuple[list[RealGrasp], list[str]]:
    """The grasps, and for each labelled grasp whose frames are not all there, why it was left out."""
    tables = sorted(
        path for path in folder.rglob("*") if path.name.lower().endswith(_LABELS) and path.name[0] != "."
    )
    if not tables:
        raise InputError(
            f"{folder} has neither a vtsim manifest.json nor the Slip dataset's *{_LABELS} files"
        )
    grasps: dict[Path, RealGrasp] = {}
    skipped = []
    for table in tables:
        name = table.name[: -len(_LABELS)]
        for number, stable, key, tag, suffix in _read_labels(table):
            place = table.parent / name / f"{tag}_mm"
            files = image_files(place) if place.is_dir() else []
            vision, touch = (
                _stream(files, prefix, key, suffix) for prefix in ("external_img", "gelsight_img")
            )
            if len(vision) != FRAMES or len(touch) != FRAMES:
                skipped.append(
                    f"{place} has {len(vision)} camera and {len(touch)} tactile frames, not {FRAMES}"
                )
            elif grasps.setdefault(touch[0], RealGrasp(name, stable, vision, touch)).stable != stable:
                raise InputError(f"{table}, line {number}: {tag} already has the other label")
    if not grasps:
        raise InputError(f"{folder} holds no whole grasp. {'; '.join(skipped[:3])}")
    return list(grasps.values()), skipped


def _read_labels(table: Path) -> list[tuple[int, bool, int, str, str]]:
    """Each line's number, label, key frame, folder tag and file suffix."""
    if table.stat().st_size > MAX_LABEL_BYTES:
        raise InputError(f"{table} is larger than {MAX_LABEL_BYTES >> 20} MB")
    rows = []
    for number, line in enumerate(table.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        words = " ".join(re.split(r'[\s;,|"]+', re.sub(r"^(\W*\d+),(\d+)(?=[\s;|])", r"\1.\2", line))).strip()
        if match := _LINE.fullmatch(words):
            rows.append((number, match[1] == "1", int(match[2]), match[3], match[4] or ""))
        elif re.match(r"\d", words) or re.search(r"\d_\d", words):  # other lines are titles, or blank
            raise InputError(
                f"{table}, line {number}: expected a line like '67.2 ok 1 3680 4100 4060 067_20 _s09_', "
                f"with a label of 0 or 1, not {line[:80]!r}"
            )
    return rows


def _stream(files: list[Path], prefix: str, key: int, suffix: str) -> tuple[Path, ...]:
    """A folder that holds several grasps tells them apart by suffix and frame number."""
    frames = [path for path in files if path.name.lower().startswith(prefix)]
    if len(frames) > FRAMES:
        ends = tuple(f"{suffix}{key - LIFT_FRAME + k:08d}".lower() for k in range(FRAMES))
        frames = [path for path in frames if path.stem.lower().endswith(ends)]
    return tuple(frames)
