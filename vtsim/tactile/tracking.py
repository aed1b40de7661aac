"""Following a gel's markers through real frames."""

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from vtsim.errors import InputError
from vtsim.tactile.calibration.detect import darkness, find_markers

_NEIGHBOURS = 8
_REACH, _STRAY = 0.45, 0.25  # of the pitch: from a guess to its dot, and from a step to its neighbours'
_LEAST_SEEN = 0.4  # of the markers


class MarkerTracker:
    """Markers keep their identities while each moves under half a pitch between frames.

    `frame` is (H, W, 3) uint8 of the resting gel. A hidden marker moves with its neighbours, to the edge.
    """

    def __init__(self, frame: np.ndarray) -> None:
        found = find_markers(frame)
        if not len(found):
            raise InputError("the tactile image shows no markers to track")
        self._shape, self._dark = frame.shape, 0.4 * float(np.median(found[:, 3]))
        self._area = np.pi * float(np.median(found[:, 2])) ** 2
        self.rest = self._dots(frame)  # (M, 2): columns and rows
        apart = cdist(self.rest, self.rest)
        self._near = apart.argsort(axis=1)[:, 1 : _NEIGHBOURS + 1]
        self.pitch = float(np.median(np.sort(apart, axis=1)[:, 1]))  # pixels
        self.places, self.seen = self.rest.copy(), np.ones(len(self.rest), bool)

    def track(self, frame: np.ndarray) -> np.ndarray:
        """(M, 2): pixels from `rest`."""
        if frame.shape != self._shape:
            raise InputError(f"the frame's shape is {frame.shape}, and the first one's was {self._shape}")
        dots, steps = self._dots(frame), np.zeros_like(self.places)
        for attempt in range(2):  # the first tells how each part of the gel moved, and so where to look
            matched, seen = self._matched(self.places + steps, dots)
            if seen.mean() < _LEAST_SEEN:
                raise InputError(
                    f"only {seen.sum()} of the {len(seen)} markers can be found in the tactile image"
                )
            own = matched - self.places
            sure = seen & self.seen if (seen & self.seen).any() else seen
            steps = np.median(np.where(sure[:, None], own, np.median(own[sure], axis=0))[self._near], axis=1)
            if attempt:
                seen &= np.linalg.norm(own - steps, axis=1) < np.where(self.seen, _STRAY, _REACH) * self.pitch
        self.places, self.seen = np.where(seen[:, None], matched, self.places + steps), seen
        return np.asarray(self.places.clip(-0.5, np.array(self._shape[1::-1]) - 0.5) - self.rest)

    def weights(self, positions: np.ndarray, pixel_size: float) -> np.ndarray:
        """(N, M), which takes the shifts to `positions` (N, 2; m from the image's centre)."""
        wanted = positions / pixel_size + (np.array(self._shape[1::-1]) - 1) / 2
        inside = wanted.clip(self.rest.min(axis=0), self.rest.max(axis=0))
        return np.asarray(RBFInterpolator(self.rest, np.eye(len(self.rest)))(inside))

    def _matched(self, guesses: np.ndarray, dots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each guess's nearest dot, and whether that is near and has no nearer guess."""
        if not len(dots):
            return guesses, np.zeros(len(guesses), bool)
        apart, each = cdist(guesses, dots), np.arange(len(guesses))
        nearest = apart.argmin(axis=1)
        return dots[nearest], (apart.argmin(axis=0)[nearest] == each) & (
            apart[each, nearest] < _REACH * self.pitch
        )

    def _dots(self, frame: np.ndarray) -> np.ndarray:
        dark = darkness(frame) - self._dark
        count, labels, boxes, _ = cv2.connectedComponentsWithStats((dark > 0).view(np.uint8))
        rows, columns = np.nonzero(labels)
        owners, weights = labels[rows, columns], dark[rows, columns]
        total, x, y = (np.bincount(owners, weights * factor, count)[1:] for factor in (1, columns, rows))
        areas = boxes[1:, cv2.CC_STAT_AREA] / self._area
        return np.asarray((np.column_stack([x, y]) / total[:, None])[(areas > 0.25) & (areas < 4)])
