"""Mount a sensor on a link of your own PyBullet scene. Here the "robot" is a slab, and a ball rests on it."""

import pybullet as p

from vtsim.scene import MountedSensor
from vtsim.tactile import TactileSensor

client = p.connect(p.DIRECT)
p.setGravity(0, 0, -9.81)
robot = p.createMultiBody(0, p.createCollisionShape(p.GEOM_BOX, halfExtents=(0.01, 0.008, 0.002)))
p.createMultiBody(0.1, p.createCollisionShape(p.GEOM_SPHERE, 0.006), basePosition=(0.003, 0, 0.009))

gel = MountedSensor(TactileSensor("gelsight-mini"), robot, link=-1, position=(0, 0, 0.002), client=client)
for _ in range(120):
    p.stepSimulation()
    contact = gel.read(duration=1 / 240)
print(f"{contact.force[2]:.2f} N on a {contact.image.shape} image")
