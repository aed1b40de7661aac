"""Fitting a sensor profile to ball presses."""

from vtsim.tactile.calibration.fit import calibrate
from vtsim.tactile.calibration.presses import Presses, read_presses
from vtsim.tactile.calibration.regression import Calibration
from vtsim.tactile.calibration.score import Score, held_out, write_sheet

__all__ = ["Calibration", "Presses", "Score", "calibrate", "held_out", "read_presses", "write_sheet"]
