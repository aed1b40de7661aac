"""The Intel RealSense D435i."""

from pathlib import Path

import numpy as np

from vtsim.hardware.device import CONNECT_TIMEOUT, TIMEOUT, Device, DeviceError, Newest


class RealSense(Device):
    """An `RgbdCamera`, whose depth (m; 0 where it has none) is aligned to its colour.

    `source` is its serial number, or a `.db3` recording to play.
    """

    def __init__(self, source: str | Path, timeout: float = TIMEOUT) -> None:
        import pyrealsense2 as rs

        name, config = f"the RealSense {source}", rs.config()
        self._pipeline, self._align = rs.pipeline(), rs.align(rs.stream.color)
        try:
            if Path(source).suffix:
                config.enable_device_from_file(str(source))
            else:
                config.enable_device(str(source))
                config.enable_stream(rs.stream.color, 640, 480, rs.format.rgb8, 30)
                config.enable_stream(rs.stream.depth, 848, 480, rs.format.z16, 30)
            profile = self._pipeline.start(config)
        except RuntimeError as error:
            raise DeviceError(f"{name}: {error}") from error
        self.stream: Newest[tuple[np.ndarray, np.ndarray]] = Newest(name, timeout)
        try:
            colour = profile.get_stream(rs.stream.color).as_video_stream_profile()
            if colour.format() != rs.format.rgb8:
                raise DeviceError(f"{name} gives {colour.format()}, not rgb8")
            lens = colour.get_intrinsics()  # whose pixel centres are at whole numbers
            self.intrinsics = np.array(
                [(lens.fx, 0, lens.ppx + 0.5), (0, lens.fy, lens.ppy + 0.5), (0, 0, 1)]
            )
            self._unit = profile.get_device().first_depth_sensor().get_depth_scale()
            self.stream.start(self._grab)
            self.stream.wait(timeout=CONNECT_TIMEOUT)
        except BaseException:
            self.close()
            raise

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        rgb, counts = self.stream.get()
        return rgb.copy(), counts * np.float32(self._unit)

    def check(self) -> None:
        self.stream.get()

    def close(self) -> None:
        self.stream.stop()
        self._pipeline.stop()

    def _grab(self) -> None:
        found, frames = self._pipeline.try_wait_for_frames(200)
        if found and frames.get_color_frame() and frames.get_depth_frame():
            aligned = self._align.process(frames)
            rgb, depth = (
                np.array(frame.get_data()) for frame in (aligned.get_color_frame(), aligned.get_depth_frame())
            )
            self.stream.put((rgb, depth))
