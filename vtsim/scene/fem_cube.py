"""A uniform cuboid on PyBullet's own finite elements, for large deformation and as a cross-check."""

import math
import tempfile
from collections.abc import Sequence
from itertools import pairwise, permutations, product
from pathlib import Path

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from vtsim.errors import InputError
from vtsim.quiet import silenced
from vtsim.scene.bullet import GRAVITY, Client, pybullet
from vtsim.soft import SoftObject

LONGEST_STEP, SHORTEST_STEP = 1e-3, 1e-5  # s
MARGIN = 5e-4  # m, by which Bullet's contacts stand off its surface
_COURANT = 0.55  # the share of a cell that sound may cross in a step


def _lines(low: float, high: float, spacing: float, through: Sequence[float]) -> np.ndarray:
    stops = [low, *(place for place in through if low + spacing / 3 < place < high - spacing / 3), high]
    spans = [np.linspace(a, b, max(round((b - a) / spacing), 1) + 1)[:-1] for a, b in pairwise(stops)]
    return np.append(np.concatenate(spans), high)


def _tetrahedra(rest: np.ndarray) -> np.ndarray:
    """Six a cell, mirrored from one cell to the next so that no direction is favoured."""
    numbers, rows = np.arange(rest.size // 3).reshape(rest.shape[:3]), []
    for cell, order in product(np.ndindex(*np.subtract(numbers.shape, 1)), permutations(range(3))):
        path = np.vstack([np.zeros(3, int), np.eye(3, dtype=int)[list(order)].cumsum(axis=0)])
        rows.append(numbers[tuple((cell + (path ^ np.mod(cell, 2))).T)])
    tetrahedra = np.array(rows)
    corners = rest.reshape(-1, 3)[tetrahedra]
    inverted = np.linalg.det(corners[:, 1:] - corners[:, :1]) < 0
    tetrahedra[inverted] = tetrahedra[inverted][:, [0, 1, 3, 2]]
    return tetrahedra


def _vtk(points: np.ndarray, tetrahedra: np.ndarray) -> str:
    count = len(tetrahedra)
    lines = ["# vtk DataFile Version 2.0", "cuboid", "ASCII", "DATASET UNSTRUCTURED_GRID"]
    lines += [f"POINTS {len(points)} double", *(f"{x:.9f} {y:.9f} {z:.9f}" for x, y, z in points), ""]
    lines += [f"CELLS {count} {5 * count}", *(f"4 {a} {b} {c} {d}" for a, b, c, d in tetrahedra), ""]
    return "\n".join([*lines, f"CELL_TYPES {count}", *["10"] * count, ""])


class FemCube:
    """Makes `client` a world of a table and this cuboid, in which `substeps` steps make one `period`.

    Contact is at nodes, if the mesh's lines go `through` some places along each axis, and otherwise at faces.
    """

    def __init__(
        self,
        client: Client,
        soft: SoftObject,
        cells: int,
        period: float,
        mass: float | None = None,
        through: Sequence[Sequence[float]] = ((), (), ()),
    ) -> None:
        if soft.shape not in ("cube", "cuboid") or len(soft.filler) > 1 or soft.inclusions:
            raise InputError('soft_model="bullet-fem" takes only a cuboid of one filler, with no inclusions')
        self._client, size = client, np.array(soft.solid.size)
        self._axes = [
            _lines(low, low + side, size.max() / cells, places)
            for low, side, places in zip(size * (-0.5, -0.5, 0), size, through, strict=True)
        ]
        self._rest = np.stack(np.meshgrid(*self._axes, indexing="ij"), axis=-1)

        # Bullet has one material a body, so the cover's walls along a load are averaged in.
        walls = 4 * soft.cover_thickness / size.mean() if soft.cover else 0.0
        first, mu = (1 - walls) * np.array(soft.filler[0].lame) + walls * np.array(
            (soft.cover or soft.filler[0]).lame
        )
        mass = mass or soft.mass_and_centre[0]
        sound = math.sqrt((first + 2 * mu) * size.prod() / mass)
        step = min(_COURANT * min(np.diff(lines).min() for lines in self._axes) / sound, LONGEST_STEP)
        if step < SHORTEST_STEP:
            raise InputError(
                f'this object is too stiff for soft_model="bullet-fem": it needs a step of {step:.1e} s'
            )
        self.substeps = math.ceil(period / step)
        self.step = period / self.substeps

        client.resetSimulation(pybullet.RESET_USE_DEFORMABLE_WORLD)
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=self.step, sparseSdfVoxelSize=0.002, enableFileCaching=0
        )
        slab = client.createCollisionShape(pybullet.GEOM_BOX, halfExtents=(0.5, 0.5, 0.05))
        self.table = client.createMultiBody(0, slab, basePosition=(0, 0, -0.05 - MARGIN))
        client.changeDynamics(self.table, -1, lateralFriction=1.0)
        with tempfile.TemporaryDirectory() as folder, silenced():
            Path(folder, "cuboid.vtk").write_text(_vtk(self._rest.reshape(-1, 3), _tetrahedra(self._rest)))
            self.body = client.loadSoftBody(
                str(Path(folder, "cuboid.vtk")),
                mass=mass,
                useNeoHookean=1,
                # Its energy is Smith's stable Neo-Hookean, whose constants are not Lame's.
                NeoHookeanMu=4 / 3 * mu,
                NeoHookeanLambda=first + 5 / 6 * mu,
                NeoHookeanDamping=0.001,
                collisionMargin=MARGIN,
                frictionCoeff=1.0,  # Bullet multiplies the two bodies' values
                useSelfCollision=0,
                useFaceContact=not any(through),
            )

    def nodes(self) -> np.ndarray:
        """(x, y, z, 3), in the world."""
        nodes = np.array(self._client.getMeshData(self.body, -1, flags=pybullet.MESH_DATA_SIMULATION_MESH)[1])
        if not np.abs(nodes).max() < 10:
            raise FloatingPointError("PyBullet's finite elements diverged")
        return nodes.reshape(self._rest.shape)

    def carried(self, points: np.ndarray) -> np.ndarray:
        """Where (n, 3) points of the untouched cuboid are now."""
        return np.asarray(
            RegularGridInterpolator(self._axes, self.nodes(), bounds_error=False, fill_value=None)(points)
        )

    def pose(self) -> np.ndarray:
        """The rigid motion that fits it best."""
        now, rest = self.nodes().reshape(-1, 3), self._rest.reshape(-1, 3)
        left, _, right = np.linalg.svd((now - now.mean(axis=0)).T @ (rest - rest.mean(axis=0)))
        pose = np.eye(4)
        pose[:3, :3] = left @ right
        pose[:3, 3] = now.mean(axis=0) - pose[:3, :3] @ rest.mean(axis=0)
        return pose
