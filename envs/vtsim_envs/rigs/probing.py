"""What the probe's procedures need to know of a rig."""

from dataclasses import replace

import numpy as np

from vtsim.errors import InputError
from vtsim.hardware.rig import Rig
from vtsim.soft import SoftObject, soft_object
from vtsim.soft.catalogue import is_soft
from vtsim_envs.procedures.probe import Probe, ProbeSettings
from vtsim_envs.rigs.backdrops import ProbeBackdrop

_WITHIN = 0.7  # of a limit, which leaves room for the step in which the probe notices it


def settings_within(rig: Rig, settings: ProbeSettings | None = None) -> ProbeSettings:
    """A press stops short of the rig's force limit, and travel keeps under its speed."""
    settings, limits = settings or ProbeSettings(), rig.file.limits
    fastest = _WITHIN * min(limits.max_speed, limits.max_step / rig.period)
    try:
        return replace(
            settings,
            max_force=min(settings.max_force, _WITHIN * limits.max_force),
            free_speed=min(settings.free_speed, fastest),
            speed=min(settings.speed, fastest / 2),
        )
    except InputError as error:
        raise InputError(f"the rig's limits are too tight for the probe: {error}") from error


def object_size(rig: Rig) -> tuple[float, ...]:
    """Metres, roughly."""
    scene = rig.file.scene
    if scene.size:
        return scene.size
    if isinstance(rig.backdrop, ProbeBackdrop):
        return rig.backdrop.world.soft.solid.size
    if not is_soft(scene.object):
        raise InputError("give the object's rough extent in the rig's file, as size = [x, y, z] in [scene]")
    return soft_object(scene.object).solid.size


def start_probe(rig: Rig, home: np.ndarray, soft: SoftObject, settings: ProbeSettings | None) -> Probe:
    """Up and back to `home`, and then a tare. A simulated scene gets `soft` as its object."""
    rig.resume()
    rig.travel(np.append(rig.arm.position[:2], home[2]))
    rig.travel(home)
    if isinstance(rig.backdrop, ProbeBackdrop):
        rig.backdrop.place(soft)
        rig.resume()
        rig.tick()
        rig.tare()
    probe, rig.missed_periods = Probe(rig, settings_within(rig, settings)), 0
    rig.rest()
    return probe
