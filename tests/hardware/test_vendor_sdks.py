"""The arms against their SDKs' own signatures, the cameras on files, and the tracker on real frames."""

import re
import time

import cv2
import numpy as np
import pytest
import rtde_control
import rtde_receive
from helpers import video

from vtsim.data.slip2018 import read_slip2018
from vtsim.frames import read_image
from vtsim.hardware import UR5, Aubo, DeviceError, Digit, GelSightMini, RealSense, Webcam
from vtsim.hardware.cameras import fitted
from vtsim.tactile.tracking import MarkerTracker

POSE = [0.4, 0.1, 0.3, 0.0, 3.14, 0.0]
KINDS = {
    "Sequence": list,
    "list": list,
    "List": list,
    "Float": float,
    "float": float,
    "bool": bool,
    "Int": int,
    "int": int,
    "str": str,
}


def accepts(documentation, arguments):
    """Whether one of the signatures at the top of a pybind11 docstring takes these."""
    for listed in re.findall(r"\(self: [\w.]+(.*)\) ->", documentation):
        parameters = re.split(r", \w+: ", listed)[1:]
        kinds = [KINDS.get(next(iter(re.findall("|".join(KINDS), one)), None)) for one in parameters]
        if sum(" = " not in one for one in parameters) <= len(arguments) <= len(parameters) and all(
            type(argument) is kind for argument, kind in zip(arguments, kinds, strict=False)
        ):
            return True
    return False


def stand_in(real, calls, answers):
    """Takes only the calls that the compiled class does, and connects to nothing."""

    class Checked:
        def __init__(self, *arguments):
            assert accepts(real.__init__.__doc__, arguments) or not arguments
            calls.append((real.__name__, arguments))

        def __getattr__(self, name):
            def call(*arguments):
                assert accepts(getattr(real, name).__doc__, arguments), (name, arguments)
                calls.append((name, arguments))
                return answers[name]() if callable(answers.get(name)) else answers.get(name, 0)

            return call

    return Checked


def test_the_check_refuses_wrong_arguments():
    servo = rtde_control.RTDEControlInterface.servoL.__doc__
    assert accepts(servo, (POSE, *[0.1] * 5))
    assert not accepts(servo, (POSE, *[0.1] * 4)) and not accepts(servo, (0.1, POSE, *[0.1] * 4))


def test_the_ur5_calls_fit_its_sdk(monkeypatch):
    calls = []
    answers = {
        "getTimestamp": time.time,
        "isConnected": True,
        "getActualTCPPose": POSE,
        "servoL": True,
        "setWatchdog": True,
    }
    for module, name in ((rtde_receive, "RTDEReceiveInterface"), (rtde_control, "RTDEControlInterface")):
        monkeypatch.setattr(module, name, stand_in(getattr(module, name), calls, answers))
    with UR5("arm.invalid", 0.01, timeout=0.1) as arm:
        assert arm.position.tolist() == POSE[:3] and "RTDEControlInterface" not in dict(calls)
        arm.move_to(np.array([0.4, 0.1, 0.31]))
        pose, _, _, period, lookahead, gain = dict(calls)["servoL"]
        assert (pose, period) == ([0.4, 0.1, 0.31, *POSE[3:]], 0.01)
        assert 0.03 <= lookahead <= 0.2 and 100 <= gain <= 2000
        answers["getTimestamp"] = 1.0
        with pytest.raises(DeviceError, match="stopped sending"):
            for _ in range(2):
                _ = arm.position
                time.sleep(0.15)
    assert [name for name, _ in calls[-4:]] == ["servoStop", "stopScript", "disconnect", "disconnect"]


def test_the_aubo_calls_fit_its_sdk(monkeypatch):
    pyaubo_sdk = pytest.importorskip("pyaubo_sdk")
    calls, answers = (
        [],
        {"hasConnected": True, "getRobotNames": ["rob1"], "getTcpPose": POSE, "isServoModeEnabled": True},
    )
    for name in ("RobotInterface", "MotionControl", "RobotState"):
        answers[f"get{name}"] = stand_in(getattr(pyaubo_sdk, name), calls, answers)
    monkeypatch.setattr(pyaubo_sdk, "RpcClient", stand_in(pyaubo_sdk.RpcClient, calls, answers))
    with Aubo("arm.invalid", 0.01, "user", "word") as arm:
        assert arm.position.tolist() == POSE[:3] and "setServoMode" not in dict(calls)
        arm.move_to(np.array([0.4, 0.1, 0.31]))
        assert dict(calls)["servoCartesian"][0] == [0.4, 0.1, 0.31, *POSE[3:]]
        answers["servoCartesian"] = 2
        with pytest.raises(DeviceError, match="refused a target"):
            arm.move_to(np.array([0.4, 0.1, 0.32]))
    assert [name for name, _ in calls[-3:]] == ["setServoMode", "stopLine", "disconnect"]


def test_a_camera_gives_its_newest_frame_and_then_its_end(tmp_path):
    frames = [np.full((24, 32, 3), (number, 0, 255), np.uint8) for number in range(60)]
    with Webcam(video(tmp_path / "count.avi", frames), (24, 32)) as camera:
        camera.stream.wait(10, timeout=5)
        red, _, blue = camera.image()[0, 0]
        assert red >= 10 and blue == 255
        with pytest.raises(DeviceError, match="no more frames"):
            camera.stream.wait(60, timeout=20)
        with pytest.raises(DeviceError):
            camera.image()


def test_the_mini_is_cropped_and_the_digit_turned_as_their_makers_do(tmp_path):
    frame = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
    path = video(tmp_path / "still.avi", [frame] * 20, rate=5)
    with Digit(path) as digit, GelSightMini(path, (168, 224)) as mini:
        assert np.array_equal(digit.image(), frame.transpose(1, 0, 2)[::-1])
        assert np.array_equal(mini.image(), frame[36:-36, 48:-48])


def test_the_realsense_aligns_depth_to_colour(tmp_path):
    """Its depth camera is 50 mm to the side, so at 0.5 m and 60 pixels of focal length an edge moves by 6."""
    rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)  # which needs libusb
    device, path = rs.software_device(), tmp_path / "scene.db3"
    lens, sensors = rs.intrinsics(), []
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = 64, 48, 60, 60, 31.5, 23.5
    counts = np.zeros((48, 64), np.uint16)
    counts[:, 20:40] = 500
    kinds = (
        (rs.stream.depth, rs.format.z16, counts),
        (rs.stream.color, rs.format.rgb8, np.full((48, 64, 3), (200, 9, 30), np.uint8)),
    )
    for number, (kind, layout, pixels) in enumerate(kinds):
        stream, sensor = rs.video_stream(), device.add_sensor(str(kind))
        stream.type, stream.fmt, stream.uid, stream.bpp = kind, layout, number, pixels[0, 0].nbytes
        stream.width, stream.height, stream.fps, stream.intrinsics = 64, 48, 30, lens
        sensors.append((sensor, sensor.add_video_stream(stream), pixels))
    sensors[0][0].add_read_only_option(rs.option.depth_units, 0.001)
    aside = rs.extrinsics()
    aside.rotation, aside.translation = np.eye(3).ravel().tolist(), [0.05, 0, 0]
    sensors[0][1].register_extrinsics_to(sensors[1][1], aside)
    recorder = rs.recorder(str(path), device)
    for live, (_, profile, _) in zip(recorder.query_sensors(), sensors, strict=True):
        live.open(profile)
        live.start(lambda frame: None)
    for number in range(15):
        for sensor, profile, pixels in sensors:
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = pixels, pixels[0, 0].nbytes, pixels[0].nbytes
            frame.timestamp, frame.frame_number, frame.depth_units = number * 1e3 / 30, number, 0.001
            frame.domain, frame.profile = (
                rs.timestamp_domain.hardware_clock,
                profile.as_video_stream_profile(),
            )
            sensor.on_video_frame(frame)
        time.sleep(1 / 30)
    for live in recorder.query_sensors():
        live.stop()
        live.close()
    del recorder, live

    with RealSense(path, timeout=5) as camera:
        rgb, depth = camera.read()
    assert rgb[0, 0].tolist() == [200, 9, 30] and camera.intrinsics[0].tolist() == [60, 0, 32]
    assert depth[24, 27:45] == pytest.approx(0.5) and not depth[24, :25].any()


def test_the_tracker_keeps_identities_on_real_frames(real_data):
    """Played forwards and back, each marker ends where it began. Optical flow is a second opinion."""
    for grasp in read_slip2018(real_data("slip-sample"))[0]:
        frames = [fitted(read_image(path), (240, 320)) for path in grasp.touch]
        tracker = MarkerTracker(frames[0])
        followed = tracker.rest.astype(np.float32)
        inner = ((followed > 20) & (followed < (300, 220))).all(axis=1)
        for before, frame in zip(frames, frames[1:], strict=False):  # noqa: RUF007
            shifts = tracker.track(frame)
            followed = cv2.calcOpticalFlowPyrLK(before, frame, followed, None, winSize=(15, 15), maxLevel=1)[
                0
            ]
        apart = np.linalg.norm(tracker.rest + shifts - followed, axis=1)[inner]
        assert inner.sum() > 40 and np.percentile(apart, 95) < tracker.pitch / 4, grasp.touch[0]
        back = [tracker.track(frame) for frame in frames[::-1]][-1]
        assert np.abs(back).max() < 0.5, grasp.touch[0]
