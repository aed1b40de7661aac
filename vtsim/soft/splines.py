"""Quadratic B-splines over a box: the finite elements of soft objects.

They are smooth, so stiffness has no ripple from node to node, and they need few unknowns.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

_GAUSS, _WEIGHTS = np.polynomial.legendre.leggauss(3)
_MIDDLES = np.array([-13 / 18, 0, 13 / 18])  # of the stretches that the three weights stand for
THINNEST_CELL = 5 / 18  # of an element


def _outer(*axes: np.ndarray, combine: np.ufunc = np.multiply) -> np.ndarray:
    """Each axis's (elements, points, nodes) as (elements, points, nodes) of the box."""
    x, y, z = axes
    product = combine(
        combine(
            x[:, None, None, :, None, None, :, None, None], y[None, :, None, None, :, None, None, :, None]
        ),
        z[None, None, :, None, None, :, None, None, :],
    )
    return np.asarray(product).reshape([x.shape[k] * y.shape[k] * z.shape[k] for k in range(3)])


class SplineBox:
    """About `count` cubed elements over a box on z = 0. Strain may jump at the heights in `kinks`."""

    def __init__(self, size: Sequence[float], count: int, kinks: Sequence[float] = ()) -> None:
        wanted = float(np.prod(size)) ** (1 / 3) / count
        self._breaks, self._knots = [], []
        for stops in ((-size[0] / 2, size[0] / 2), (-size[1] / 2, size[1] / 2), (0, *kinks, size[2])):
            spans = [np.linspace(a, b, max(round((b - a) / wanted), 1) + 1)[:-1] for a, b in pairwise(stops)]
            self._breaks.append(np.append(np.concatenate(spans), stops[-1]))
            self._knots.append(np.sort([*self._breaks[-1], *stops, stops[0], stops[-1]]))
        self.shape = tuple(len(knots) - 3 for knots in self._knots)
        self.element = wanted
        self.finest = min(np.diff(breaks).max() for breaks in self._breaks)
        places = [(knots[1:-2] + knots[2:-1]) / 2 for knots in self._knots]
        self.nodes = np.stack(np.meshgrid(*places, indexing="ij"), axis=-1).reshape(-1, 3)
        self._strides = (self.shape[1] * self.shape[2], self.shape[2], 1)

    def sampling(self, points: np.ndarray) -> sparse.csr_array:
        """(points, nodes): a field's values from its coefficients."""
        values, nodes = [], []
        for axis, knots in enumerate(self._knots):
            along = BSpline.design_matrix(np.clip(points[:, axis], knots[0], knots[-1]), knots, 2)
            shape = [len(points), 1, 1, 1]
            shape[axis + 1] = 3
            values.append(along.data.reshape(shape))
            nodes.append(along.indices.reshape(shape) * self._strides[axis])
        rows = np.arange(len(points) + 1) * 27
        entries = (values[0] * values[1] * values[2]).ravel(), (nodes[0] + nodes[1] + nodes[2]).ravel(), rows
        return sparse.csr_array(entries, (len(points), len(self.nodes)))

    def quadrature(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each element's 27 nodes; and at its 27 points their cells' middles, volumes and gradients."""
        values, slopes, nodes, middles, lengths = [], [], [], [], []
        for breaks, knots, stride in zip(self._breaks, self._knots, self._strides, strict=True):
            centre, half = (breaks[1:] + breaks[:-1])[:, None] / 2, np.diff(breaks)[:, None] / 2
            active = (np.searchsorted(knots, centre) - 3 + np.arange(3))[:, None]
            basis = BSpline(knots, np.eye(len(knots) - 3), 2)
            values.append(np.take_along_axis(basis(centre + half * _GAUSS), active, axis=2))
            slopes.append(np.take_along_axis(basis(centre + half * _GAUSS, 1), active, axis=2))
            nodes.append(active * stride)
            middles.append((centre + half * _MIDDLES)[..., None])
            lengths.append((half * _WEIGHTS)[..., None])
        gradients = [_outer(*(slopes[k] if k == axis else values[k] for k in range(3))) for axis in range(3)]
        places = [_outer(*(middles[k] ** (k == axis) for k in range(3))) for axis in range(3)]
        return (
            _outer(*nodes, combine=np.add)[:, 0],
            np.concatenate(places, axis=2),
            _outer(*lengths)[..., 0],
            np.stack(gradients, axis=3),
        )
