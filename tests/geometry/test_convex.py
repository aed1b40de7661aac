"""Convex pieces and poses, against closed forms."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from vtsim.geometry.convex import clipped, convex_pieces, mass_properties
from vtsim.geometry.poses import pose_matrix, rotation_between, turned


def inside(pieces, points):
    return np.any([Delaunay(piece, qhull_options="QJ").find_simplex(points) >= 0 for piece in pieces], axis=0)


@pytest.mark.parametrize("seed", range(6))
def test_a_turned_ring_keeps_its_hole_and_its_solid(seed):
    rng = np.random.default_rng(seed)
    hole, radius, height = rng.uniform(0.005, 0.012), rng.uniform(0.02, 0.03), rng.uniform(0.002, 0.03)
    rotation = Rotation.random(rng=rng).as_matrix()
    corners = trimesh.creation.annulus(hole, radius, height, sections=48).triangles @ rotation.T
    pieces = convex_pieces(corners[:, :: 1 if seed % 2 else -1])
    points = rng.uniform(-1, 1, (3000, 3)) * (radius, radius, 0.45 * height)
    reach, found = np.hypot(points[:, 0], points[:, 1]), inside(pieces, points @ rotation.T)
    assert not found[(reach < hole - 0.001) | (reach > radius)].any()
    assert found[(reach > hole) & (reach < 0.99 * radius)].mean() > 0.97


@pytest.mark.parametrize("seed", range(4))
def test_a_box_cut_anywhere_keeps_its_mass_properties(seed):
    rng = np.random.default_rng(seed)
    sides, centre, normal = rng.uniform(0.01, 0.1, 3), rng.normal(size=3), rng.normal(size=3)
    box = trimesh.creation.box(sides).vertices + centre
    volume, centroid, inertia = mass_properties(
        [clipped(box, side * normal, side * normal @ centre) for side in (1, -1)]
    )
    assert (volume, *centroid) == pytest.approx((sides.prod(), *centre), rel=1e-4)
    assert inertia == pytest.approx(np.diag((sides @ sides - sides**2) / 12), abs=1e-7)


def test_quaternions_agree_with_scipys():
    rng = np.random.default_rng(0)
    for start, turn in zip(Rotation.random(20, rng=rng), Rotation.random(20, rng=rng), strict=True):
        end = turned(start.as_quat().tolist(), turn.as_rotvec())
        assert pose_matrix((0, 0, 0), end)[:3, :3] == pytest.approx((turn * start).as_matrix())
        assert rotation_between(start.as_quat().tolist(), end) == pytest.approx(turn.as_rotvec())
