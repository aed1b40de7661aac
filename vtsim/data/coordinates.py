"""The coordinate frame of each stored array of points, vectors or poses. docs/datasets.md defines them."""

_ARRAYS = {
    "world": (
        "hand_position",
        "position",
        "wrench",
        "press_points",
        "outline",
        "touch_points",
        "soft_vertices",
        "soft_points",
        "soft_strain",
        "soft_stress",
    ),
    "sensor": (
        "force",
        "torque",
        "shear",
        "shear_force",
        "normals",
        "markers",
        "marker_positions",
        "obs_markers",
    ),
    "left_sensor": ("relative_motion",),
    "hand": ("gel_twist",),
    "image": ("boxes",),
    "image_from_camera": ("camera_intrinsics",),
    "world_from_object": ("object_pose",),
    "world_from_camera": ("camera_pose",),
    "object_from_sensor": ("sensor_pose",),
}
FRAME_OF = {name: frame for frame, names in _ARRAYS.items() for name in names}
