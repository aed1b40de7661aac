"""The fit: colours by ridge regression, inside a search over the gel's and the lights' few constants."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from scipy.linalg import solve

from vtsim.compute import start
from vtsim.tactile import dent, shadows
from vtsim.tactile.basis import (
    POSITION_WAVES,
    SLOPE_POWERS,
    bounded_slope,
    position_terms,
    slope_terms,
    waves,
)
from vtsim.tactile.calibration.detect import find_markers, marker_mask, without_markers
from vtsim.tactile.calibration.presses import Presses
from vtsim.tactile.gel import Gel
from vtsim.tactile.layer import GelLayer, cell_centres, grid_shape
from vtsim.tactile.optics import Optics
from vtsim.tactile.profile import Profile

LIGHTS = 6
BACKGROUND_WAVES = 48  # along the long side: smooth, with no trace of single pixels
_WORKING_SIDE = 320  # pixels; larger frames are scaled down for the fit
_SEARCH_PRESSES, _FINAL_PRESSES = 24, 96
_RIDGE = 6e-6  # a sample
# Each constant's start, first step and bounds.
_SEARCH = {
    "depth_scale": (1.3, 0.2, 0.4, 2.5),
    "depth_power": (0.5, 0.4, 0.0, 1.5),
    "thickness": (0.003, 0.001, 0.0015, 0.006),
    "spread": (6e-5, 2e-5, 3e-5, 3e-4),
    "knee": (0.7, 0.25, 0.2, 2.0),
    "curvature": (10.0, 8.0, 0.0, 40.0),
}


@dataclass(frozen=True, eq=False)
class Calibration:
    """A profile, and the constants that turn a contact circle into the ball's unrecorded depth."""

    profile: Profile
    ball_radius: float  # m
    typical_cap: float  # m, the mean height of the spherical caps that the circles cut off
    depth_scale: float  # the ball's depth over that height; the gel sinks around it, so above 1
    depth_power: float  # how far depth follows one press's radius, which is noisy near the ball's own

    def depth_maps(self, circles: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """(N, *shape), in metres, from `Presses.metric_circles`."""
        x, y = cell_centres(self.profile.size, shape)
        caps = _cap_heights(circles, self.ball_radius)
        depths = self.depth_scale * self.typical_cap * (caps / self.typical_cap) ** self.depth_power
        maps = np.empty((len(circles), *shape), np.float32)
        for index, (column, row, _) in enumerate(circles):
            across, down = (np.square(v, dtype=np.float32) for v in (x[:1] - column, y[:, :1] - row))
            inside = np.float32(self.ball_radius**2) - across - down
            ball = np.sqrt(np.maximum(inside, 0)) + np.float32(depths[index] - self.ball_radius)
            maps[index] = np.where(inside > 0, ball, 0)
        return maps


def _cap_heights(circles: np.ndarray, ball_radius: float) -> np.ndarray:
    return ball_radius - np.sqrt(ball_radius**2 - np.minimum(circles[:, 2], 0.99 * ball_radius) ** 2)


class _Samples:
    """Pixels drawn from scaled-down presses, half of them near the ball."""

    def __init__(self, presses: Presses, most: int, pixels: int, has_markers: bool) -> None:
        chosen = np.unique(np.linspace(0, len(presses.frames) - 1, most).round().astype(int))
        self.size = presses.size
        self.shape = grid_shape(self.size, min(_WORKING_SIDE, max(presses.shape)))
        self.circles = presses.metric_circles[chosen]
        frames = [_scaled(presses.frames[index], self.shape) for index in chosen]
        self.frames = np.array([without_markers(f) if has_markers else f for f in frames], np.float32)
        x, y = cell_centres(self.size, self.shape)
        self.distance = np.array(
            [np.hypot(x - cx, y - cy) / radius for cx, cy, radius in self.circles], np.float32
        )

        rng = np.random.default_rng(0)
        picks = []
        for frame, distance in zip(frames, self.distance, strict=True):
            odds = np.minimum(1.5 / (distance.astype(float) + 1e-6), 1) ** 3
            if has_markers:
                odds[marker_mask(frame)] *= 1e-3
            picks.append(rng.choice(odds.size, pixels // len(chosen), p=odds.ravel() / odds.sum()))
        self.picks = np.array(picks)
        self.x, self.y = x.ravel()[self.picks] / self.size[1], y.ravel()[self.picks] / self.size[0]
        # Shrinking the higher waves makes the ridge prefer light that changes slowly across the sensor, and
        # hardly at all along an axis that the presses don't cover.
        coverage = np.minimum(self.circles[:, :2].std(axis=0) / self.size[::-1] / 0.15, 1) ** 3
        prior = (1.0 + np.sum(POSITION_WAVES, axis=1)) ** -1.5 * np.prod(
            coverage ** np.sign(POSITION_WAVES), axis=1
        )
        self.prior = prior.astype(np.float32)
        self.position = position_terms(self.x, self.y) * self.prior

    def at(self, maps: np.ndarray) -> np.ndarray:
        """(N, H, W, ...) to (N, picks, ...)."""
        return maps.reshape(len(maps), -1, *maps.shape[3:])[np.arange(len(maps))[:, None], self.picks]

    def by_position(self, terms: np.ndarray) -> np.ndarray:
        """(N, picks, K) to regressors (N * picks, K * position terms)."""
        return (terms[..., None] * self.position[..., None, :]).reshape(self.picks.size, -1)


class _Model:
    """The regressors of one calibration's geometry."""

    def __init__(self, samples: _Samples, calibration: Calibration) -> None:
        self.samples, self.calibration = samples, calibration
        profile = calibration.profile
        pixel = samples.size[1] / samples.shape[1]
        depth = calibration.depth_maps(samples.circles, samples.shape)
        layer = GelLayer(profile.gel, samples.size, dent.RESOLUTION, len(depth))
        self.dent, self.spans = dent.shape_dent(depth, dent.settle(depth, layer), profile.spread / pixel)
        down, across = (samples.at(slope) for slope in np.gradient(self.dent, pixel, axis=(1, 2)))
        self.direct = samples.by_position(slope_terms(*bounded_slope(across, down, profile.knee)))

    def shadow_terms(self, lights: np.ndarray) -> np.ndarray:
        samples = self.samples
        rows, columns = grid_shape(samples.size, shadows.RESOLUTION)
        dome = self.calibration.profile.gel.dome_radius
        cast = shadows.cast_shadows(
            self.dent, lights.astype(np.float32), (rows, columns), samples.size[1] / columns, dome
        )
        x, y = np.array([(samples.x + 0.5) * columns - 0.5, (samples.y + 0.5) * rows - 0.5], np.float32)
        blocked = [
            [
                cv2.remap(one, x[k, None], y[k, None], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
                for one in maps
            ]
            for k, maps in enumerate(cast)
        ]
        return samples.by_position(np.array(blocked).mT)

    def regress(
        self, change: np.ndarray, lights: np.ndarray | None = None, reweightings: int = 0
    ) -> tuple[float, Profile]:
        """The mean absolute error, and the profile with its colours fitted to `change` (samples, 3)."""
        profile = self.calibration.profile
        terms = np.hstack([self.direct, self.shadow_terms(profile.lights if lights is None else lights)])
        colours = _ridge(terms, change)
        for _ in range(reweightings):  # towards least absolute error, which ignores the ball's holder
            weights = (
                np.minimum(3 / (np.abs(terms @ colours - change).mean(axis=1, keepdims=True) + 1e-3), 1)
                ** 0.5
            )
            colours = _ridge(terms * weights, change * weights)
        error = float(np.abs(terms @ colours - change).mean())
        table = colours.reshape(-1, len(POSITION_WAVES), 3).swapaxes(0, 1) * self.samples.prior[:, None, None]
        shading, shadow_colours = np.split(table, [len(SLOPE_POWERS)], axis=1)
        return error, replace(profile, shading=shading, shadow_colours=shadow_colours)


def _ridge(terms: np.ndarray, target: np.ndarray) -> np.ndarray:
    gram = (terms.T @ terms).astype(float) + _RIDGE * len(terms) * np.eye(terms.shape[1])
    return np.asarray(solve(gram, terms.T @ target, assume_a="sym"), np.float32)


def _scaled(frame: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.asarray(cv2.resize(frame, shape[::-1], interpolation=cv2.INTER_AREA))


def _choose_lights(model: _Model, change: np.ndarray) -> np.ndarray:
    """Greedily, from a fan of candidates, the lights whose shadows explain most of what shading can't."""
    fan = np.array(
        [(turn * np.pi / 8, steepness, 0.5, 3e-4) for turn in range(16) for steepness in (0.15, 0.35, 0.8)]
    )
    # Three position terms a candidate are enough to rank them.
    cast = [model.shadow_terms(some) for some in np.split(fan, 8)]
    cast = [
        terms.reshape(len(terms), -1, len(POSITION_WAVES))[..., :3].reshape(len(terms), -1) for terms in cast
    ]
    terms = np.hstack([model.direct, *cast])
    gram = (terms.T @ terms).astype(float) + _RIDGE * len(terms) * np.eye(terms.shape[1])
    moments = terms.T @ change

    def explained(lights: list[int]) -> float:
        base = model.direct.shape[1]
        used = np.concatenate([np.arange(base), *(base + 3 * light + np.arange(3) for light in lights)])
        return float(np.sum(moments[used] * np.linalg.solve(gram[np.ix_(used, used)], moments[used])))

    chosen: list[int] = []
    for _ in range(LIGHTS):
        chosen.append(max(set(range(len(fan))) - set(chosen), key=lambda light: explained([*chosen, light])))
    return fan[chosen]


def _with_constants(calibration: Calibration, constants: dict[str, float]) -> Calibration:
    dome_radius = 1 / constants["curvature"] if constants["curvature"] else math.inf
    gel = replace(calibration.profile.gel, thickness=constants["thickness"], dome_radius=dome_radius)
    profile = replace(calibration.profile, gel=gel, spread=constants["spread"], knee=constants["knee"])
    scale, power = constants["depth_scale"], constants["depth_power"]
    return replace(calibration, profile=profile, depth_scale=scale, depth_power=power)


def _fit_background(
    samples: _Samples, predicted: np.ndarray | float, untouched: np.ndarray | None
) -> np.ndarray:
    """Cosine coefficients of what the presses show once `predicted` is taken away, away from each ball."""
    weights = np.clip((samples.distance - 1) / 2.5, 0.03, 1)[..., None] ** 3
    total, weight = ((samples.frames - predicted) * weights).sum(axis=0), weights.sum(axis=0)
    if untouched is not None:  # it fills in where every press is, brought to the presses' own level
        clear = weight[..., 0] >= np.median(weight)
        total += 0.1 * (untouched + np.median((total / weight - untouched)[clear], axis=0))
        weight += 0.1
    return smooth_background(total / weight, BACKGROUND_WAVES)


def smooth_background(image: np.ndarray, long_side: int) -> np.ndarray:
    """`Profile.background` for an (H, W, 3) image, with `long_side` waves."""
    x, y = cell_centres((1.0, 1.0), image.shape[:2])
    rows, columns = grid_shape(image.shape[:2], min(long_side, max(image.shape)))
    down, across = np.linalg.pinv(waves(y[:, 0], rows)), np.linalg.pinv(waves(x[0], columns))
    return down @ np.moveaxis(image, -1, 0) @ across.T


def _noise(presses: Presses) -> float:
    """From pixel-to-pixel differences between frames, robustly: contact covers the lesser part."""
    # Every fourth pixel, since a camera's processing ties neighbours together.
    change = np.diff(np.diff(presses.frames[:4, :, ::4].astype(np.float32), axis=0), axis=2)
    return float(np.sqrt(np.mean(change[np.abs(change) <= np.percentile(np.abs(change), 98)] ** 2)) / 2)


def calibrate(presses: Presses, start_from: Calibration | None = None) -> Calibration:
    """Fit a profile to `presses`. With `start_from`, keep its gel and lights and fit only the colours."""
    start()
    rest = np.median(presses.frames[:: len(presses.frames) // 12 + 1], axis=0).astype(np.uint8)
    markers = find_markers(rest if presses.untouched is None else presses.untouched)
    markers[:, :2] -= (np.array(presses.shape[::-1]) - 1) / 2
    markers[:, :3] *= presses.pixel_size
    final = _Samples(presses, _FINAL_PRESSES, 90_000, len(markers) > 0)
    untouched = None if presses.untouched is None else _scaled(presses.untouched, final.shape)
    if untouched is not None and len(markers):
        untouched = without_markers(untouched)

    def change_in(samples: _Samples, profile: Profile) -> np.ndarray:
        background = Optics(profile, samples.size, samples.shape).background
        return samples.at(samples.frames - background).reshape(-1, 3)

    def refit_background(calibration: Calibration) -> Calibration:
        model = _Model(final, calibration)
        profile = model.regress(change_in(final, calibration.profile))[1]
        optics = Optics(profile, final.size, final.shape)
        predicted = optics.shade(model.dent, model.spans).astype(np.float32) - optics.background
        return replace(
            calibration, profile=replace(profile, background=_fit_background(final, predicted, untouched))
        )

    calibration = start_from
    if calibration is None:
        profile = Profile(
            size=presses.size,
            image_size=presses.shape,
            gel=Gel(),
            spread=1e-4,
            knee=1.0,
            noise=_noise(presses),
            background=_fit_background(final, 0.0, untouched),
            shading=np.zeros((len(POSITION_WAVES), len(SLOPE_POWERS), 3)),
            lights=np.array([(turn * 2 * np.pi / LIGHTS, 0.3, 0.5, 3e-4) for turn in range(LIGHTS)]),
            shadow_colours=np.zeros((len(POSITION_WAVES), LIGHTS, 3)),
            markers=markers,
        )
        typical_cap = float(_cap_heights(presses.metric_circles, presses.ball_radius).mean())
        constants = {name: value for name, (value, *_) in _SEARCH.items()}
        calibration = _with_constants(Calibration(profile, presses.ball_radius, typical_cap, 1, 1), constants)
        samples = _Samples(presses, _SEARCH_PRESSES, 24_000, len(markers) > 0)
        for shrink in (1.0, 0.5):
            calibration = refit_background(calibration)
            change = change_in(samples, calibration.profile)
            lights = _choose_lights(_Model(samples, calibration), change)
            calibration = replace(calibration, profile=replace(calibration.profile, lights=lights))
            constants = _search(samples, change, calibration, constants, shrink)
            calibration = _with_constants(calibration, constants)
        lights = _aim_lights(_Model(samples, calibration), change)
        calibration = replace(calibration, profile=replace(calibration.profile, lights=lights))
    calibration = refit_background(refit_background(calibration))
    profile = _Model(final, calibration).regress(change_in(final, calibration.profile), reweightings=2)[1]
    return replace(calibration, profile=profile)


def _search(
    samples: _Samples,
    change: np.ndarray,
    calibration: Calibration,
    constants: dict[str, float],
    shrink: float,
) -> dict[str, float]:
    def error(trial: dict[str, float]) -> float:
        # Blur also hides the circles' errors, and would cost fine texture, so it has to earn its place.
        blur_charge = 1 + 1200 * trial["spread"]
        return _Model(samples, _with_constants(calibration, trial)).regress(change)[0] * blur_charge

    return _walk(
        error, constants, {name: (shrink * step, low, high) for name, (_, step, low, high) in _SEARCH.items()}
    )


def _aim_lights(model: _Model, change: np.ndarray) -> np.ndarray:
    """Refine each light's direction, steepness and penumbra."""
    lights = model.calibration.profile.lights
    steps = {
        shadows.AZIMUTH: (0.1, -7.0, 7.0),
        shadows.STEEPNESS: (0.05, 0.05, 2.0),
        shadows.PENUMBRA: (1e-4, 1e-4, 1e-3),
    }

    def as_lights(values: dict[tuple[int, ...], float]) -> np.ndarray:
        return np.reshape(list(values.values()), lights.shape)

    moves = {(light, column): move for light in range(len(lights)) for column, move in steps.items()}
    values = {index: float(value) for index, value in np.ndenumerate(lights)}
    return as_lights(_walk(lambda trial: model.regress(change, as_lights(trial))[0], values, moves))


def _walk(
    error: Callable[[dict[Any, float]], float],
    values: dict[Any, float],
    moves: dict[Any, tuple[float, float, float]],
) -> dict[Any, float]:
    """Move each value in turn by its (step, low, high) while the error falls."""
    best = error(values)
    for key, (step, low, high) in moves.items():
        before = values[key]
        for direction in (1, -1):
            for _ in range(3):
                trial = values | {key: min(max(values[key] + direction * step, low), high)}
                if trial == values or (found := error(trial)) >= best:
                    break
                best, values = found, trial
            if values[key] != before:
                break
    return values
