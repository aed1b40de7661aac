"""A rig's TOML file: its devices, their transforms and its limits. See docs/hardware.md."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vtsim.config import from_mapping, read_toml
from vtsim.errors import InputError, check_choice, check_count, check_range, check_vector
from vtsim.hardware.grippers import FORCE_RANGES
from vtsim.hardware.safety import Limits

SIMULATED = "simulated"
DEVICES = ("gripper", "arm", "force_sensor", "touch", "camera")


@dataclass(frozen=True)
class DeviceTable:
    driver: str

    @property
    def real(self) -> bool:
        return self.driver != SIMULATED and not getattr(self, "emulated", False)

    def _check(self, needs: dict[str, tuple[str, ...]]) -> None:
        """`needs` has each driver's settings that have no default."""
        check_choice("driver", self.driver, [*needs, SIMULATED])
        for name in needs[self.driver] if self.real else ():
            if getattr(self, name) in ("", (), None):
                raise InputError(f"the driver {self.driver} needs its {name}")
        if getattr(self, "emulated", False) and (self.driver == SIMULATED or getattr(self, "host", "")):
            raise InputError("an emulated device takes a real driver and no address")


@dataclass(frozen=True)
class GripperTable(DeviceTable):
    host: str = ""
    port: Any = None  # a WSG 50's TCP port, or an AG-95's serial port
    emulated: bool = False
    reversed: bool = False
    like: str = "wsg50"  # whose range a simulated one has

    def __post_init__(self) -> None:
        self._check({"wsg50": ("host",), "ag95": ("port",)})
        check_choice("gripper", self.like, FORCE_RANGES)
        if self.driver == "wsg50" and self.port is not None:
            check_count("port", self.port, 1, 65535)

    @property
    def model(self) -> str:
        return self.like if self.driver == SIMULATED else self.driver


@dataclass(frozen=True)
class ArmTable(DeviceTable):
    host: str = ""
    user: str = ""
    password: str = field(default="", repr=False)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)  # m: the world's, on the table, in the base's frame
    yaw_degrees: float = 0.0  # of the world's x, along which the fingers close, from the base's

    def __post_init__(self) -> None:
        self._check({"ur5": ("host",), "aubo": ("host", "user", "password")})
        check_vector("origin", self.origin, 3, 5, "m")
        check_range("yaw_degrees", self.yaw_degrees, -360, 360)


@dataclass(frozen=True)
class ForceSensorTable(DeviceTable):
    host: str = ""
    port: int = 49152
    http_port: int = 80
    emulated: bool = False
    rotation_degrees: tuple[float, ...] = ()  # of its axes, about the world's x, then y, then z

    def __post_init__(self) -> None:
        self._check({"netft": ("host", "rotation_degrees")})
        check_count("port", self.port, 1, 65535)
        check_count("http_port", self.http_port, 1, 65535)
        check_vector("rotation_degrees", self.rotation_degrees or (0, 0, 0), 3, 360)


@dataclass(frozen=True)
class TouchTable(DeviceTable):
    sources: tuple[Any, ...] = ()  # the left finger's, then the right's
    mm_per_pixel: float | None = None  # once cropped, and 320 pixels along the long side
    crop: float | None = None
    quarter_turns: int = 0  # anticlockwise, after which the fingertip is at the image's right
    profile: str = "gelsight-mini"  # of a simulated one

    def __post_init__(self) -> None:
        self._check(dict.fromkeys(("gelsight-mini", "digit", "webcam"), ("sources", "mm_per_pixel")))
        check_count("quarter_turns", self.quarter_turns, 0, 3)
        if self.real:
            check_range("mm_per_pixel", self.mm_per_pixel, 0.005, 0.5)
            if not isinstance(self.sources, tuple) or len(self.sources) > 2:
                raise InputError(f"sources must be a list of one or two cameras, not {self.sources!r}")


@dataclass(frozen=True)
class CameraTable(DeviceTable):
    source: Any = None
    position: tuple[float, ...] = ()  # m in the world, if it is fixed
    rotation_degrees: tuple[float, ...] = ()  # of its axes: x right, y down and z forward

    def __post_init__(self) -> None:
        self._check({"realsense": ("source",), "webcam": ("source",)})
        if self.position or self.rotation_degrees:
            check_vector("position", self.position, 3, 5, "m")
            check_vector("rotation_degrees", self.rotation_degrees, 3, 360)


@dataclass(frozen=True)
class ProbeTable:
    tip_radius: float  # m
    tip_offset: float  # m, from the force sensor's origin down to the ball's centre
    rate: float = 100.0  # Hz

    def __post_init__(self) -> None:
        check_range("tip_radius", self.tip_radius, 0.002, 0.03, "m")
        check_range("tip_offset", self.tip_offset, 0, 0.2, "m")
        check_range("rate", self.rate, 50, 1000, "Hz")


@dataclass(frozen=True)
class SceneTable:
    """What is on the table: all of it for simulated devices, and its name and size for real ones."""

    object: str = ""
    size: tuple[float, ...] = ()  # m, roughly
    mass: float | None = None
    friction: float | None = None
    seed: int = 0
    realtime: bool = False  # keep to the clock though no device is real

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0, 2**62)
        if self.size:
            check_vector("size", self.size, 3, 0.5, "m")
            check_range("the shortest size", min(self.size), 0.005, 0.5, "m")


@dataclass(frozen=True)
class RigFile:
    limits: Limits
    gripper: GripperTable | None = None
    arm: ArmTable | None = None
    force_sensor: ForceSensorTable | None = None
    touch: TouchTable | None = None
    camera: CameraTable | None = None
    probe: ProbeTable | None = None
    scene: SceneTable = field(default_factory=SceneTable)

    def __post_init__(self) -> None:
        if self.gripper is not None:
            self.limits.grip_forces(FORCE_RANGES[self.gripper.model])

    @property
    def devices(self) -> dict[str, DeviceTable]:
        return {name: table for name in DEVICES if (table := getattr(self, name)) is not None}


def read_rig(path: str | Path, object_name: str | None = None) -> RigFile:
    """Paths in it are taken from its own folder. `object_name` replaces the one in its scene."""
    values, folder = read_toml(path), Path(path).parent
    try:
        if "limits" not in values:
            raise InputError(
                "a rig must have [limits]: max_force, max_speed, max_step, workspace_low and workspace_high"
            )
        rig = from_mapping(RigFile, values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

    def placed(name: Any) -> Any:
        return str(folder / name) if isinstance(name, str) and Path(name).suffix else name

    return replace(
        rig,
        touch=rig.touch
        and replace(
            rig.touch, sources=tuple(map(placed, rig.touch.sources)), profile=placed(rig.touch.profile)
        ),
        camera=rig.camera and replace(rig.camera, source=placed(rig.camera.source)),
        scene=replace(rig.scene, object=object_name or placed(rig.scene.object)),
    )
