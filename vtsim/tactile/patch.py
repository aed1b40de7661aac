"""The record through which each gel takes its loads and reports its response."""

import numpy as np

# One record a gel. The caller fills the fields up to `follows_pose`, and the step fills the rest.
PATCH = np.dtype(
    [
        ("normal_force", "f4"),  # N
        ("friction", "f4"),
        ("load", "f4", 3),  # N, N and N m about the centre of pressure
        ("motion", "f4", 3),  # m, m and rad of the object since the last step
        ("sliding", "f4"),  # 1: `motion` drives the shear; 0: `load` does
        (
            "follows_pose",
            "f4",
        ),  # 1: the poses set `motion`, which drives it. A `load` or `sliding` ends that.
        ("indentation", "f4"),  # m past first touch
        ("approach", "f4"),  # m: the object passes the resting gel by this less the gap
        ("centre", "f4", 2),  # m, of pressure
        ("radius", "f4"),  # m, the pressure's mean distance from its centre
        ("stick_fraction", "f4"),  # of the contact's area
        ("shear_compliance", "f4"),  # m/N
        ("spin_capacity", "f4"),  # N m
        ("shift", "f4", 2),  # m by which the stuck surface has moved along x and y
        ("dent", "f4"),  # m, the gel's part of the indentation; the rest is a soft object's
        ("area", "f4"),  # m^2 in contact
        ("softness", "f4"),  # the gel's compliance over the linear layer's
        ("slip", "f4"),  # 1 if the object slid or spun over the whole contact; only while it `follows_pose`
    ]
)
AT = {name: offset // 4 for name, (_, offset, *_) in (PATCH.fields or {}).items()}
