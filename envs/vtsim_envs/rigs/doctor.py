"""`vtsim doctor`: the install, and each device of a rig. Nothing is moved."""

import platform
import time
from contextlib import ExitStack
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from vtsim import __version__
from vtsim.cli import EXTRAS
from vtsim.errors import InputError
from vtsim.hardware import DeviceError
from vtsim.hardware.rig_file import SIMULATED, RigFile, read_rig
from vtsim.hardware.safety import Guard
from vtsim.tactile import TactileSensor
from vtsim.tactile.calibration.detect import find_markers
from vtsim_envs.core import Env
from vtsim_envs.procedures.carry import RATE
from vtsim_envs.rigs.assembly import new_backdrop, open_device
from vtsim_envs.slip_lift import SlipLift

Row = dict[str, Any]
_LISTENING = 0.5  # s a device
_SLOWEST_CAMERA = 10  # Hz


def examine(rig: Path | None) -> Row:
    results: Row = {"install": _install(), "devices": {}}
    if rig is not None:
        file = read_rig(rig)
        results["devices"] = {name: _examined(file, name) for name in file.devices}
    rows = {"install": results["install"]} | results["devices"]
    return results | {
        "problems": [f"{name}: {row['problem']}" for name, row in rows.items() if "problem" in row]
    }


def _install() -> Row:
    row: Row = {"vtsim": __version__, "python": platform.python_version()}
    row |= {name: metadata.version(name) for name in ("taichi", "pybullet", "gymnasium")}
    for extra, modules in EXTRAS.items():
        missing = [module for module in modules if find_spec(module) is None]
        row[f"extra {extra}"] = f"lacks {', '.join(missing)}" if missing else "installed"
    sensor = TactileSensor(image_size=(48, 64))
    with Env(SlipLift, "state") as env:
        env.reset(seed=0, options={"object": "box", "nominal": True})
        felt = [env.step(env.force_to_action(5.0))[4]["normal_force"].mean() for _ in range(8)][-1]
    if abs(felt - 5) > 0.25 or (sensor.render(np.tri(48, 64) * 5e-4) == sensor.background).all():
        row["problem"] = f"a simulated grip of 5 N read {felt:.2f} N, or a press left no image"
    return row


def _examined(file: RigFile, name: str) -> Row:
    table = file.devices[name]
    row: Row = {"driver": table.driver, "real": table.real}
    probing = name == "force_sensor" or (file.gripper is None and name == "arm")
    try:
        with ExitStack() as opened:
            if probing and file.probe is None and not table.real:
                raise InputError("a simulated probe needs a [probe]")
            backdrop = None if table.real else new_backdrop(file, "probe" if probing else "grasp", opened)
            device = open_device(name, table, backdrop, 1 / RATE, opened)
            if table.driver != SIMULATED:
                row["rate_hz"] = round(_rate(name, device), 1)
            row |= _READINGS[name](device, file)
    except (InputError, DeviceError, ImportError) as error:
        return row | {"problem": str(error)}
    needed = {"gripper": RATE, "force_sensor": file.probe.rate if file.probe else RATE}.get(
        name, _SLOWEST_CAMERA
    )
    if row.get("rate_hz", needed) < needed:
        row["problem"] = (
            f"it gives {row['rate_hz']:g} readings a second, under the {needed:g} that are needed"
        )
    return row


def _rate(name: str, device: Any) -> float:
    """Of new readings: counted where they stream, and asked for where they don't."""
    streams = [getattr(driver, "stream", driver) for driver in getattr(device, "drivers", [device])]
    start, polls = time.monotonic(), 0
    if hasattr(streams[0], "count"):
        before = np.array([stream.count for stream in streams])
        time.sleep(_LISTENING)
        polls = int(min([stream.count for stream in streams] - before))
    while time.monotonic() - start < _LISTENING:
        polls += getattr(device, "position" if name == "arm" else "width") is not None
    return polls / (time.monotonic() - start)


def _gripper(device: Any, file: RigFile) -> Row:
    forces = file.limits.grip_forces(device.force_range)
    row = {"homed": device.homed, "stroke_mm": round(1e3 * device.stroke), "force_a_pad": str(forces)}
    if row["homed"]:
        row["width_mm"] = round(1e3 * device.width, 1)
        if not -1 <= row["width_mm"] <= row["stroke_mm"] + 1:
            row["problem"] = "its width is beyond its stroke"
    return row


def _arm(device: Any, file: RigFile) -> Row:
    Guard(file.limits, 1 / RATE).path([position := device.position])
    return {"position_m": position.round(4).tolist()}


def _force_sensor(device: Any, file: RigFile) -> Row:
    wrench = device.read()
    return {"force_n": wrench[:3].round(2).tolist(), "torque_nm": wrench[3:].round(4).tolist()}


def _touch(device: Any, file: RigFile) -> Row:
    images = device.read()
    row: Row = {
        "image_size": list(images.shape[1:3]),
        "markers": [len(find_markers(image)) for image in images],
    }
    row["view_mm"] = [round(1e3 * device.pixel_size * side, 1) for side in images.shape[1:3]]
    if images.mean(axis=(1, 2, 3)).min() < 10:
        row["problem"] = "an image is black; are its lights on?"
    elif not 5 <= max(row["view_mm"]) <= 60:
        row["problem"] = f"mm_per_pixel makes the gel {max(row['view_mm']):g} mm across"
    return row


def _camera(device: Any, file: RigFile) -> Row:
    rgb, depth = device.read()
    row: Row = {"image_size": list(rgb.shape[:2])}
    if depth.any():
        row["median_depth_m"] = round(float(np.median(depth[depth > 0])), 3)
    return row


_READINGS = {
    "gripper": _gripper,
    "arm": _arm,
    "force_sensor": _force_sensor,
    "touch": _touch,
    "camera": _camera,
}
