"""Rewriting the valid forms of an OBJ file that trimesh misreads."""

import re

import numpy as np

# An indent; a tab or a comment in an element; a relative index; a face of four corners or more.
_UNTIDY = re.compile(r"^[ \t]|^[vf].*[\t#]|^f.*-|^f( +\S+){4}", re.MULTILINE)
_ELEMENTS = ("v", "vt", "vn")  # in the order of a face's indices


def tidy_obj(text: str) -> str:
    """Remove indents, tabs and trailing comments, make relative indices absolute, and cut concave faces."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\\\n", " ")
    if not _UNTIDY.search(text):
        return text
    lines: list[str] = []
    counts, vertices = dict.fromkeys(_ELEMENTS, 0), []
    polygons: dict[int, dict[int, list[str]]] = {}  # by their number of corners, and their line
    for line in text.split("\n"):
        keyword, *values = line.partition("#")[0].split() or [""]
        if keyword in counts:
            counts[keyword] += 1
            vertices += [values[:3]] * (keyword == "v")
        elif keyword == "f":
            values = [_absolute(corner, counts) if "-" in corner else corner for corner in values]
            if len(values) > 3:
                polygons.setdefault(len(values), {})[len(lines)] = values
        else:
            values = line.split(maxsplit=1)[1:] if keyword else []  # a name may hold spaces, or a #
        lines.append(" ".join([keyword, *values]))
    points = np.array(vertices if polygons else [], float)
    for faces in polygons.values():
        for number, triangles in _concave(faces, points).items():
            lines[number] = "\n".join(f"f {' '.join(triangle)}" for triangle in triangles)
    return "\n".join(lines)


def _absolute(corner: str, counts: dict[str, int]) -> str:
    """A negative index counts back from the elements so far; trimesh counts from the file's end."""
    indices = corner.split("/")
    for place, index in enumerate(indices):
        if index.startswith("-"):
            if (number := counts[_ELEMENTS[place]] + 1 + int(index)) < 1:
                raise IndexError(f"the index {index} reaches before the start of the file")
            indices[place] = str(number)
    return "/".join(indices)


def _concave(faces: dict[int, list[str]], points: np.ndarray) -> dict[int, list[list[str]]]:
    """Triangles for the faces whose notches trimesh's fan would fill. All have as many corners."""
    from mapbox_earcut import triangulate_float64

    corners = points[[[int(corner.partition("/")[0]) - 1 for corner in face] for face in faces.values()]]
    spokes = corners - corners[:, :1]
    fans = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals, numbers, cut = fans.sum(axis=1), list(faces), {}
    for k in np.flatnonzero((np.einsum("ftx,fx->ft", fans, normals) < 0).any(axis=1)):
        axis = np.abs(normals[k]).argmax()
        flat = np.ascontiguousarray(spokes[k][:, [(axis + 1) % 3, (axis + 2) % 3]])
        triangles = triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)
        a, b, c = spokes[k][triangles.T]
        triangles = np.where(
            (np.cross(b - a, c - a) @ normals[k] < 0)[:, None], triangles[:, ::-1], triangles
        )
        cut[numbers[k]] = [[faces[numbers[k]][corner] for corner in triangle] for triangle in triangles]
    return cut
