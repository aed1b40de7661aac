"""Slip models: their parts, their labels and their scores."""

import numpy as np
import pytest
import torch
from matplotlib import cbook
from safetensors.torch import load_file

from vtsim.errors import InputError
from vtsim.frames import read_image
from vtsim_agents import backbones
from vtsim_agents.slip import registry
from vtsim_agents.slip.clips import UNUSED, Clip
from vtsim_agents.slip.evaluate import score
from vtsim_agents.slip.model import flipped, patches, resized
from vtsim_agents.slip.motion import MARKER_X, MARKER_Y, MotionEncoder
from vtsim_agents.slip.vahagn import Gate


def clip_sliding_from(onset, name="thing"):
    """0.3 mm a frame, after frame `onset`."""
    motion = np.zeros((21, 4))
    motion[:, 0] = 3e-4 * np.maximum(np.arange(21) - onset, 0)
    return Clip(name, name, "test", onset >= 20, 21, 5, None, motion, np.arange(21) > onset)


def test_vahagn_has_the_papers_sizes():
    settings, schedule = registry.preset("vahagn", "paper")
    assert (schedule.epochs, schedule.batch_size, schedule.learning_rate) == (200, 48, 8e-4)
    model = registry.MODELS["vahagn"](settings).eval()
    assert model({name: torch.zeros(2, 8, 224, 224, 3) for name in ("vision", "touch")}).shape == (2,)
    shapes = {name: tuple(weights.shape) for name, weights in model.named_parameters()}
    assert shapes["branches.spatial.encoders.touch.positions"] == (64, 768)
    assert shapes["branches.spatial.encoders.touch.output.1.weight"] == (512, 64 * 768)
    assert shapes["branches.temporal.encoders.vision.times"] == (6, 512)
    assert shapes["fusion.weight"] == (512, 2 * 1024)
    assert sum(isinstance(module, Gate) for module in model.modules()) == 6


@pytest.mark.parametrize("modality", ["vision", "touch", "both"])
@pytest.mark.parametrize("name", list(registry.MODELS))
def test_every_weight_of_every_model_gets_a_gradient(name, modality):
    model, _ = registry.prepare(name, "smoke", {"modality": modality}, device="cpu")
    frames = np.random.default_rng(0).integers(0, 255, (2, 8, 48, 64, 3), np.uint8)
    frames[1, 4:] = frames[1, :1]
    windows = {
        key: torch.from_numpy(np.array([model.encoder(key)(one) for one in frames]))
        for key in model.modalities
    }
    model.loss(windows, torch.tensor([1.0, 0.0])).backward()
    assert all(weights.grad is not None and weights.grad.isfinite().all() for weights in model.parameters())


def test_flips_are_one_draw_for_both_modalities():
    torch.manual_seed(0)
    images = torch.arange(4).reshape(1, 1, 2, 2, 1).repeat(200, 3, 1, 1, 1)
    result = flipped({"vision": images, "touch": images})
    assert torch.equal(result["vision"], result["touch"])
    assert result["touch"][:, 2, 0, 0, 0].bincount().tolist() == pytest.approx([50] * 4, abs=18)


def test_patches_are_tiles_in_reading_order():
    image = torch.arange(24).reshape(4, 6, 1)
    assert patches(image, (2, 3)).tolist()[1] == [3, 4, 5, 9, 10, 11]


@pytest.mark.parametrize("architecture", ["resnet18", "vgg16"])
def test_pretrained_backbones_recognise_a_uniform(architecture):
    """Matplotlib's portrait of Grace Hopper is ImageNet's class 652, a military uniform."""
    try:
        path = backbones.weights_file(backbones.PUBLISHED[architecture])
    except InputError:
        pytest.skip("Hugging Face can't be reached")
    photograph = read_image(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    network = backbones.frozen_backbone(architecture, str(path.parent), torch.device("cpu"))
    features = network(backbones.standardised(torch.from_numpy(resized([photograph], (224, 224)))))
    head, key = load_file(path), "fc" if architecture == "resnet18" else "head.fc"
    logits = head[f"{key}.weight"] @ features.reshape(features.shape[1], -1).mean(dim=1) + head[f"{key}.bias"]
    assert 652 in logits.topk(3).indices
    backbones.frozen_backbone.cache_clear()


def test_motion_maps_measure_the_markers_shift():
    """At half the size, and a little short, since flow is shrunk against noise."""

    def gel(dx, dy):
        y, x = np.mgrid[:240, :320]
        dots = np.clip(np.hypot((x - dx) % 30 - 15, (y - dy) % 30 - 15) - 3.5, 0.2, 1)
        return (dots[..., None] * (150, 120, 170)).astype(np.uint8)

    maps = MotionEncoder("touch")([gel(0, 0), gel(1.0, -0.6)])[1, :, 2:-2, 2:-2]
    assert np.median(maps[[MARKER_X, MARKER_Y]], axis=(1, 2)) == pytest.approx((0.5, -0.3), rel=0.25)


def test_a_simulated_window_is_labelled_by_its_own_frames():
    clip = clip_sliding_from(12)  # 0.5 mm is passed in frame 14
    assert clip.labels(8).tolist() == [0] * 7 + [1] * 7
    assert clip.labels(6, "warning").tolist() == [UNUSED] + [0] * 4 + [1] * 3 + [UNUSED] * 8
    assert Clip("", "real", "test", False, 21, 5, None).labels(8).tolist() == [1] * 14


def test_scores_by_hand():
    clips = [clip_sliding_from(12, "a"), clip_sliding_from(20, "b")]
    late, jumpy = np.arange(14) >= 9, np.isin(np.arange(14), (0, 6))
    results = score(clips, [late, jumpy])
    assert results["windows"] == 18 and results["accuracy"] == pytest.approx(15 / 18, abs=1e-4)
    assert [results[key] for key in ("precision", "recall", "false_alarms")] == pytest.approx(
        [5 / 6, 5 / 7, 1 / 11], abs=1e-4
    )
    assert results["accuracy_interval"] == pytest.approx([7 / 9, 8 / 9], abs=1e-4)
    assert results["frames_to_detection"] == 3 and results["by_window"]["0"] == 0.5
