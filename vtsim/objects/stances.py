"""The ways to stand an object on the table and turn it, so that pads closing along x can hold it."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from vtsim.geometry.poses import transformed
from vtsim.geometry.resting import Rest, rests
from vtsim.geometry.surface import Surface
from vtsim.objects.silhouette import MAX_WIDTH, Silhouette, Site, nearest_site
from vtsim.state import Shared

CENTRED = 0.002  # m along the pads from the centre of mass, within which a site is at it
BLUNT = 0.005  # m of bearing, from which the pads hold a side and not an edge
_STEADY = math.radians(5)  # the least tipping angle of a rest that is used while others can be
_RESTS, _TURNS, _FLATS = 8, 24, 4  # rests; even turns in half a circle; flat sides that get a turn each
_TIPPY, _LEEWAY = 0.02, 0.005  # m of lever: as bad as a rest that is not steady, and as good as the best
_HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])


class Stance(NamedTuple):
    """The object at rest on z = 0, about the z axis. Points are in that frame, the table's."""

    table_from_model: np.ndarray  # (4, 4)
    centre: np.ndarray  # (3,), of mass
    top: float
    sites: np.ndarray  # (n, 5), as a `Silhouette`'s
    bearing: float = math.inf  # m, at the site nearest to the centre
    steady: bool = True  # whether it would stand a nudge

    @property
    def levers(self) -> np.ndarray:
        """Metres along the pads from the centre of mass to each site."""
        return np.asarray(self.sites[:, 1] - self.centre[1])

    @property
    def shortest_lever(self) -> float:
        return float(np.abs(self.levers).min())

    def site_near(self, y: float, z: float, squarest: bool = False) -> Site:
        return nearest_site(self.sites, y, z, squarest)

    def where(self, kept: np.ndarray) -> "Stance":
        return self._replace(sites=self.sites[kept])

    def reversed(self) -> "Stance":
        """Turned by half a circle, so that the pads swap sides."""
        return self._replace(
            table_from_model=_HALF_TURN @ self.table_from_model,
            centre=self.centre * (-1, -1, 1),
            sites=self.sites * (-1, -1, 1, 1, 1),
        )


class Stances(Shared):
    """Finds them as they are asked for. `hull` and `centre`, of mass, are in the surface's frame."""

    def __init__(self, surface: Surface, hull: np.ndarray, centre: np.ndarray, up: int = 2) -> None:
        self._surface, self._hull, self._centre = surface, hull, centre
        self._axes = -np.eye(3)[[up, (up + 1) % 3, (up + 2) % 3]]
        self._found: dict[tuple[int, float], Stance] = {}
        self._uprights: dict[int, tuple[np.ndarray, list[float]]] = {}

    @cached_property
    def _rests(self) -> list[Rest]:
        """As the file has it, if it rests so; then on its other axes, and on the lowest of its faces."""
        found = rests(self._hull, self._centre, np.vstack([self._axes, -self._axes]))
        return sorted(islice(found, 2 * _RESTS), key=lambda rest: rest.tipping_angle < _STEADY)[:_RESTS]

    def _upright(self, rest: int) -> tuple[np.ndarray, list[float]]:
        """The rotation that stands it, and its turns (rad) about the vertical, the narrowest first."""
        if rest not in self._uprights:
            upright = Rotation.align_vectors([(0, 0, -1)], [self._rests[rest].down])[0].as_matrix()
            outline = ConvexHull(self._hull @ upright[:2].T, qhull_options="QJ")
            corners = (self._hull @ upright[:2].T)[outline.vertices]
            sides = np.roll(corners, -1, axis=0) - corners
            squaring = np.arctan2(sides[:, 0], sides[:, 1])  # the turn that lays each side along y
            widths = np.ptp(corners @ (np.cos(squaring), -np.sin(squaring)), axis=0)
            longest = np.argsort(-np.hypot(*sides.T).round(6), kind="stable")[:_FLATS]
            steps = np.argsort(np.arange(_TURNS) % (_TURNS // 2), kind="stable")  # square ones first
            turns: list[float] = []
            for turn in [*squaring[widths.argmin()] + steps * math.pi / _TURNS, *squaring[longest]]:
                if all(abs(math.sin(turn - other)) > 0.03 for other in turns):
                    turns.append(float(turn))
            self._uprights[rest] = upright, turns
        return self._uprights[rest]

    def _stance(self, rest: int, turn: float, widest: float) -> Stance:
        if (rest, turn) not in self._found:
            pose = np.eye(4)
            pose[:3, :3] = Rotation.from_rotvec((0, 0, turn)).as_matrix() @ self._upright(rest)[0]
            points = self._hull @ pose[:3, :3].T
            pose[:2, 3] = -(points.min(axis=0) + points.max(axis=0))[:2] / 2
            pose[2, 3] = -(self._surface.corners.reshape(-1, 3) @ pose[2, :3]).min()
            silhouette, centre = Silhouette(self._surface, pose), transformed(pose, self._centre)
            sites = silhouette.sites
            bearing = silhouette.bearing(nearest_site(sites, centre[1], centre[2])) if len(sites) else 0.0
            steady = self._rests[rest].tipping_angle >= _STEADY
            self._found[rest, turn] = Stance(pose, centre, silhouette.top, sites, bearing, steady)
        stance = self._found[rest, turn]
        return stance.where(stance.sites[:, 3] <= widest)

    def _usable(self, rest: int, widest: float, rng: np.random.Generator | None = None) -> Iterator[Stance]:
        turns = self._upright(rest)[1]
        for turn in turns if rng is None else rng.permutation(turns).tolist():
            if len((stance := self._stance(rest, turn, widest)).sites):
                yield stance

    def in_order(self, widest: float = MAX_WIDTH) -> Iterator[Stance]:
        """Every stance with a site that is at most `widest`."""
        for rest in range(len(self._rests)):
            yield from self._usable(rest, widest)

    def best(self, widest: float = MAX_WIDTH) -> Stance | None:
        """The first steady stance that is held by its sides at its centre of mass, or the nearest to that."""
        misses = []
        for stance in self.in_order(widest):
            fault = 2 * max(BLUNT - stance.bearing, 0) + _TIPPY * (not stance.steady)
            if stance.shortest_lever < CENTRED and not fault:
                return stance
            misses.append((stance.shortest_lever + fault, stance))
        return min(misses, key=lambda miss: miss[0])[1] if misses else None

    def drawn(self, rng: np.random.Generator, lever: float, widest: float = MAX_WIDTH) -> Stance | None:
        """A random stance with a site within `lever` (m) of the centre of mass; or about as good as any."""
        stance = self._first(rng, lever, BLUNT, True, widest)
        if stance is None and (best := self.best(widest)) is not None:
            lever = max(lever, best.shortest_lever + _LEEWAY)
            stance = self._first(rng, lever, min(BLUNT, best.bearing), best.steady, widest)
        return stance.reversed() if stance and rng.random() < 0.5 else stance

    def _first(
        self, rng: np.random.Generator, lever: float, bearing: float, steady: bool, widest: float
    ) -> Stance | None:
        """Of the stances in random order, a rest at a time. Half of the time the first rest leads."""
        count = sum(rest.tipping_angle >= _STEADY * steady for rest in self._rests)
        order = rng.permutation(count).tolist()
        for rest in sorted(order, key=bool) if rng.random() < 0.5 else order:
            for stance in self._usable(rest, widest, rng):
                if stance.shortest_lever <= lever and stance.bearing >= bearing:
                    return stance
        return None
