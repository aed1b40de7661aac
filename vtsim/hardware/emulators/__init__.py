"""Stand-ins that speak the devices' wire protocols, on loopback and on a pty."""

from vtsim.hardware.emulators.ag95 import AG95Emulator
from vtsim.hardware.emulators.fingers import Fingers
from vtsim.hardware.emulators.netft import NetFTEmulator
from vtsim.hardware.emulators.wsg50 import WSG50Emulator

__all__ = ["AG95Emulator", "Fingers", "NetFTEmulator", "WSG50Emulator"]
