import json

import cv2
import numpy as np
from click.testing import CliRunner

from vtsim.cli import main


def command(*arguments):
    """The JSON that a command prints."""
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments):
    """The message with which a command fails."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0
    return result.stderr


def pixel_centres(sensor):
    rows, columns = sensor.image_size
    y, x = np.mgrid[:rows, :columns]
    return (x - (columns - 1) / 2) * sensor.pixel_size, (y - (rows - 1) / 2) * sensor.pixel_size


def ball_depth(sensor, radius=0.002, depth=0.0008, centre=(0, 0)):
    x, y = pixel_centres(sensor)
    return np.sqrt(np.maximum(radius**2 - (x - centre[0]) ** 2 - (y - centre[1]) ** 2, 0)) - radius + depth


def video(path, frames, rate=50):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    return path
