"""The settings of `vtsim generate touch`."""

from dataclasses import dataclass, field

from vtsim.errors import InputError, check_choice, check_count, check_image_size, check_names, check_range
from vtsim_envs.core.draws import MAX_SEED
from vtsim_envs.generation.slip_config import MAX_EPISODE_BYTES
from vtsim_envs.generation.streams import Stream, check_stream

MOTIONS = ("press", "slide", "twist", "roll")
_TRACTION_BYTES = 3 * 4 * 80 * 80  # of a frame's `pressure` and `shear`, at most
# The limits and the unit of each range that is drawn from.
_RANGES = {
    "force": (0.05, 100, "N"),
    "tilt": (0, 0.8, "rad"),
    "slide": (1e-4, 0.05, "m"),
    "twist": (0.01, 3.2, "rad"),
    "roll": (0.01, 1.0, "rad"),
    "friction": (0.05, 3, ""),
}


@dataclass(frozen=True)
class TouchConfig:
    """A pair of numbers is the range that each episode draws from."""

    sensor: str = "gelsight-mini"  # a shipped name or a profile's path
    objects: str = ""  # a folder of meshes; empty for the catalogue
    names: tuple[str, ...] = ()  # the objects and indenters to use; empty for all the objects
    units: str = ""  # of plain meshes that `objects.csv` gives none; empty to infer each from its size
    motions: tuple[str, ...] = MOTIONS  # taken in turn
    frames: int = 16
    rate: float = 30.0  # Hz
    touch: Stream = field(default_factory=Stream)  # the images' own rate, delay and dropped frames
    tactile_size: tuple[int, int] | None = None  # rows and columns; by default the profile's
    force: tuple[float, float] = (2.0, 15.0)  # N, the greatest normal force
    tilt: tuple[float, float] = (0.0, 0.25)  # rad from the surface's normal
    slide: tuple[float, float] = (0.003, 0.006)  # m
    twist: tuple[float, float] = (0.35, 1.0)  # rad
    roll: tuple[float, float] = (0.15, 0.45)  # rad
    friction: tuple[float, float] | None = None  # by default the object's own
    smooth: bool = True  # whether the gel feels a mesh's curved parts as smooth, or feels every facet
    markers: bool | None = None  # in the images; by default if the profile has them
    noise: bool = True
    normals: bool = False
    soft_state: bool = False  # a soft object's surface, strain and stress
    appearance_seed: int | None = None  # by default the dataset's seed
    shard_size: int = 8  # episodes
    jpeg_quality: int | None = None  # by default lossless

    def __post_init__(self) -> None:
        check_count("frames", self.frames, 2, 2000)
        check_range("rate", self.rate, 5, 240, "Hz")
        check_stream("touch", self.touch)
        check_count("shard_size", self.shard_size, 1, 1000)
        if self.tactile_size is not None:
            check_image_size("tactile_size", self.tactile_size)
        if self.appearance_seed is not None:
            check_count("appearance_seed", self.appearance_seed, 0, MAX_SEED)
        if not isinstance(self.markers, bool | None):
            raise InputError(f"markers must be true or false, not {self.markers!r}")
        check_names(self.names)
        if not isinstance(self.motions, tuple) or not self.motions:
            raise InputError(f"motions must be a list of any of {', '.join(MOTIONS)}, not {self.motions!r}")
        for motion in self.motions:
            check_choice("motion", motion, MOTIONS)
        for name, (low, high, unit) in _RANGES.items():
            if (pair := getattr(self, name)) is None and name == "friction":
                continue
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise InputError(f"{name} must be [least, greatest]{unit and ' in '}{unit}, not {pair!r}")
            check_range(f"the least {name}", pair[0], low, high, unit)
            check_range(f"the greatest {name}", pair[1], pair[0], high, unit)

    def check_size(self, tactile_size: tuple[int, int]) -> None:
        """Refuse episodes whose arrays would not fit in a worker's memory."""
        pixel = 3 + 4 + 1 + 12 * self.normals  # bytes
        size = self.frames * (tactile_size[0] * tactile_size[1] * pixel + _TRACTION_BYTES)
        if size > MAX_EPISODE_BYTES:
            raise InputError(
                f"an episode would hold {size >> 20} MB of arrays, over {MAX_EPISODE_BYTES >> 20} MB; "
                "use fewer or smaller frames"
            )
