<?xml version="1.0"?>
<!--
A parallel gripper after the WSG 50-110, pointing down, with a sensor on each finger. SI units.
The hand's origin is midway between the gels' centres. A finger's joint is its gel's distance from there.
-->
<robot name="wsg50">
  <material name="housing"><color rgba="0.55 0.57 0.6 1"/></material>
  <material name="sensor_body"><color rgba="0.04 0.125 0.13 1"/></material>
  <material name="white_glow"><color rgba="0.9 0.92 1 1"/></material>
  <material name="cyan_glow"><color rgba="0.15 0.9 1 1"/></material>
  <material name="blue_glow"><color rgba="0.1 0.45 1 1"/></material>
  <material name="green_glow"><color rgba="0.05 0.95 0.6 1"/></material>
  <material name="red_glow"><color rgba="0.95 0.3 0.5 1"/></material>
  <material name="finger"><color rgba="0.075 0.075 0.07 1"/></material>
  <material name="bracket"><color rgba="0.5 0.48 0.36 1"/></material>
  <material name="steel"><color rgba="0.6 0.62 0.62 1"/></material>
  <material name="gel"><color rgba="0.7 0.7 0.68 1"/></material>

  <link name="hand">
    <inertial><origin xyz="0 0 0.186"/><mass value="1.2"/><inertia ixx="0.002" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual name="metal"><origin xyz="0 0 0.186"/><geometry><box size="0.146 0.05 0.072"/></geometry><material name="housing"/></visual>
    <collision><origin xyz="0 0 0.186"/><geometry><box size="0.146 0.05 0.072"/></geometry></collision>
  </link>

  <joint name="left_finger" type="prismatic">
    <parent link="hand"/><child link="left_finger"/><axis xyz="-1 0 0"/>
    <limit lower="0" upper="0.055" effort="40" velocity="0.21"/>
  </joint>
  <link name="left_finger">
    <inertial><mass value="0.05"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.0025 0 0"/><geometry><box size="0.004 0.02 0.02"/></geometry><material name="gel"/></visual>
    <visual><origin xyz="-0.012 0 0.004"/><geometry><box size="0.016 0.028 0.028"/></geometry><material name="white_glow"/></visual>
    <visual><origin xyz="-0.014 0.0155 0"/><geometry><box size="0.02 0.005 0.02"/></geometry><material name="blue_glow"/></visual>
    <visual><origin xyz="-0.013 -0.0165 0.004"/><geometry><box size="0.017 0.006 0.027"/></geometry><material name="green_glow"/></visual>
    <visual><origin xyz="-0.0125 0 0.0178"/><geometry><box size="0.012 0.02 0.001"/></geometry><material name="red_glow"/></visual>
    <visual><origin xyz="-0.0145 0 0.0185"/><geometry><box size="0.012 0.017 0.002"/></geometry><material name="finger"/></visual>
    <visual><origin xyz="-0.03 0 0.006"/><geometry><box size="0.022 0.036 0.03"/></geometry><material name="sensor_body"/></visual>
    <visual><origin xyz="-0.023 0 0.006"/><geometry><box size="0.006 0.033 0.033"/></geometry><material name="cyan_glow"/></visual>
    <visual><origin xyz="-0.042 0 0.052" rpy="0 -0.2 0"/><geometry><box size="0.04 0.036 0.066"/></geometry><material name="sensor_body"/></visual>
    <visual name="metal"><origin xyz="-0.031 0.018 0.032" rpy="1.5708 0 0"/><geometry><cylinder radius="0.002" length="0.003"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="-0.046 0 0.116"/><geometry><box size="0.04 0.032 0.068"/></geometry><material name="finger"/></visual>
    <visual name="metal"><origin xyz="-0.037 0.017 0.099" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0036" length="0.005"/></geometry><material name="steel"/></visual>
    <visual><origin xyz="-0.037 0.0185 0.099" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0017" length="0.0024"/></geometry><material name="finger"/></visual>
    <collision><origin xyz="-0.023 0 0.004"/><geometry><box size="0.038 0.034 0.028"/></geometry></collision>
    <collision><origin xyz="-0.044 0 0.084"/><geometry><box size="0.044 0.036 0.132"/></geometry></collision>
  </link>

  <joint name="right_finger" type="prismatic">
    <parent link="hand"/><child link="right_finger"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.055" effort="40" velocity="0.21"/>
  </joint>
  <link name="right_finger">
    <inertial><mass value="0.05"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual name="sensor"><origin xyz="0.0025 0 0"/><geometry><box size="0.004 0.02 0.02"/></geometry><material name="gel"/></visual>
    <visual name="sensor"><origin xyz="0.012 0 0.004"/><geometry><box size="0.016 0.028 0.028"/></geometry><material name="white_glow"/></visual>
    <visual name="sensor"><origin xyz="0.014 0.0155 0"/><geometry><box size="0.02 0.005 0.02"/></geometry><material name="blue_glow"/></visual>
    <visual name="sensor"><origin xyz="0.013 -0.0165 0.004"/><geometry><box size="0.017 0.006 0.027"/></geometry><material name="green_glow"/></visual>
    <visual name="sensor"><origin xyz="0.0125 0 0.0178"/><geometry><box size="0.012 0.02 0.001"/></geometry><material name="red_glow"/></visual>
    <visual name="sensor"><origin xyz="0.0145 0 0.0185"/><geometry><box size="0.012 0.017 0.002"/></geometry><material name="finger"/></visual>
    <visual name="sensor"><origin xyz="0.03 0 0.006"/><geometry><box size="0.022 0.036 0.03"/></geometry><material name="sensor_body"/></visual>
    <visual name="sensor"><origin xyz="0.023 0 0.006"/><geometry><box size="0.006 0.033 0.033"/></geometry><material name="cyan_glow"/></visual>
    <visual name="sensor"><origin xyz="0.042 0 0.052" rpy="0 0.2 0"/><geometry><box size="0.04 0.036 0.066"/></geometry><material name="sensor_body"/></visual>
    <visual name="sensor metal"><origin xyz="0.031 0.018 0.032" rpy="1.5708 0 0"/><geometry><cylinder radius="0.002" length="0.003"/></geometry><material name="steel"/></visual>
    <visual name="sensor"><origin xyz="0.046 0 0.116"/><geometry><box size="0.04 0.032 0.068"/></geometry><material name="finger"/></visual>
    <visual name="sensor metal"><origin xyz="0.037 0.017 0.099" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0036" length="0.005"/></geometry><material name="steel"/></visual>
    <visual name="sensor"><origin xyz="0.037 0.0185 0.099" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0017" length="0.0024"/></geometry><material name="finger"/></visual>
    <visual name="plain"><origin xyz="0.003 0 0"/><geometry><box size="0.005 0.02 0.02"/></geometry><material name="gel"/></visual>
    <visual name="plain"><origin xyz="0.011 0 0.008"/><geometry><box size="0.012 0.024 0.036"/></geometry><material name="finger"/></visual>
    <visual name="plain"><origin xyz="0.022 0 0.055" rpy="0 0.3 0"/><geometry><box size="0.014 0.026 0.07"/></geometry><material name="finger"/></visual>
    <visual name="plain"><origin xyz="0.036 0 0.118"/><geometry><box size="0.022 0.03 0.064"/></geometry><material name="finger"/></visual>
    <visual name="plain metal"><origin xyz="0.036 0.016 0.115"/><geometry><box size="0.016 0.003 0.045"/></geometry><material name="bracket"/></visual>
    <visual name="plain"><origin xyz="0.037 0.0172 0.1" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0024" length="0.001"/></geometry><material name="finger"/></visual>
    <visual name="plain metal"><origin xyz="0.036 0.0175 0.112" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0022" length="0.002"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0.023 0 0.004"/><geometry><box size="0.038 0.034 0.028"/></geometry></collision>
    <collision><origin xyz="0.044 0 0.084"/><geometry><box size="0.044 0.036 0.132"/></geometry></collision>
  </link>
</robot>
