"""ROS 1 and ROS 2 bags as real slip episodes, one a bag."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.typesys import Stores, get_typestore

from vtsim.data.layout import RGB
from vtsim.data.reader import open_dataset
from vtsim.data.real import LABELS, TIMESTAMP, appending, labelled_grasp, started
from vtsim.errors import InputError, check_choice, check_count
from vtsim.frames import STREAM_WORDS, decode_image

MAX_BYTES = 2 << 30  # of one bag's images, decoded
MAX_GAP = 0.25  # s from a tactile frame to the nearest message of each other topic
_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_TYPES = {
    "touch": _IMAGES,
    "vision": _IMAGES,
    "wrench": ("geometry_msgs/msg/WrenchStamped",),
    "joints": ("sensor_msgs/msg/JointState",),
}
_ENCODINGS = {  # each with its channels
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
}


@dataclass(frozen=True)
class Topics:
    """One that is left out is found by its type and its name, if only one fits."""

    touch: tuple[str, ...] = ()  # the left finger's, then the right's
    vision: tuple[str, ...] = ()
    wrench: tuple[str, ...] = ()
    joints: tuple[str, ...] = ()

    def found_in(self, types: dict[str, str]) -> "Topics":
        chosen = {}
        for role, accepted in _TYPES.items():
            typed = [topic for topic, kind in types.items() if kind in accepted]
            for topic in (given := getattr(self, role)):
                check_choice(f"{role} topic", topic, typed)
            fitting = [topic for topic in typed if accepted != _IMAGES or self._role(topic) == role]
            chosen[role] = given or tuple(fitting)
            if not given and (len(fitting) > 1 or (role == "touch" and not fitting)):
                raise InputError(f"name its {role} topic with --{role}; it has {', '.join(typed) or 'none'}")
            check_count(f"the number of {role} topics", len(chosen[role]), 0, 1 + (role == "touch"))
        return replace(self, **chosen)

    def _role(self, topic: str) -> str:
        if topic in self.touch + self.vision or "depth" in topic.lower():
            return ""
        return "touch" if re.search(STREAM_WORDS["touch"], topic.lower()) else "vision"


def import_bags(
    bags: Sequence[Path], out: Path, topics: Topics, label: str, name: str | None, lift_frame: int
) -> dict[str, Any]:
    """A bag that the dataset already holds is skipped."""
    check_choice("label", label, LABELS)
    added, skipped = 0, []
    with appending(out, "slip") as add:
        held = {(row.get("bag"), row["started"]) for row in open_dataset(out).labels()}
        for bag in bags:
            try:
                arrays = _read(bag, topics)
                check_count("lift_frame", lift_frame, 0, len(arrays["timestamp"][0]) - 1)
            except (AnyReaderError, InputError, OSError) as error:
                raise InputError(f"{bag}: {error}") from error
            if (key := (bag.name, started(arrays["timestamp"][0][0]))) in held:
                skipped.append(str(bag))
                continue
            grasp = labelled_grasp(
                arrays, LABELS[label], object=name or bag.stem, lift_frame=lift_frame, bag=bag.name
            )
            add(grasp._replace(frames={"wrench": "force_sensor"}))  # as published, not in the world's axes
            held.add(key)
            added += 1
    return {"out": str(out), "added": added, "already_there": skipped, "episodes": len(open_dataset(out))}


def _read(bag: Path, topics: Topics) -> dict[str, tuple[np.ndarray, str]]:
    """A frame for each message of the first tactile topic, while every topic is running."""
    with AnyReader([bag], default_typestore=get_typestore(Stores.LATEST)) as reader:
        topics = topics.found_in({link.topic: link.msgtype for link in reader.connections})
        names = topics.touch + topics.vision + topics.wrench + topics.joints
        stamps = {topic: np.array([stamp for stamp, _ in _messages(reader, topic)]) for topic in names}
        if empty := [topic for topic in names if not len(stamps[topic])]:
            raise InputError(f"{empty[0]} has no messages")
        first, last = max(map(np.min, stamps.values())), min(map(np.max, stamps.values()))
        times = np.sort(stamps[topics.touch[0]])
        times = times[(times >= first - MAX_GAP / 10) & (times <= last + MAX_GAP / 10)]
        if not len(times):
            raise InputError(f"the stamps of {', '.join(names)} don't overlap; are they on one clock?")
        room = MAX_BYTES // len(topics.touch + topics.vision)
        nearest = {topic: _nearest(topic, stamps[topic], times) for topic in names}
        read = {topic: _sampled(reader, topic, nearest[topic], room) for topic in names}
    if len({read[topic].shape for topic in topics.touch}) > 1:
        raise InputError("the two tactile topics differ in size")
    arrays = {"timestamp": (times, TIMESTAMP), "tactile": (np.stack([read[t] for t in topics.touch], 1), RGB)}
    for key, topic in zip(("tactile_time", "vision_time"), topics.touch[:1] + topics.vision, strict=False):
        arrays[key] = stamps[topic][nearest[topic]] - times[0], "s"
    others = (
        ("vision", "vision", RGB),
        ("wrench", "wrench", "N, N m"),
        ("joints", "joint_positions", "rad or m"),
    )
    return arrays | {key: (read[t], unit) for role, key, unit in others for t in getattr(topics, role)}


def _messages(reader: AnyReader, topic: str) -> Iterator[tuple[float, Any]]:
    """With the stamp of its header, or where that is unset the time at which it was recorded."""
    for link, recorded, raw in reader.messages([link for link in reader.connections if link.topic == topic]):
        message: Any = reader.deserialize(raw, link.msgtype)
        yield message.header.stamp.sec + message.header.stamp.nanosec / 1e9 or recorded / 1e9, message


def _nearest(topic: str, stamps: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The number of the message that is nearest to each of `times`."""
    order = stamps.argsort(kind="stable")
    nearest = order[np.searchsorted((stamps[order][1:] + stamps[order][:-1]) / 2, times)]
    if (gap := np.abs(stamps[nearest] - times).max()) > MAX_GAP:
        raise InputError(f"{topic} is silent for over {gap:.2f} s")
    return np.asarray(nearest)


def _sampled(reader: AnyReader, topic: str, nearest: np.ndarray, room: int) -> np.ndarray:
    values: dict[int, np.ndarray] = {}
    wanted = set(nearest.tolist())
    for number, (_, message) in enumerate(_messages(reader, topic)):
        if number in wanted:
            values[number] = _value(message, topic)
            if values[number].nbytes * len(nearest) > room:
                raise InputError(f"its images exceed {MAX_BYTES >> 30} GB; cut it to one grasp")
    if len({value.shape for value in values.values()}) > 1:
        raise InputError(f"the messages of {topic} differ in size")
    return np.array([values[number] for number in nearest.tolist()])


def _value(message: Any, topic: str) -> np.ndarray:
    if hasattr(message, "wrench"):
        parts = message.wrench.force, message.wrench.torque
        numbers = np.array([(part.x, part.y, part.z) for part in parts], np.float32).ravel()
    elif hasattr(message, "position"):  # by name, since publishers differ in their order
        numbers = np.array([place for _, place in sorted(zip(message.name, message.position, strict=False))])
    else:
        return _image(message, topic)
    if not np.isfinite(numbers).all():
        raise InputError(f"{topic} holds a number that is not finite")
    return numbers.astype(np.float32)


def _image(message: Any, topic: str) -> np.ndarray:
    if hasattr(message, "format"):
        return decode_image(message.data)
    check_choice(f"encoding of {topic},", message.encoding, _ENCODINGS)
    channels, conversion = _ENCODINGS[message.encoding]
    if len(message.data) != message.height * message.step or message.step < message.width * channels:
        raise InputError(f"an image of {topic} is not the size that it states")
    rows = message.data.reshape(message.height, -1)[:, : message.width * channels]
    image = rows.reshape(message.height, message.width, channels)
    return np.array(image if conversion is None else cv2.cvtColor(image, conversion))
