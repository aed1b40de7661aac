"""`GelPads` with nothing but a force, a friction and moving poses, against Coulomb and Mindlin."""

import numpy as np
import pytest
from trimesh.transformations import rotation_matrix, translation_matrix

from vtsim.errors import InputError
from vtsim.objects.indenters import indenter_surface
from vtsim.tactile import GelPads, TactileSensor, pad_contacts
from vtsim_benchmarks import physics, theory

GEL, LIMIT = physics.HALF_SPACE, physics.FRICTION * physics.FORCE
CONTACT_RADIUS = theory.hertz_radius(GEL, physics.RADIUS, physics.FORCE)
AT_SLIP = theory.mindlin_shift(GEL, CONTACT_RADIUS, LIMIT, LIMIT)


def test_sliding_sticks_then_slips_in_part_then_drags_at_coulombs_limit():
    pads, pose = physics.loaded_sphere(GEL)
    pose[0, :3, 3] = 0.001, -0.001, 0.002  # where it starts is no motion
    pads.step(pose)
    assert not pads.force[0, :2].any()
    for share in (0.2, 0.5, 0.8):
        pose[0, 1, 3] = theory.mindlin_shift(GEL, CONTACT_RADIUS, LIMIT, share * LIMIT) - 0.001  # in place
        pads.step(pose)
        assert pads.force[0] == pytest.approx((0, share * LIMIT, physics.FORCE), abs=0.07 * LIMIT)
        assert not pads.patches["slip"][0]
        assert pads.patches["stick_fraction"][0] == pytest.approx(theory.mindlin_stick(share), abs=0.1)
    pads.step(pose)
    assert pads.force[0, 1] == pytest.approx(0.8 * LIMIT, rel=0.1)  # held still, it keeps its shear
    for sense in (1, -1):
        for _ in range(8):
            pose[0, 1, 3] += sense * AT_SLIP / 2
            pads.step(pose)
        assert pads.force[0, :2] == pytest.approx((0, sense * LIMIT), abs=0.03 * LIMIT)


@pytest.mark.parametrize("step", [5e-5, 5e-4])
def test_a_sharp_tip_drags_at_coulombs_limit_too(step):
    pads = GelPads(TactileSensor(), indenter_surface("cone-60deg"))
    pads.patches["normal_force"], pads.patches["friction"] = 0.5, 1.0
    for x in np.arange(-0.003, 0.003, step):
        pads.step(translation_matrix((x, 0, 0)), step / 0.01)
    assert pads.patches["slip"][0] and pads.force[0] == pytest.approx((0.5, 0, 0.5), abs=0.01)


def test_twisting_about_the_contact_gives_the_torque_of_gross_spin_and_no_force():
    pads, _ = physics.loaded_sphere(GEL)
    for angle in np.linspace(0, -2.4, 9):
        pads.step(translation_matrix((0.003, 0.001, 0)) @ rotation_matrix(angle, (0, 0, 1)))
    assert pads.torque[0] == pytest.approx(-theory.spin_torque(CONTACT_RADIUS, LIMIT), rel=0.07)
    assert np.abs(pads.force[0, :2]).max() < 0.05 * LIMIT


@pytest.mark.parametrize(("travel", "expected"), [(1, 0), (0, -1)])
def test_a_rolling_ball_drags_little_and_one_that_spins_on_the_spot_drags_back(travel, expected):
    pads, _ = physics.loaded_sphere(GEL)
    for angle in np.linspace(-0.15, 0.15, 9):
        turned = rotation_matrix(angle, (0, 1, 0), (0, 0, physics.RADIUS))
        pads.step(translation_matrix((travel * physics.RADIUS * angle, 0, 0.004)) @ turned)
    (contact,) = pad_contacts(pads)
    assert contact.force[0] == pytest.approx(expected * LIMIT, abs=0.04 * LIMIT)
    centre = np.linalg.inv(contact.pose) @ (0, 0, physics.RADIUS, 1)
    assert physics.RADIUS - centre[2] == pytest.approx(CONTACT_RADIUS**2 / physics.RADIUS, rel=0.05)


def test_a_written_load_rules_from_then_on():
    pads, _ = physics.loaded_sphere(GEL)
    for x, load in enumerate((0.3 * LIMIT, 0, 0)):
        pads.patches["load"] = load, 0, 0
        pads.step(translation_matrix((0.001 * x, 0, 0)))
        assert pads.force[0, 0] == pytest.approx(load, abs=0.01 * LIMIT)
    with pytest.raises(InputError, match=r"shape \(1, 4, 4\)"):
        pads.step(np.eye(3))
