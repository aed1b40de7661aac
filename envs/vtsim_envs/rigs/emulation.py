"""`vtsim emulate`: one emulated device, in real time, for a user's own program to connect to."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from vtsim.hardware.rig_file import GripperTable, ProbeTable, RigFile, SceneTable
from vtsim.hardware.safety import Limits
from vtsim_envs.procedures.carry import RATE
from vtsim_envs.rigs.assembly import address_of, emulate, new_backdrop


def serve(
    driver: str, scene: SceneTable, port: int, seconds: float, announce: Callable[[dict[str, Any]], None]
) -> None:
    """A gripper has the object between its fingers. The force sensor's probe presses it again and again."""
    probing = driver == "netft"
    file = RigFile(
        Limits(1000, 1, 0.01, (-1, -1, -1), (1, 1, 1)),  # nothing reads them: the client's rig has its own
        gripper=None if probing else GripperTable(driver, emulated=True),
        probe=ProbeTable(0.01, 0.02),
        scene=scene,
    )
    period = 1 / (file.probe.rate if probing and file.probe else RATE)
    with ExitStack() as opened:
        backdrop = new_backdrop(file, "probe" if probing else "grasp", opened)
        emulator = opened.enter_context(
            emulate(driver, backdrop.device("force_sensor" if probing else "gripper"), port)
        )
        backdrop.tick(np.zeros(3), None)
        announce({"driver": driver} | address_of(emulator))
        start, tick = time.monotonic(), 0
        while (tick := tick + 1) * period < seconds:
            speed = -0.0075 * np.sin(tick * period) if probing else 0.0  # m/s, for 15 mm of travel
            backdrop.tick(np.array([0, 0, speed * period]), None)
            time.sleep(max(start + tick * period - time.monotonic(), 0))
