"""What a recognition saw, where it touched and what it concluded."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from vtsim.hardware import FixedCamera
from vtsim_agents.recognition.loop import Recognition

_ZOOM, _PANEL = 2, 250


def draw_recognition(result: Recognition, camera: FixedCamera, path: Path) -> None:
    assert result.image is not None
    rows, columns = (_ZOOM * side for side in result.image.shape[:2])
    picture = Image.new("RGB", (columns + _PANEL, max(rows, 400)), "white")
    picture.paste(Image.fromarray(result.image).resize((columns, rows)))
    pen = ImageDraw.Draw(picture)
    lines = [f"{result.label} ({result.confidence:.2f})", ""]
    if result.detection is None:
        lines.append("saw nothing")
    else:
        pen.rectangle([_ZOOM * side for side in result.detection.box], outline="orange", width=2)
        lines.append(f"saw {result.detection.label} ({result.detection.confidence:.2f})")
    if result.location is not None:
        pen.polygon((_ZOOM * result.location.contour).ravel().tolist(), outline="cyan")
        for point, colour in [
            (result.location.touch_point, "red"),
            *((point, "white") for point in result.pressed),
        ]:
            x, y, z = camera.intrinsics @ (np.linalg.inv(camera.pose) @ (*point, 1))[:3]
            pen.circle((_ZOOM * x / z, _ZOOM * y / z), 4, colour, "black")
        lines += [f"touched {len(result.touches)} times", ""]
    lines += [
        f"{name}: {chance:.3f}"
        for name, chance in sorted(result.chances.items(), key=lambda row: -row[1])[:5]
    ]
    pen.multiline_text((columns + 14, 14), "\n".join(lines), "black", font_size=20, spacing=8)
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)
