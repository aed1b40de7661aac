"""A rigid ball against a soft object: elasticity, then the filler's densification, yield and relaxation."""

import math

import numpy as np
from scipy.special import ndtri

from vtsim.soft.compliance import Dent, SurfaceCompliance
from vtsim.soft.objects import SoftObject
from vtsim.soft.shapes import surface_near

MAX_STRAIN = 0.6  # of the object's thickness, where it has packed solid
HARDNESS = 3.0  # Tabor's mean pressure under a ball, over the yield stress
_CONTACT_RADII = np.linspace(0, 0.95, 40)[1:]  # over the ball's
_SHEAR_OVER_NORMAL = 0.8  # stiffness, after Mindlin
_WAVES, _WAVELENGTHS = 24, (0.0015, 0.005)  # of friction over the surface; m
_PATCHY = 1.2  # standard deviations, at which friction's highs and lows level off
_MAX_DENTS = 2048


def patchy_friction(spread: float) -> np.ndarray:
    """Even quantiles of friction over the surface, as multiples of its median."""
    return np.asarray(np.exp(spread * ndtri((np.arange(200) + 0.5) / 200).clip(-_PATCHY, _PATCHY)))


class BallContact:
    """The contact's history. Points and forces are in the object's frame, which stays where it is."""

    def __init__(self, soft: SoftObject, radius: float, rng: np.random.Generator) -> None:
        self.soft, self.radius = soft, radius
        self._compliance = SurfaceCompliance(soft, radius)
        directions = rng.normal(size=(_WAVES, 3))
        wavenumbers = math.tau / np.geomspace(*_WAVELENGTHS, _WAVES)
        self._waves = directions * (wavenumbers / np.linalg.norm(directions, axis=1))[:, None]
        self._phases = rng.uniform(0, math.tau, _WAVES)
        self._median_friction = soft.friction / patchy_friction(soft.friction_spread).mean()
        self._size = np.array(soft.solid.size)
        self._bounds = (self._size / 2 + radius).tolist()
        self.dents = np.zeros((0, 4))  # a point of the surface, and the depth that is kept there
        self.point = self.normal = np.zeros(3)
        self._last = np.array([0.0, 0.0, 1.0])
        self.depth = 0.0  # m past the untouched surface
        self._shear = np.zeros(3)
        self._faded = 0.0  # N

    def step(self, centre: np.ndarray, duration: float) -> np.ndarray:
        """The force on the ball, once it has moved to `centre`."""
        moved, self._last = centre - self._last, centre
        x, y, z = centre.tolist()
        self.depth = 0.0
        if abs(x) < self._bounds[0] and abs(y) < self._bounds[1] and z < self._size[2] + self.radius:
            distance, self.normal, curvature = surface_near(self.soft.solid, centre)
            self.point, self.depth = centre - distance * self.normal, max(self.radius - float(distance), 0.0)
        filler = self.soft.filler_at(self.point[2])
        sudden, stiffness = 0.0, 0.0
        if self.depth > 0:
            bend = float(curvature) / max(1 - float(curvature * distance), 0.2)  # from the centre's level
            sudden, stiffness = self._sudden_force(max(bend, -0.8 / self.radius))
        self._faded += (filler.relaxation * sudden - self._faded) * -math.expm1(
            -duration / filler.relaxation_time
        )
        pressing = sudden - self._faded
        if pressing <= 0:
            self._shear = np.zeros(3)
            return np.zeros(3)

        shear = self._shear - _SHEAR_OVER_NORMAL * stiffness * moved
        shear -= (shear @ self.normal) * self.normal
        field = np.cos(self._waves @ self.point + self._phases).sum() * math.sqrt(2 / _WAVES)
        limit = (
            pressing
            * self._median_friction
            * math.exp(self.soft.friction_spread * min(max(field, -_PATCHY), _PATCHY))
        )
        self._shear = shear * min(limit / (math.sqrt(shear @ shear) + 1e-12), 1)
        return np.asarray(pressing * self.normal + self._shear)

    def deformation(self, points: np.ndarray) -> np.ndarray:
        """How far (n, 3) points of the untouched surface have moved."""
        motion = -self.kept_depth(points)[:, None] * surface_near(self.soft.solid, points)[1]
        if (elastic := self.depth - float(self.kept_depth(self.point))) > 0:
            motion += elastic * Dent.of(self.soft, self.point[None], -self.normal[None], self.radius).motion(
                points
            )
        from_ball = points + motion - self._last
        apart = np.linalg.norm(from_ball, axis=1, keepdims=True)
        return np.asarray(motion + from_ball * np.maximum(self.radius / apart - 1, 0))

    def kept_depth(self, points: np.ndarray) -> np.ndarray:
        """Of the dents that yield has left, at (..., 3) on the untouched surface."""
        reach = np.square(points[..., None, :] - self.dents[:, :3]).sum(axis=-1) / (2 * self.radius)
        return np.asarray((self.dents[:, 3] - reach).max(axis=-1, initial=0.0))

    def _sudden_force(self, curvature: float) -> tuple[float, float]:
        """The force before any relaxation, and its slope against depth."""
        filler, ball = self.soft.filler_at(self.point[2]), self.radius
        near, far = self._compliance.at(self.point)
        # Hertz's pressure over the radius that makes the energy least. `gap` is the mean gap under it.
        radii, bend = ball * _CONTACT_RADII, (1 / ball + curvature) / 5
        gap = radii**2 * (bend + radii**2 / (35 * ball**3))
        linear = radii**3 * (4 * bend + 8 / 35 * radii**2 / ball**3) / near
        depths = gap + linear * np.maximum(near / radii + far, 0.25 * near / radii)
        # Deeper than that, the ball acts as a flat punch.
        punch = max(near / (1.2 * radii[-1]) + far, 0.2 * near / radii[-1])
        linear = np.concatenate([[0], linear, linear[-1] + ball * np.arange(1, 11) / punch])
        depths = np.concatenate([[0], depths, depths[-1] + ball * np.arange(1, 11)])
        areas = math.pi * np.concatenate([radii[:1], radii, [radii[-1]] * 10]) ** 2
        forces = linear * filler.stiffening(linear * near / (0.6 * areas)) / (1 - filler.relaxation)

        elastic = self.depth - (float(self.kept_depth(self.point)) if len(self.dents) else 0.0)
        if elastic <= 0:
            return 0.0, 0.0
        force, sunk = float(np.interp(elastic, depths, forces)), min(self.depth, ball)
        packed = min(self.depth / (MAX_STRAIN * float(np.abs(self.normal) @ self._size)), 0.99)
        if force > (limit := HARDNESS * filler.yield_stress * math.pi * sunk * (2 * ball - sunk)):
            force, elastic = limit, float(np.interp(limit, forces, depths))
            apart = np.square(self.dents[:, :3] - self.point).sum(axis=1) > (0.05 * ball) ** 2
            self.dents = np.vstack([self.dents[apart][-_MAX_DENTS:], (*self.point, self.depth - elastic)])
        return force / (1 - packed**6), 1.5 * force / elastic
