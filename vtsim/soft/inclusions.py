"""Hard pieces as a low-rank change to a plain body's solution, so that moving one needs no new factor.

Each piece is one more quadratic element, tied to the best fit of the body's motion over its volume.
"""

from itertools import product

import numpy as np
from scipy.linalg import eigh, solve_triangular

from vtsim.soft.elasticity import ElasticBody, element_stiffness, units
from vtsim.soft.objects import SoftObject

_POWERS = np.array([powers for powers in product(range(3), repeat=3) if sum(powers) <= 2])
_RIGID = 1e4  # times the filler's modulus: anything stiffer acts the same


def stiffening_modes(body: ElasticBody, soft: SoftObject) -> np.ndarray:
    """(unknowns, modes): with the inclusions, a whitened load w acts as w - modes @ modes.T @ w."""
    length, modulus = units(soft)
    ties = [np.zeros((3 * len(body.box.nodes), 0))]
    for inclusion in soft.inclusions:
        offsets, volumes = inclusion.samples
        half = np.array(inclusion.size) / 2
        terms = ((offsets / half)[:, None] ** _POWERS).prod(axis=2)
        lowered = (np.maximum(_POWERS - np.eye(3, dtype=int)[axis], 0) for axis in range(3))
        gradients = np.stack([((offsets / half)[:, None] ** one).prod(axis=2) for one in lowered], axis=2)
        gradients *= _POWERS * length / half

        excess = (
            inclusion.material.youngs_modulus - soft.filler_at(inclusion.centre[2]).youngs_modulus
        ) / modulus
        lame = np.multiply(inclusion.material.lame, min(excess, _RIGID) / inclusion.material.youngs_modulus)
        lame = np.tile(lame, (1, len(offsets), 1))
        stiffness = element_stiffness(gradients[None], lame, volumes[None] / length**3).reshape(30, 30)
        values, vectors = eigh(stiffness)
        roots = (vectors * np.sqrt(np.abs(values)))[:, 6:]  # all but the rigid motions

        fit = np.linalg.solve(terms.T @ (volumes[:, None] * terms), terms.T * volumes)
        to_nodes = body.box.sampling((offsets + inclusion.centre) / length).T @ fit.T
        ties.append((to_nodes @ roots.reshape(10, -1)).reshape(-1, 24))
    if not soft.inclusions:
        return ties[0].astype(np.float32)
    whitened = body.whiten(np.hstack(ties)).astype(float)
    factor = np.linalg.cholesky(np.eye(whitened.shape[1]) + whitened.T @ whitened)
    return (whitened @ solve_triangular(factor, np.eye(len(factor)), lower=True).T).astype(np.float32)
