"""Opening the devices that a task needs."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from vtsim.errors import InputError, check_choice
from vtsim.hardware.device import Device
from vtsim.hardware.emulators import AG95Emulator, NetFTEmulator, WSG50Emulator
from vtsim.hardware.emulators.emulator import Emulator
from vtsim.hardware.mounts import connect
from vtsim.hardware.rig import Rig
from vtsim.hardware.rig_file import SIMULATED, DeviceTable, RigFile, read_rig
from vtsim_envs.procedures.carry import RATE
from vtsim_envs.rigs.backdrops import GraspBackdrop, ProbeBackdrop

# What each task needs, and what it uses if it is there.
TASKS = {
    "grasp": (("gripper", "arm"), ("touch", "camera")),
    "watch": ((), ("touch", "camera")),
    "probe": (("arm", "force_sensor", "probe"), ()),
    "probe in view": (("arm", "force_sensor", "probe", "camera"), ()),
    "recognize": (("arm", "force_sensor", "probe", "camera"), ()),
}
Backdrop = GraspBackdrop | ProbeBackdrop


def open_rig(source: str | Path | RigFile, task: str = "grasp", rate: float = RATE) -> Rig:
    """A `GraspRig`, or for `probe` and `recognize` a `ProbeRig`. Nothing moves until it is told to."""
    check_choice("task", task, TASKS)
    file = source if isinstance(source, RigFile) else read_rig(source)
    needed, optional = TASKS[task]
    if missing := [name for name in needed if getattr(file, name) is None]:
        raise InputError(f"to {task}, the rig's file needs a [{missing[0]}]")
    # A real force sensor always guards the arm. A simulated one feels only the probe.
    guards = ("force_sensor",) if "arm" in needed and file.force_sensor and file.force_sensor.real else ()
    tables = {name: table for name, table in file.devices.items() if name in needed + optional + guards}
    rate = file.probe.rate if file.probe and "probe" in needed else rate
    with ExitStack() as opened:
        real = all(table.real for table in tables.values())
        backdrop = None if real else new_backdrop(file, task, opened, rate)
        devices = {
            name: open_device(name, table, backdrop, 1 / rate, opened) for name, table in tables.items()
        }
        return Rig(file, rate, devices, opened.pop_all(), backdrop)


def new_backdrop(file: RigFile, task: str, opened: ExitStack, rate: float = RATE) -> Backdrop:
    if "probe" in TASKS[task][0]:
        return opened.enter_context(ProbeBackdrop(file, task == "recognize"))
    return opened.enter_context(GraspBackdrop(file, rate))


def open_device(
    name: str, table: DeviceTable, backdrop: Backdrop | None, period: float, opened: ExitStack
) -> Device:
    if not table.real:
        assert backdrop is not None
        if table.driver == SIMULATED:
            return backdrop.device(name)
        emulator = opened.enter_context(emulate(table.driver, backdrop.device(name)))
        changes: dict[str, Any] = {"emulated": False} | address_of(emulator)
        if name == "force_sensor":
            changes["rotation_degrees"] = 0, 0, 0
        table = replace(table, **changes)
    return opened.enter_context(connect(table, period))


def emulate(driver: str, simulated: Any, port: int = 0) -> Emulator:
    if driver == "netft":
        return NetFTEmulator(lambda: simulated.read(), port)
    return WSG50Emulator(simulated, port) if driver == "wsg50" else AG95Emulator(simulated)


def address_of(emulator: Emulator) -> dict[str, Any]:
    return {key: getattr(emulator, key) for key in ("host", "port", "http_port") if hasattr(emulator, key)}
