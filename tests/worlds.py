"""Moves that the tests of worlds and robots share."""

from contextlib import contextmanager

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from vtsim.scene import World

G = 9.81
BLOCK = trimesh.creation.box((0.03, 0.06, 0.03))


def run(world, ticks):
    for _ in range(ticks):
        world.tick()


def glide(world, shift=(0, 0, 0), turn=(0, 0, 0), ticks=30):
    """Move the hand smoothly, by a shift and a rotation vector in the world's axes."""
    position, orientation = world.arm.state.target
    for share in np.linspace(0, 1, ticks + 1)[1:]:
        share = share**2 * (3 - 2 * share)
        rotation = Rotation.from_rotvec(share * np.array(turn)) * Rotation.from_quat(orientation)
        world.arm.move_to(position + share * np.array(shift), rotation.as_quat())
        world.tick()


def carried(world):
    """The force on the two gels together, in the world."""
    return sum(contact.pose[:3, :3] @ (contact.force * (1, 1, -1)) for contact in world.contacts())


@contextmanager
def holding(robot, shape=BLOCK, mass=0.2, force=5.0, height=0.1, turn=(0, 0, 0), width=0.032, **settings):
    """A world whose hand has taken a shape from the table by its middle, lifted it and turned."""
    with World(robot, **settings) as world:
        middle = (0, 0, -shape.bounds[0, 2])
        body = world.add(shape, middle, mass=mass, friction=0.8)
        world.gripper.move(width, 10.0)
        world.arm.place(middle, (0, 0, 0, 1))
        world.follow(body)
        world.gripper.grip(force)
        run(world, 15)
        glide(world, (0, 0, height - middle[2]))
        if any(turn):
            glide(world, turn=turn, ticks=40)
        run(world, 5)
        yield world, body
