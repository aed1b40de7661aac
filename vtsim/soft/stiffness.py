"""How stiff a soft object is to a ball, to two pads and to two platens."""

import numpy as np

from vtsim.errors import InputError, check_count
from vtsim.soft.compliance import PAD_RADIUS, Dent
from vtsim.soft.elasticity import Family, held_body, units
from vtsim.soft.inclusions import stiffening_modes
from vtsim.soft.materials import Material
from vtsim.soft.objects import SoftObject
from vtsim.soft.press import BallContact
from vtsim.soft.shapes import onto_surface


def ball_stiffness(
    soft: SoftObject, radius: float = 0.01, travel: float = 0.005, speed: float = 0.02
) -> float:
    """N/m: the force at the end of a press on the middle of its top, over the travel."""
    contact, top = BallContact(soft, radius, np.random.default_rng(0)), soft.solid.size[2] + radius
    forces = [
        contact.step(np.array([0, 0, top - depth]), travel / speed / 20)
        for depth in np.linspace(0, travel, 21)
    ]
    return float(forces[-1][2] / travel)


def between_pads(probe_stiffness: float, like: SoftObject | None = None) -> float:
    """The stiffness between two flat pads, in the same unit, of an object that the default probe read.

    The object is `like` this one but for its modulus: by default, an elastic 60 mm cube.
    """
    like = like or SoftObject(filler=Material(1e5, 0.4), cover=None)
    return probe_stiffness * pad_stiffness(like) / ball_stiffness(like)


def pad_stiffness(soft: SoftObject, pad_radius: float = PAD_RADIUS) -> float:
    """N/m of closure between two flat, rigid pads on the middles of its sides along x, once relaxed."""
    width, _, height = soft.solid.size
    inward = np.array([(1.0, 0, 0), (-1.0, 0, 0)])
    dent = Dent.of(soft, onto_surface(soft.solid, (0, 0, height / 2) - width * inward)[0], inward, pad_radius)
    return 1 / (2 * (dent.near / (1.2 * pad_radius) + dent.far))  # a flat punch is 1.2 times as stiff


def platen_stiffness(soft: SoftObject, axis: int = 2) -> float:
    """N/m of a cuboid between frictionless platens across `axis`, once it has relaxed."""
    check_count("axis", axis, 0, 2)
    if soft.shape not in ("cube", "cuboid"):
        raise InputError("only a cuboid has flat faces for platens")
    body = held_body(Family.of(soft))
    assert body.rigid is not None
    nodes = np.arange(len(body.box.nodes)).reshape(body.box.shape)
    faces = [3 * nodes.take(end, axis).ravel() + axis for end in (0, -1)]
    held, motion = np.concatenate(faces), np.repeat([0.5, -0.5], len(faces[0]))
    loads = np.zeros((body.rigid.shape[0], len(held)))
    loads[held, np.arange(len(held))] = 1
    whitened = body.whiten(loads).astype(float)
    stiffened = stiffening_modes(body, soft).T @ whitened
    rigid = body.rigid[held]
    rigid = rigid[:, np.abs(rigid).max(axis=0) > 0]
    system = np.block([[whitened.T @ whitened - stiffened.T @ stiffened, rigid], [rigid.T, np.zeros((3, 3))]])
    forces = np.linalg.solve(system, np.append(motion, np.zeros(3)))[:-3]
    return float(forces @ motion * np.prod(units(soft)))
