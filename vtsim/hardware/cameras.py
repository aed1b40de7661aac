"""UVC cameras through OpenCV: webcams, the GelSight Mini and the DIGIT."""

import time
from pathlib import Path

import cv2
import numpy as np

from vtsim.errors import check_image_size, check_range
from vtsim.hardware.device import CONNECT_TIMEOUT, TIMEOUT, Device, DeviceError, Newest


class Webcam(Device):
    """Always gives the newest frame: a thread drains the queue in which a camera's frames would age.

    `source` is a camera's number, its path under /dev/v4l/by-id, or a video to play at its own rate.
    `crop` is the share cut from each side. The rest is brought to `image_size`, without stretching.
    """

    def __init__(
        self,
        source: int | str | Path,
        image_size: tuple[int, int] = (240, 320),
        crop: float = 0.0,
        timeout: float = TIMEOUT,
    ) -> None:
        check_image_size("image_size", image_size)
        check_range("crop", crop, 0, 0.45)
        name, self._size, self._crop = f"the camera {source}", image_size, crop
        if not isinstance(source, int) and not Path(source).exists():
            raise DeviceError(f"{name} does not exist")
        self._capture = cv2.VideoCapture(source if isinstance(source, int) else str(Path(source).resolve()))
        if not self._capture.isOpened():
            raise DeviceError(f"{name} can't be opened; another program may have it")
        self._set_up()
        is_video = not isinstance(source, int) and Path(source).is_file()
        self._pause = 1 / (self._capture.get(cv2.CAP_PROP_FPS) or 30) if is_video else 0.0
        self.stream: Newest[np.ndarray] = Newest(name, timeout)
        self.stream.start(self._grab)
        try:
            self.stream.wait(timeout=CONNECT_TIMEOUT)
        except BaseException:
            self.close()
            raise

    def image(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB."""
        return fitted(self._upright(self.stream.get()), self._size, self._crop)[..., ::-1].copy()

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """As an `RgbdCamera` whose depth is all missing."""
        return self.image(), np.zeros(self._size, np.float32)

    def check(self) -> None:
        self.stream.get()

    def close(self) -> None:
        if self.stream.stop():
            self._capture.release()

    def _set_up(self) -> None:
        pass

    def _upright(self, frame: np.ndarray) -> np.ndarray:
        return frame

    def _grab(self) -> None:
        found, frame = self._capture.read()
        if not found:
            raise ConnectionError("it gives no more frames")
        self.stream.put(frame)
        time.sleep(self._pause)


class GelSightMini(Webcam):
    def __init__(
        self,
        source: int | str | Path,
        image_size: tuple[int, int] = (240, 320),
        crop: float = 0.15,
        timeout: float = TIMEOUT,
    ) -> None:
        super().__init__(source, image_size, crop, timeout)


class Digit(Webcam):
    def __init__(
        self,
        source: int | str | Path,
        image_size: tuple[int, int] = (320, 240),
        crop: float = 0.0,
        timeout: float = TIMEOUT,
    ) -> None:
        super().__init__(source, image_size, crop, timeout)

    def _set_up(self) -> None:
        wanted = {cv2.CAP_PROP_FRAME_WIDTH: 320, cv2.CAP_PROP_FRAME_HEIGHT: 240, cv2.CAP_PROP_FPS: 60}
        for setting, value in (wanted | {cv2.CAP_PROP_ZOOM: 0xFFF}).items():  # the zoom sets its three lights
            self._capture.set(setting, value)

    def _upright(self, frame: np.ndarray) -> np.ndarray:
        return np.asarray(cv2.rotate(frame, cv2.ROTATE_90_COUNTERCLOCKWISE))


def fitted(image: np.ndarray, size: tuple[int, int], crop: float = 0.0) -> np.ndarray:
    """The largest middle part that has the aspect of `size`, at that size."""
    scale = (1 - 2 * crop) * min(image.shape[0] / size[0], image.shape[1] / size[1])
    top, left = (round((have - scale * want) / 2) for have, want in zip(image.shape[:2], size, strict=True))
    middle = image[top : image.shape[0] - top, left : image.shape[1] - left]
    return np.asarray(cv2.resize(middle, size[::-1], interpolation=cv2.INTER_AREA))
