"""The ATI Net F/T force-torque sensor, through pynetft."""

import time

import numpy as np

from vtsim.hardware.device import TIMEOUT, Device, DeviceError

_POUND = 4.4482216152605  # N
NEWTONS = {"N": 1.0, "kN": 1e3, "lbf": _POUND, "klbf": 1e3 * _POUND, "kgf": 9.80665}
NEWTON_METRES = {
    "N-m": 1.0,
    "N-mm": 1e-3,
    "kN-m": 1e3,
    "lbf-in": 0.0254 * _POUND,
    "lbf-ft": 0.3048 * _POUND,
    "kgf-cm": 0.0980665,
}
SATURATED = 1 << 17  # of the status
_FIRST_SAMPLE = 2.0  # s


class NetFT(Device):
    """A `ForceSensor` in its own axes, whatever units it is set to. It is never tared here."""

    def __init__(
        self, host: str, port: int = 49152, http_port: int = 80, timeout: float = TIMEOUT / 2
    ) -> None:
        import pynetft

        self._name, self._timeout = f"the Net F/T at {host}", timeout
        try:
            # Samples with an error status are delivered, so that an earlier, sound one never passes for new.
            config = pynetft.Config(host, port, http_port, timeout, deliver_samples_with_error_status=True)
            self._client = pynetft.Client(config)
            self._client.start()
        except pynetft.NetFTError as error:
            raise DeviceError(f"{self._name}: {error}") from error
        if not self._client.wait_for_first_sample(_FIRST_SAMPLE):
            cause = self._client.health().last_error
            self.close()
            raise DeviceError(f"{self._name} sent nothing in {_FIRST_SAMPLE:g} s. {cause}")

    @property
    def count(self) -> int:
        """Of the samples so far."""
        return int(self._client.health().received_count)

    def read(self) -> np.ndarray:
        sample = self._client.latest_sample()
        if sample is None or time.monotonic() - sample.received_at_ns / 1e9 > self._timeout:
            raise DeviceError(
                f"{self._name}: no reading for {self._timeout:g} s. {self._client.health().last_error}"
            )
        if sample.status not in (0, 0x80010000):  # the second is only a latched threshold
            cause = "is saturated" if sample.status & SATURATED else "reports a fault"
            raise DeviceError(f"{self._name} {cause} (status {sample.status:#x})")
        if sample.force_unit.value not in NEWTONS or sample.torque_unit.value not in NEWTON_METRES:
            raise DeviceError(f"{self._name} is set to unknown units; choose N and Nm on its web page")
        scales = NEWTONS[sample.force_unit.value], NEWTON_METRES[sample.torque_unit.value]
        return np.asarray(np.repeat(scales, 3) * sample.wrench)

    def check(self) -> None:
        self.read()

    def refresh(self) -> None:
        wanted = self.count + 2  # the first may have been on its way
        while self.count < wanted:
            self.read()
            time.sleep(2e-4)

    def close(self) -> None:
        self._client.stop()
