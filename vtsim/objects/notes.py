"""Telling users what their objects were taken to be."""

import warnings
from collections.abc import Collection

import numpy as np

from vtsim.objects.assets import size_text
from vtsim.objects.model import ObjectModel


class ObjectWarning(UserWarning):
    """Something about a user's object was assumed, scaled or missing."""


def physics_text(mass: float, friction: float, stated: Collection[str]) -> dict[str, str]:
    """The words for a mass (kg) and a friction coefficient, by topic."""
    values = {"mass": f"mass {mass * 1e3:.4g} g", "friction": f"friction {friction:.3g}"}
    return {name: text if name in stated else f"{text} (assumed)" for name, text in values.items()}


def warn_about(model: ObjectModel, given: Collection[str] = ()) -> None:
    """Warn of a user's rigid object's notes, and of its assumed physics unless that is `given` elsewhere."""
    assumed = physics_text(model.mass, model.friction, ())
    words = [text for name, text in assumed.items() if name not in (*given, *model.stated)]
    words += [text for name, text in model.notes.items() if name not in given]
    if words:
        size = size_text(np.ptp(model.touch.corners, axis=(0, 1)))
        warnings.warn(f"{model.name} ({size}): {'; '.join(words)}", ObjectWarning, stacklevel=3)
