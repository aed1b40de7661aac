"""The PyBullet world: the gripper, the objects and the camera that rides along."""
