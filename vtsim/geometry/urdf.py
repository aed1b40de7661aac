"""A URDF as a list of links, each with its joint, its mass and its shapes."""

import codecs
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from vtsim.errors import InputError
from vtsim.geometry import shapes
from vtsim.geometry.convex import MAX_PIECES, TOLERANCE, convex_pieces, hull_corners, revolved
from vtsim.geometry.mesh_files import MeshFile, read_mesh_file, read_texture, textured
from vtsim.geometry.poses import pose_matrix, transformed, turned
from vtsim.geometry.surface import Material, Patch

MAX_BYTES, MAX_LINKS = 8 << 20, 100
FIXED, REVOLUTE, PRISMATIC = "fixed", "revolute", "prismatic"


def _primitive(kind: str, size: np.ndarray) -> np.ndarray:
    """Triangles about the origin, too small for a gel to feel."""
    from trimesh import creation  # slow to import

    if kind == "box":
        mesh = creation.box(size)
    elif kind == "cylinder":
        mesh = creation.cylinder(size[0] / 2, size[2], sections=256)
    elif kind == "capsule":
        mesh = creation.capsule(size[2] - size[0], size[0] / 2, count=(128, 128))
    else:
        mesh = creation.icosphere(5, size[0] / 2)
    return np.array(mesh.triangles)


@dataclass(frozen=True, eq=False)
class Shape:
    """One visual or collision element."""

    kind: str  # box, cylinder, sphere, capsule or mesh
    size: np.ndarray  # (3,): its extents in metres, or a mesh's scale
    link_from_shape: np.ndarray
    file: Path | None = None
    name: str = ""
    material: Material | None = None
    texture: Path | None = None  # its material's, which replaces a mesh's own

    def read(self) -> MeshFile:
        """Its fine triangles in the link's frame, with the files that they need."""
        if self.file is None:
            return MeshFile(self.patch(), None, (), ())
        if not self.file.is_file():
            raise InputError(f"the mesh {self.file} does not exist")
        patch, uv, companions, missing = read_mesh_file(self.file)
        if self.texture is not None and (texture := read_texture(self.texture)) is not None:
            patch, companions, missing = textured(patch, uv, texture), (*companions, self.texture), ()
        elif self.texture is not None and patch.uv is None:
            missing = (*missing, self.texture.name)
        order = slice(None, None, 1 if self.size.prod() > 0 else -1)  # a mirror would turn it inside out
        patch = Patch(
            patch.corners[:, order] * self.size,
            self.material or Material() if patch.uv is None else patch.material,
            uv=None if patch.uv is None else patch.uv[:, order],
        )
        placed = patch.moved(self.link_from_shape[:3, :3], self.link_from_shape[:3, 3])
        return MeshFile(placed, uv, companions, missing)

    def patch(self, fine: bool = True, rounding: float = 1e-5) -> Patch:
        """Its triangles in the link's frame: `fine` for a gel, or with rounded edges (m) for a camera."""
        if self.file is not None:
            return self.read().patch
        material, (width, _, height) = self.material or Material(), self.size.tolist()
        if fine:
            patch = Patch(_primitive(self.kind, self.size))
        else:
            outline = shapes.drum(width / 2, 0, height, rounding)
            outline = shapes.ellipse(width / 2, height, False) if self.kind == "sphere" else outline
            box = self.kind == "box"
            patch = (
                shapes.cuboid(self.size.tolist(), material, False, rounding)
                if box
                else shapes.sweep(outline, material, False)
            )
            patch = patch.moved(np.eye(3), (0, 0, -height / 2))
        return patch.moved(self.link_from_shape[:3, :3], self.link_from_shape[:3, 3])

    def pieces(self, most: int = MAX_PIECES, tolerance: float = TOLERANCE) -> list[np.ndarray]:
        """Its convex pieces in the link's frame."""
        if self.file is not None:
            corners = self.patch().corners
            return convex_pieces(corners, most, tolerance) if most > 1 else [hull_corners(corners)]
        if self.kind == "box":
            corners = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
        else:
            corners = revolved([(0.5, -0.5), (0.5, 0.5)], 1)[0] if self.kind == "cylinder" else shapes.BALL
        return [transformed(self.link_from_shape, corners * self.size)]


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    parent: int  # its number in the list; -1 for the root
    parent_from_link: np.ndarray  # with the joint at zero
    joint: str = ""
    kind: str = FIXED
    axis: tuple[float, ...] = (1.0, 0.0, 0.0)
    limits: tuple[float, float] = (-math.inf, math.inf)  # rad or m
    mimic: tuple[str, float, float] | None = None  # the joint that it follows, a multiplier and an offset
    mass: float = 0.0  # kg
    centre_of_mass: tuple[float, ...] = (0.0, 0.0, 0.0)
    inertia: np.ndarray | None = None  # (3, 3), kg m^2 about the centre of mass, in the link's axes
    friction: float | None = None  # PyBullet's <lateral_friction>, or Gazebo's <mu1>
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()


def link_poses(links: Sequence[Link], positions: Sequence[float] | np.ndarray) -> np.ndarray:
    """(links, 4, 4) in the root's frame, with each link's joint at its entry of `positions`."""
    poses = np.empty((len(links), 4, 4))
    for number, (link, position) in enumerate(zip(links, positions, strict=True)):
        pose, motion = link.parent_from_link, [position * part for part in link.axis]
        if link.kind == PRISMATIC:
            pose = pose @ pose_matrix(motion)
        elif link.kind == REVOLUTE:
            pose = pose @ pose_matrix((0, 0, 0), turned((0, 0, 0, 1), motion))
        poses[number] = pose if link.parent < 0 else poses[link.parent] @ pose
    return poses


def read_urdf(path: Path) -> tuple[Link, ...]:
    """The links, each after its parent. Meshes are read only when they are used."""
    import yourdfpy  # slow to import

    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than {MAX_BYTES >> 20} MB")
    try:
        # yourdfpy would keep what it can of broken XML, and knows nothing of PyBullet's friction.
        xml = ElementTree.fromstring(path.read_bytes().removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n\0"))
        for element in xml.iter():  # PyBullet takes commas between numbers
            for key in element.attrib.keys() & {"xyz", "rpy", "size", "scale", "rgba"}:
                element.set(key, re.sub(r",(\s|$)", " ", element.attrib[key]))
        frictions = {
            gazebo.get("reference"): float(element.get("value") or element.text or "")
            for gazebo in xml.iterfind("gazebo")
            for element in gazebo.iterfind("mu1")
        } | {
            link.get("name"): float(element.attrib["value"])
            for link in xml.iterfind("link")
            for element in link.iterfind("contact/lateral_friction")
        }
        robot = yourdfpy.URDF.load(io.BytesIO(ElementTree.tostring(xml)), build_scene_graph=False).robot
        materials = {material.name: material for material in robot.materials}

        def solid(elements: Any) -> tuple[Shape, ...]:
            """Without the shapes of no size, which some files have as placeholders."""
            found = [_shape(element, materials, path.absolute().parent) for element in elements]
            return tuple(shape for shape in found if shape.size.any())

        return tuple(
            replace(
                _link(link, parent, joint),
                friction=frictions.get(link.name),
                visuals=solid(link.visuals),
                collisions=solid(link.collisions),
            )
            for link, parent, joint in _tree(robot)
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ElementTree.ParseError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} can't be read as a URDF ({type(error).__name__}: {error})") from error


def named_meshes(path: Path) -> list[Path]:
    """The mesh files that a URDF names, even if it is otherwise unreadable."""
    text = path.read_text("utf-8", "replace") if path.stat().st_size <= MAX_BYTES else ""
    names = re.findall(r"""<mesh\s[^>]*?filename\s*=\s*["']([^"']+)""", text)
    return [_mesh_path(name, path.absolute().parent) for name in dict.fromkeys(names)]


def _tree(robot: Any) -> list[tuple[Any, int, Any]]:
    """Each link with its parent's number and its joint, depth first."""
    named = {link.name: link for link in robot.links}
    if not 0 < len(named) <= MAX_LINKS:
        raise InputError(f"it has {len(named)} links, and must have 1 to {MAX_LINKS}")
    if unknown := [
        name for joint in robot.joints for name in (joint.parent, joint.child) if name not in named
    ]:
        raise InputError(f"a joint names the link {unknown[0]!r}, which is not there")
    children = [joint.child for joint in robot.joints]
    waiting = [(link, -1, None) for link in robot.links if link.name not in children][:1]
    tree: list[tuple[Any, int, Any]] = []
    while waiting and len(tree) <= len(named):
        tree.append(waiting.pop())
        joints = [joint for joint in robot.joints if joint.parent == tree[-1][0].name]
        waiting += [(named[joint.child], len(tree) - 1, joint) for joint in reversed(joints)]
    if len(tree) != len(robot.links) or not len(children) == len(set(children)) == len(tree) - 1:
        raise InputError("its links must form one tree")
    return tree


def _origin(element: Any) -> np.ndarray:
    if element is None or element.origin is None:
        return np.eye(4)
    if not np.isfinite(element.origin).all():
        raise InputError("an <origin> is not finite")
    return np.asarray(element.origin)


def _link(link: Any, parent: int, joint: Any) -> Link:
    found = Link(link.name, parent, _origin(joint), joint.name if joint else "")
    if (inertial := link.inertial) is not None and inertial.mass:
        frame = _origin(inertial)
        inertia = None if inertial.inertia is None else frame[:3, :3] @ inertial.inertia @ frame[:3, :3].T
        if not 0 < inertial.mass < math.inf:
            raise InputError(f"the link {link.name} has a mass of {inertial.mass}")
        found = replace(found, mass=inertial.mass, centre_of_mass=tuple(frame[:3, 3]), inertia=inertia)
    if joint is None or joint.type == FIXED:
        return found
    if joint.type not in (REVOLUTE, "continuous", PRISMATIC) or not np.linalg.norm(joint.axis) > 0:
        raise InputError(
            f"the joint {joint.name} must be fixed, or revolute, continuous or prismatic on an axis"
        )
    if joint.type != "continuous" and joint.limit and (joint.limit.lower or 0) < (joint.limit.upper or 0):
        found = replace(found, limits=(joint.limit.lower or 0.0, joint.limit.upper or 0.0))
    return replace(
        found,
        kind=PRISMATIC if joint.type == PRISMATIC else REVOLUTE,
        axis=tuple((joint.axis / np.linalg.norm(joint.axis)).tolist()),
        mimic=joint.mimic and (joint.mimic.joint, joint.mimic.multiplier, joint.mimic.offset),
    )


def _mesh_path(name: str, folder: Path) -> Path:
    """A `package://` or `model://` path is sought in the URDF's folder and those above, with or without its
    package. A plain one is also sought up to two folders above, as PyBullet does.
    """
    path = Path(re.sub(r"^(package|model|file)://", "", name).replace("\\", "/"))
    packaged = name.startswith(("package://", "model://"))
    tails = [path, Path(*path.parts[1:])] if packaged else [path]
    roots = folder, *folder.parents[: None if packaged else 2]
    return next((root / tail for root in roots for tail in tails if (root / tail).is_file()), folder / path)


def _shape(element: Any, materials: dict[str, Any], folder: Path) -> Shape:
    geometry, file = element.geometry, None
    if geometry.mesh is not None:
        kind, size = "mesh", 1.0 if geometry.mesh.scale is None else geometry.mesh.scale
        file = _mesh_path(geometry.mesh.filename, folder)
    elif geometry.box is not None:
        kind, size = "box", geometry.box.size
    elif geometry.cylinder is not None:
        kind, size = "cylinder", (2 * geometry.cylinder.radius,) * 2 + (geometry.cylinder.length,)
    else:
        kind, size = "sphere", 2 * geometry.sphere.radius
    size = np.broadcast_to(np.asarray(size, float), 3)
    if size.any() and not (np.isfinite(size) & (size != 0 if file else size > 0)).all():
        raise InputError(f"a {kind} has the size {size.tolist()}")
    paint, material = getattr(element, "material", None), None
    if paint is not None and paint.color is None and paint.texture is None:
        paint = materials.get(paint.name)
    if paint is not None and paint.color is not None:
        material = Material(
            tuple(paint.color.rgba[:3].tolist()), glow=0.9 * (paint.name or "").endswith("_glow")
        )
    image = paint and paint.texture and paint.texture.filename
    texture = _mesh_path(image, folder) if image else None
    return Shape(kind, size, _origin(element), file, element.name or "", material, texture)
