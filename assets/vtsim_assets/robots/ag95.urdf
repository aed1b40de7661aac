<?xml version="1.0"?>
<!--
A gripper after the DH-Robotics AG-95, pointing down, with a sensor on each finger. SI units.
Its stroke, force and mass are the data sheet's. Its outline is approximate, and each finger's linkage is a slide.
The hand's origin is midway between the gels' centres. A finger's joint is its gel's distance from there.
-->
<robot name="ag95">
  <material name="metal"><color rgba="0.62 0.63 0.66 1"/></material>
  <material name="black"><color rgba="0.07 0.07 0.08 1"/></material>
  <material name="sensor_body"><color rgba="0.12 0.12 0.14 1"/></material>
  <material name="gel"><color rgba="0.7 0.7 0.68 1"/></material>

  <link name="hand">
    <inertial><origin xyz="0 0 0.14"/><mass value="0.9"/><inertia ixx="0.0015" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.095"/><geometry><box size="0.13 0.034 0.014"/></geometry><material name="black"/></visual>
    <visual name="metal"><origin xyz="0 0 0.127"/><geometry><box size="0.09 0.06 0.05"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0 0 0.177"/><geometry><cylinder radius="0.0375" length="0.05"/></geometry><material name="black"/></visual>
    <collision><origin xyz="0 0 0.095"/><geometry><box size="0.13 0.034 0.014"/></geometry></collision>
    <collision><origin xyz="0 0 0.152"/><geometry><box size="0.09 0.075 0.1"/></geometry></collision>
  </link>

  <joint name="left_finger" type="prismatic">
    <parent link="hand"/><child link="left_finger"/><axis xyz="-1 0 0"/>
    <limit lower="0" upper="0.0475" effort="160" velocity="0.06"/>
  </joint>
  <link name="left_finger">
    <inertial><mass value="0.05"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.0025 0 0"/><geometry><box size="0.004 0.02 0.02"/></geometry><material name="gel"/></visual>
    <visual><origin xyz="-0.015 0 0.005"/><geometry><box size="0.022 0.028 0.03"/></geometry><material name="sensor_body"/></visual>
    <visual name="metal"><origin xyz="-0.022 0 0.037"/><geometry><box size="0.012 0.022 0.04"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="-0.016 0 0.07" rpy="0 0.35 0"/><geometry><box size="0.012 0.03 0.04"/></geometry><material name="black"/></visual>
    <collision><origin xyz="-0.015 0 0.005"/><geometry><box size="0.022 0.028 0.03"/></geometry></collision>
    <collision><origin xyz="-0.021 0 0.055"/><geometry><box size="0.016 0.028 0.07"/></geometry></collision>
  </link>

  <joint name="right_finger" type="prismatic">
    <parent link="hand"/><child link="right_finger"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.0475" effort="160" velocity="0.06"/>
  </joint>
  <link name="right_finger">
    <inertial><mass value="0.05"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.0025 0 0"/><geometry><box size="0.004 0.02 0.02"/></geometry><material name="gel"/></visual>
    <visual><origin xyz="0.015 0 0.005"/><geometry><box size="0.022 0.028 0.03"/></geometry><material name="sensor_body"/></visual>
    <visual name="metal"><origin xyz="0.022 0 0.037"/><geometry><box size="0.012 0.022 0.04"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0.016 0 0.07" rpy="0 -0.35 0"/><geometry><box size="0.012 0.03 0.04"/></geometry><material name="black"/></visual>
    <collision><origin xyz="0.015 0 0.005"/><geometry><box size="0.022 0.028 0.03"/></geometry></collision>
    <collision><origin xyz="0.021 0 0.055"/><geometry><box size="0.016 0.028 0.07"/></geometry></collision>
  </link>
</robot>
