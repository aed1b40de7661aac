"""The settings of `vtsim generate slip`."""

from dataclasses import dataclass, field

from vtsim.errors import InputError, check_count, check_image_size, check_names, check_range
from vtsim_envs.generation.streams import Stream, check_stream

MAX_EPISODE_BYTES = 1 << 29  # of images, which keeps a worker under 1 GB


@dataclass(frozen=True)
class SlipConfig:
    """The defaults follow the Slip dataset of Li, Dong and Adelson (2018)."""

    sensor: str = "gelsight-2018"  # a shipped name or a profile's path
    sensors: int = 1  # fingers that give images
    objects: str = ""  # a folder of meshes; empty for the catalogue
    names: tuple[str, ...] = ()  # the objects to use; empty for all
    units: str = ""  # of plain meshes that `objects.csv` gives none; empty to infer each from its size
    frames: int = 21
    lift_frame: int = 5  # the last frame at rest, from 0
    rate: float = 30.0  # Hz
    touch: Stream = field(default_factory=Stream)  # its own rate, delay and dropped frames
    vision: Stream = field(default_factory=Stream)
    tactile_size: tuple[int, int] | None = None  # rows and columns; by default the profile's
    camera_size: tuple[int, int] = (240, 320)
    lift_speed: tuple[float, float] = (0.03, 0.08)  # m/s, the range drawn from
    markers: bool = True
    noise: bool = True
    gel_depth: bool = False
    camera_depth: bool = False  # with the object's mask
    appearance_seed: int | None = None  # by default the dataset's seed
    lighting_seed: int | None = None  # these four default to appearance_seed
    table_seed: int | None = None
    camera_seed: int | None = None
    sensor_seed: int | None = None
    shard_size: int = 8  # episodes
    jpeg_quality: int | None = None  # by default lossless
    soft_state: bool = False  # a soft object's surface, strain and stress

    def __post_init__(self) -> None:
        check_count("sensors", self.sensors, 1, 2)
        check_count("frames", self.frames, 2, 2000)
        check_count("lift_frame", self.lift_frame, 0, self.frames - 2)
        check_range("rate", self.rate, 5, 240, "Hz")
        check_stream("touch", self.touch)
        check_stream("vision", self.vision)
        check_count("shard_size", self.shard_size, 1, 1000)
        check_image_size("camera_size", self.camera_size)
        if self.tactile_size is not None:
            check_image_size("tactile_size", self.tactile_size)
        check_names(self.names)
        if not isinstance(self.lift_speed, tuple) or len(self.lift_speed) != 2:
            raise InputError(f"lift_speed must be [slowest, fastest] in m/s, not {self.lift_speed!r}")
        check_range("the slowest lift_speed", self.lift_speed[0], 0.002, 0.3, "m/s")
        check_range("the fastest lift_speed", self.lift_speed[1], self.lift_speed[0], 0.3, "m/s")

    @property
    def lifting_time(self) -> float:
        """Seconds from the lift's start to the last frame."""
        return (self.frames - 1 - self.lift_frame) / self.rate

    def image_bytes(self, tactile_size: tuple[int, int]) -> int:
        """Of one episode, before compression."""
        touch = self.sensors * tactile_size[0] * tactile_size[1] * (3 + 4 * self.gel_depth)
        size = self.frames * (touch + self.camera_size[0] * self.camera_size[1] * (3 + 5 * self.camera_depth))
        if size > MAX_EPISODE_BYTES:
            raise InputError(
                f"an episode would hold {size >> 20} MB of images, over {MAX_EPISODE_BYTES >> 20} MB; "
                "use fewer or smaller frames"
            )
        return size
