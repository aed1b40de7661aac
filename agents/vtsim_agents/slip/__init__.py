"""Slip detection from a camera and a tactile sensor: models, training, evaluation and streaming."""

from vtsim_agents.slip.model import SlipModel, SlipSettings
from vtsim_agents.slip.registry import load_model
from vtsim_agents.slip.stream import SlipStream

__all__ = ["SlipModel", "SlipSettings", "SlipStream", "load_model"]
