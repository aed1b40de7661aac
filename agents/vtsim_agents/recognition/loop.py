"""The recognition loop: look; answer if confident; otherwise find the top, touch it, fuse and answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from vtsim.errors import InputError, check_count
from vtsim.hardware import FixedCamera, ProbeRig
from vtsim_agents.recognition.active import COLUMNS, TOUCHES, Explorer
from vtsim_agents.recognition.detector import Detection, Detector
from vtsim_agents.recognition.gcn import Fusion
from vtsim_envs.procedures.localise import Location, localise
from vtsim_envs.procedures.probe import Probe, ProbeSettings
from vtsim_envs.procedures.touches import Toucher

UNKNOWN = "unknown"
SURE = {"fusion": 0.8, "active": 0.99}
_STRANGE = 6.0  # standard deviations from its class, beyond which an object is none of those known


@dataclass
class Recognition:
    label: str = UNKNOWN
    confidence: float = 0.0
    attempts: int = 0
    touches: list[str] = field(default_factory=list)
    image: np.ndarray | None = None  # this and the rest are of the last attempt
    detection: Detection | None = None
    location: Location | None = None
    pressed: list[np.ndarray] = field(default_factory=list)  # m
    chances: dict[str, float] = field(default_factory=dict)


def seen_nodes(detection: Detection, image_size: Sequence[int]) -> dict[str, np.ndarray]:
    """The box is its centre and sides, as shares of the image. The detector's class is no input."""
    first, last = np.reshape(detection.box, (2, 2)) / (image_size[1], image_size[0])
    return {
        "confidence": np.array([detection.confidence]),
        "box": np.concatenate([(first + last) / 2, last - first]),
    }


def felt_nodes(
    stiffnesses: Sequence[float] | np.ndarray, stroke: Sequence[float] | np.ndarray
) -> dict[str, np.ndarray]:
    return {
        "stiffness": np.mean(stiffnesses, keepdims=True),
        "friction": np.array(stroke[:1]),
        "roughness": np.array(stroke[1:]),
    }


class Recognizer:
    """`judge` is a fusion model, for the paper's five presses and a stroke, or an active explorer."""

    def __init__(
        self,
        detector: Detector,
        judge: Fusion | Explorer,
        attempts: int = 3,
        settings: ProbeSettings | None = None,
    ) -> None:
        check_count("attempts", attempts, 1, 20)
        known = {"confidence", "box", "stiffness", "friction", "roughness"}
        if isinstance(judge, Fusion) and not set(judge.settings.nodes) <= known:
            raise InputError(
                f"the loop measures only {', '.join(sorted(known))}, not {', '.join(judge.settings.nodes)}"
            )
        self.detector, self.judge, self.attempts = detector, judge, attempts
        self._settings = settings

    def __call__(self, camera: FixedCamera, rig: ProbeRig, rng: np.random.Generator) -> Recognition:
        """The arm starts at its work position, above every object and out of view, and returns there."""
        result = Recognition()
        while result.label == UNKNOWN and result.attempts < self.attempts:
            result.attempts += 1
            result.image, depth = camera.read()
            result.detection = detection = next(iter(self.detector(result.image)), None)
            if detection is None:
                continue
            if detection.confidence >= self.detector.gate:
                result.label, result.confidence = detection.label, detection.confidence
                continue
            result.location = localise(result.image, depth, detection.box, camera.intrinsics, camera.pose)
            if result.location is not None:
                self._touch(rig, rng, result, result.location, seen_nodes(detection, result.image.shape))
        return result

    def _touch(
        self,
        rig: ProbeRig,
        rng: np.random.Generator,
        result: Recognition,
        location: Location,
        seen: dict[str, np.ndarray],
    ) -> None:
        probe = Probe(rig, self._settings)
        work, toucher = probe.home, Toucher(probe, location.size, rng)

        def feel(kind: str) -> tuple[float, ...]:
            result.touches.append(kind)
            return toucher(kind)

        sure: bool | None
        try:
            probe.hover(location.touch_point)
            if isinstance(self.judge, Explorer):
                result.chances, sure = _explored(self.judge, feel, toucher.kinds)
            else:
                result.chances, sure = _fused(
                    self.judge, seen | felt_nodes([feel("press")[0] for _ in range(5)], feel("stroke"))
                )
        except InputError:  # nothing was there, or it was lost; the next attempt looks again
            sure = None
        # Not in a `finally`: after Ctrl-C or a device's error, the arm must stay where it stopped.
        result.pressed, probe.home = toucher.points, work
        probe.rise()
        probe.travel(work)
        if sure is None:
            return
        label = max(result.chances, key=result.chances.__getitem__)
        result.confidence = result.chances[label]
        result.label = label if sure else UNKNOWN


@torch.no_grad()
def _fused(model: Fusion, nodes: dict[str, np.ndarray]) -> tuple[dict[str, float], bool]:
    values = torch.from_numpy(np.concatenate([nodes[name] for name in model.settings.nodes])).to(model.mean)
    chances = model(values[None])[0].softmax(dim=0)
    sure = (
        float(chances.max()) >= SURE["fusion"] and model.strangeness(values, int(chances.argmax())) < _STRANGE
    )
    return dict(zip(model.settings.classes, chances.tolist(), strict=True)), sure


def _explored(
    explorer: Explorer, feel: Callable[[str], Sequence[float]], kinds: Sequence[str]
) -> tuple[dict[str, float], bool]:
    felt: dict[int, Sequence[float]] = {}
    for belief in explorer.explore(
        lambda touch: felt.setdefault(touch, feel(TOUCHES[touch])), explorer.prior(kinds=kinds)
    ):
        if belief.chances.max() >= SURE["active"]:
            break
    best, columns = belief.chances.argmax(), np.concatenate([COLUMNS[touch] for touch in felt])
    misses = (np.concatenate(list(felt.values())) - explorer.means[best, columns]) / np.sqrt(
        explorer.covariances[best, columns, columns]
    )
    sure = belief.chances.max() >= SURE["fusion"] and np.abs(misses).max() < _STRANGE
    return dict(zip(explorer.classes, belief.chances.tolist(), strict=True)), bool(sure)
