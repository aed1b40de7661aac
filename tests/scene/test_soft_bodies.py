"""Soft objects as bodies in a world."""

import copy
import pickle

import numpy as np
import pytest
import trimesh

from vtsim.errors import InputError
from vtsim.scene import World
from vtsim.soft import Material, SoftObject
from vtsim_benchmarks.large_strain import gripped

G, ASIDE = 9.81, np.array([0.2, 0, 0])


def wait(world, ticks):
    for _ in range(ticks):
        world.tick()


def surface(world, body):
    state = world.soft_state(body)
    return trimesh.Trimesh(state.vertices, state.faces)


def box(*sides):
    return trimesh.creation.box(sides)


def test_it_falls_lands_and_rests_on_its_own_weight():
    with World() as world:
        cube = world.add(SoftObject(0.05, "silicone", cover=None), ASIDE + (0, 0, 0.1), (0.05, 0.1, 0, 1))
        wait(world, 3)
        assert 0.1 - world.pose(cube)[2, 3] == pytest.approx(G * 0.1**2 / 2, rel=0.06)
        wait(world, 30)
        state, weight = world.soft_state(cube), G * world.mass(cube)
        assert world.force_on(cube, world.table) == pytest.approx((0, 0, weight), abs=0.02 * weight)
        assert abs(state.vertices[:, 2].min()) < 1e-5 and surface(world, cube).is_volume
        assert -state.stress[:, 2, 2] @ state.volumes == pytest.approx(weight * 0.025, rel=0.05)


def test_it_slides_by_coulombs_law():
    with World(table_friction=0.3) as world:
        cube = world.add(SoftObject(0.05, "silicone"), ASIDE)
        wait(world, 3)
        for share, slid in ((0.27, 0.0), (0.45, 0.15 * G / 18)):
            start = world.pose(cube)[1, 3]
            for _ in range(10):
                world.push(cube, (0, share * G * world.mass(cube), 0))
                world.tick()
            assert world.pose(cube)[1, 3] - start == pytest.approx(slid, rel=0.15, abs=5e-4)


def test_a_held_bar_swings_at_a_cantilevers_frequency():
    with World(rate=120) as world:
        bar = world.add(
            SoftObject((0.02, 0.16, 0.02), Material(2e5, 0.3, 1100), "cuboid", cover=None), (0, 0, 0.1)
        )
        world.gripper.move(0.019, 20)
        world.arm.place((0, 0, 0.11))
        tip, heights = world.soft_state(bar).points[:, 1].argmax(), []
        for _ in range(54):
            world.tick()
            heights.append(world.soft_state(bar).points[tip, 2])
    lowest = np.flatnonzero(np.diff(np.sign(np.diff(heights))) > 0)
    euler = 3.516 / (2 * np.pi * 0.075**2) * np.sqrt(2e5 * 0.02**2 / 12 / 1100)
    assert len(lowest) >= 3 and 120 / np.diff(lowest)[:2].mean() == pytest.approx(euler, rel=0.2)


@pytest.mark.parametrize(
    ("filler", "bulge", "kept_dent", "kept_volume"),
    [
        ("sponge", (0, 0.06), (-0.01, 0.02), (0.98, 1.01)),
        ("silicone", (0.1, 0.3), (-0.01, 0.01), (0.99, 1.01)),
        ("plasticine", (0.1, 0.3), (0.3, 0.42), (0.97, 1.02)),
        ("granular", (0, 0.2), (0.15, 0.4), (0.7, 0.95)),
        ("loose", (0, 0.1), (0.05, 0.3), (0.7, 0.97)),
    ],
)
def test_each_filler_squeezed_by_40_percent_and_released(filler, bulge, kept_dent, kept_volume):
    side = 0.04
    with World("ag95") as world:
        cube = world.add(SoftObject(side, filler))
        world.gripper.move(side + 0.002, 160)
        world.arm.place((0, 0, side / 2))
        rest = surface(world, cube)
        under_pads = np.hypot(rest.vertices[:, 1], rest.vertices[:, 2] - side / 2) < 0.005
        world.tick()
        world.gripper.move(0.6 * side, 160)
        wait(world, 10)
        squeezed = world.soft_state(cube).vertices
        assert np.abs(squeezed[under_pads, 0]) == pytest.approx(0.3 * side, abs=0.001)
        assert bulge[0] < np.ptp(squeezed[:, 1]) / side - 1 < bulge[1]
        drawn = world.camera.view()[0].corners[:3000].reshape(-1, 3) @ world.pose(cube)[:3, :3].T
        assert np.ptp(drawn[:, 1]) == pytest.approx(np.ptp(squeezed[:, 1]), abs=5e-4)
        world.gripper.move(0.08, 160)
        wait(world, 60)
        released = surface(world, cube)
    assert kept_dent[0] < 1 - 2 * np.abs(released.vertices[under_pads, 0]).mean() / side < kept_dent[1]
    assert kept_volume[0] < released.volume / rest.volume < kept_volume[1]


def test_the_housings_bear_part_of_a_deep_grip_and_nothing_passes_in():
    with World("panda") as world:
        cube = gripped(world, SoftObject(0.05, "sponge"), 8.0, 0.03)
        left, state = world.contacts()[0], world.soft_state(cube)
        assert 1 < left.force[2] < 6 and world.grasp.grip_force == pytest.approx(8, rel=0.03)
        assert world.force_on(cube, world.robot)[2] == pytest.approx(G * world.mass(cube), abs=0.05)
        assert (
            left.pressure.sum() * left.cell_area == pytest.approx(left.force[2], rel=0.02)
            and (left.pressure > 0).mean() > 0.8
        )
        assert world.grasp.slip_distance < 1e-4
    # The triangles' centres and the middles of their edges, against the gel and its bracket.
    corners = state.vertices[state.faces]
    points = np.vstack([corners.mean(axis=1), *((corners + np.roll(corners, 1, axis=1)) / 2).swapaxes(0, 1)])
    x, y, z = ((points - left.pose[:3, 3]) @ left.pose[:3, :3]).T
    height, width = world.sensor.size
    assert np.min([-z, width / 2 - np.abs(x), height / 2 - np.abs(y)], axis=0).max() < 0.001
    assert np.min([-z - 0.00425, z + 0.018, width / 2 - x, 0.012 - np.abs(y)], axis=0).max() < 0.001


@pytest.mark.parametrize("robot", ["wsg50", "panda"])
def test_it_stops_the_hand_at_the_arms_force(robot):
    with World(robot) as world:
        cube = world.add(SoftObject(0.06, "silicone"))
        world.gripper.move(0.01, 10)
        world.arm.place((0, 0, 0.072))
        for height in np.linspace(0.072, 0.03, 20):
            world.arm.move_to((0, 0, height))
            world.tick()
        assert world.force_on(world.robot, cube)[2] == pytest.approx(world.scene.robot.arm_force, rel=0.03)
        assert 0.045 < world.arm.position[2] < 0.06


@pytest.mark.parametrize("support", [box(0.1, 0.1, 0.001), box(0.003, 0.2, 0.003)], ids=["sheet", "rod"])
def test_it_lands_on_thin_fixed_objects(support):
    with World() as world:
        fixed = world.add(support, ASIDE + (0, 0, 0.05), fixed=True)
        cube = world.add(SoftObject(0.06, "silicone"), ASIDE + (0, 0, 0.07))
        wait(world, 12)
        assert world.pose(cube)[2, 3] == pytest.approx(0.05 + support.bounds[1, 2], abs=0.001)
        assert world.force_on(cube, fixed)[2] == pytest.approx(G * world.mass(cube), rel=0.05)


def test_soft_and_rigid_objects_stack():
    with World() as world:
        stack = [
            world.add(box(0.08, 0.08, 0.02), ASIDE + (0, 0, 0.01), mass=0.05),
            world.add(SoftObject(0.06, "sponge"), ASIDE + (0, 0, 0.0201)),
            world.add(SoftObject(0.04, "silicone"), ASIDE + (0, 0.003, 0.0802)),
            world.add(box(0.03, 0.03, 0.02), ASIDE + (0, 0.003, 0.1305), mass=0.1),
        ]
        wait(world, 25)
        for index, (below, body) in enumerate(zip([world.table, *stack], stack, strict=False)):
            assert world.force_on(body, below)[2] == pytest.approx(
                G * sum(map(world.mass, stack[index:])), rel=0.05
            )
        assert 0.125 < world.pose(stack[-1])[2, 3] < 0.13


def test_a_held_tool_passes_its_push_to_the_gels():
    with World() as world:
        cube = world.add(SoftObject(0.06, "silicone"))
        tool = world.add(box(0.02, 0.04, 0.04), (0, 0, 0.08), mass=0.05)
        world.gripper.move(0.021, 20)
        world.arm.place((0, 0, 0.082))
        world.gripper.grip(20)
        wait(world, 8)
        for height in [*np.linspace(0.082, 0.0795, 8), *[0.0795] * 5]:
            world.arm.move_to((0, 0, height))
            world.tick()
        pushed = world.force_on(tool, cube)[2]
        shear = -sum(contact.force[0] for contact in world.contacts())
        assert pushed > 5 and shear == pytest.approx(pushed - G * 0.05, rel=0.05)


def test_a_soft_and_a_rigid_object_share_one_grip():
    with World() as world:
        cube = world.add(SoftObject(0.03, "silicone"), (0.0101, 0, 0))
        block = world.add(box(0.02, 0.03, 0.03), (-0.0151, 0, 0.015), mass=0.03)
        world.gripper.move(0.051, 5)
        world.arm.place((0, 0, 0.015))
        world.gripper.grip(5)
        wait(world, 22)
        assert [contact.force[2] for contact in world.contacts()] == pytest.approx([5, 5], rel=0.05)
        assert world.force_on(block, cube)[0] == pytest.approx(-5, rel=0.05)


@pytest.mark.parametrize("rate", [5, 500])
def test_the_grip_is_the_commanded_one_at_any_rate(rate):
    with World(rate=rate) as world:
        world.add(SoftObject(0.05, "silicone"))
        world.gripper.move(0.0502, 2)
        world.arm.place((0, 0, 0.03))
        world.gripper.grip(2)
        wait(world, 3 + rate // 4)
        assert world.contacts()[0].force[2] == pytest.approx(2, rel=0.03)


def test_a_fixed_one_stays_and_pulls_back():
    with World() as world:
        cube = world.add(SoftObject(0.05, "sponge"), (0, 0, 0.1), fixed=True)
        world.gripper.move(0.052, 10)
        world.arm.place((0, 0, 0.135))
        world.gripper.grip(3)
        wait(world, 6)
        world.arm.move_to((0, 0.003, 0.135))
        wait(world, 6)
        assert (
            world.force_on(world.robot, cube)[1] < -0.5
            and np.abs(world.pose(cube)[:3, 3] - (0, 0, 0.1)).max() < 0.002
        )


def test_a_sleeping_body_wakes_for_a_load_and_keeps_relaxing_first():
    with World() as world:
        cube = gripped(world, SoftObject(0.05, Material(5e4, 0.3, 400), cover=None), 2.0, 0.03)
        world.set_mass(cube, 0.5)
        wait(world, 4)
        assert world.grasp.slip
        world.reset()
        cube = world.add(SoftObject(0.05, Material(5e4, 0.3, 400, 0.4, 0.5), cover=None))
        world.gripper.move(0.052, 40)
        world.arm.place((0, 0, 0.025))
        world.tick()
        world.gripper.move(0.046, 40)
        wait(world, 4)
        early = world.contacts()[0].force[2]
        wait(world, 70)
        relaxed = world.contacts()[0].force[2] / early
        assert relaxed == pytest.approx(0.6 / (0.6 + 0.4 * np.exp(-0.2)), rel=0.07)


def test_its_state_is_saved_copied_and_pickled():
    def go_on(world):
        world.arm.move_to((0, 0.002, 0.028))
        wait(world, 4)
        return np.concatenate([world.soft_state(cube).stress.ravel(), world.contacts()[0].image.ravel()])

    with World() as world:
        cube = world.add(SoftObject(0.05, "plasticine"))
        world.gripper.move(0.052, 30)
        world.arm.place((0, 0, 0.025))
        world.gripper.grip(30)
        wait(world, 5)
        saved, twins = world.get_state(), (copy.deepcopy(world), pickle.loads(pickle.dumps(world)))
        first = go_on(world)
        world.set_state(saved)
        assert all(np.array_equal(first, go_on(one)) for one in (world, *twins))


def test_what_cant_be_solved_says_why():
    with World() as world:
        with pytest.raises(InputError, match="soft object"):
            world.soft_state(world.add("box", ASIDE))
        with pytest.raises(InputError, match="centre of mass"):
            world.add(SoftObject(), centre_of_mass=(0, 0.05, 0.03))
        for index in range(7):
            world.add(SoftObject(), (-0.3, 0.06 * index, 0))
        with pytest.raises(InputError, match="at most 6"):
            world.tick()
