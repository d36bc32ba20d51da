"""The four DLA-34 networks, layer by layer, against what their authors' code gave on seeded weights."""

import cv2
import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torchvision.ops import deform_conv2d

from helpers import build
from lbt_plugins.trackers.networks.dla import deformable, trades_model
from lbt_plugins.trackers.networks.dla.heads import Head, best_peaks
from lbt_plugins.trackers.networks.dla.prior import draw_prior
from lbt_plugins.trackers.networks.dla.trades_model import Earlier
from lbt_plugins.trackers.networks.dla.views import View

NAMES = ["centertrack", "trades", "fairmot", "gsdt"]
SIZE = (160, 96)


def loaded(references, name):
    return build("tracker", f"{name}:weights={references.checkpoint(name)}", device="cpu").model


def forward(model, name, inputs):
    """The outputs under the reference's names, and the map that the heads read."""
    of_trunk = [inputs[key] for key in (("image", "previous", "prior") if name == "centertrack" else ("image",))]
    outputs = dict(zip(["level2", "level3", "level4", "level5"], model.base(*of_trunk), strict=True))
    outputs["features"] = features = model.features(*of_trunk)
    if name == "trades":
        current = model.encode(inputs["image"])
        earlier = [Earlier(model.encode(inputs[f"previous_{k}"]), inputs[f"prior_{k}"]) for k in (1, 2)]
        features, outputs["tracking_offset"] = model.mix(current, earlier)
        outputs["embedding"] = current.embedding
    outputs |= {key: head(features) for key, head in model.named_children() if isinstance(head, Head)}
    return outputs, features


@pytest.mark.parametrize("name", NAMES)
def test_the_forward_pass_gives_the_authors_outputs(references, name, monkeypatch):
    monkeypatch.setattr(trades_model, "PRODUCTS_A_PIECE", 7 * 240)  # Several pieces, and a shorter last one.
    monkeypatch.setattr(deformable, "SAMPLES_A_PIECE", 100 * 9)
    outputs, _ = forward(loaded(references, name), name, references.forward_inputs(name))
    expected = {key.removeprefix("forward_") for key in references.arrays(name) if key.startswith("forward_")}
    after_the_graph = {"edges", "hm", "wh", "id", "reg"} if name == "gsdt" else set()
    assert set(outputs) == expected - after_the_graph
    references.assert_forward(name, outputs)


@pytest.mark.parametrize("name", ["centertrack", "trades", "fairmot"])
def test_off_the_cpu_every_tensor_is_made_on_the_networks_device(references, name):
    """The `meta` device takes a GPU's paths, and refuses to mix with the host."""
    model = loaded(references, name).to("meta")
    inputs = {key: values.to("meta") for key, values in references.forward_inputs(name).items()}
    outputs, features = forward(model, name, inputs)
    boxes = model.boxes(features, best_peaks(outputs["hm"], 5).cells)
    assert boxes.is_meta and boxes.shape == (5, 4)


def test_at_the_published_size_no_piece_of_the_cost_volume_passes_17_megabytes():
    sizes = []

    class Measuring(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            result = function(*arguments, **options or {})
            if isinstance(result, torch.Tensor):
                sizes.append(result.numel() * result.element_size())
            return result

    embedding = torch.empty(1, 128, 544 // 4, 960 // 4, device="meta")
    with Measuring():
        offsets = trades_model.tracking_offsets(embedding, embedding)
    assert offsets.shape == (1, 2, 136, 240) and 1e6 < max(sizes) < 17e6


@pytest.mark.parametrize("reach", [0.0, 1.5, 30.0, 1e12])
@torch.no_grad()
def test_the_cpus_deformable_convolution_is_torchvisions(reach):
    torch.manual_seed(0)
    layer = deformable.DeformableConv(5, 7)
    features = torch.randn(1, 5, 9, 13)
    offsets = reach * torch.randn(1, 18, 9, 13)
    mask = torch.rand(1, 9, 9, 13)
    expected = deform_conv2d(features, offsets, layer.weight, layer.bias, padding=1, mask=mask)
    torch.testing.assert_close(layer.deformed(features, offsets, mask), expected, rtol=0, atol=1e-5)


@torch.no_grad()
def test_a_head_read_at_cells_equals_its_whole_map_at_the_edges_too():
    torch.manual_seed(0)
    head = Head(3)
    features = torch.randn(1, 64, 4, 6)
    cells = torch.cartesian_prod(torch.arange(6), torch.arange(4))
    torch.testing.assert_close(head.at(features, cells), head(features)[0].permute(2, 1, 0).flatten(0, 1))
    assert head.at(features, cells[:0]).shape == (0, 3)


def test_peaks_are_local_maxima_within_their_class():
    logits = torch.full((1, 3, 5, 8), -200.0)
    logits[0, 2, 1, 6] = 3
    logits[0, 2, 2, 7] = 2  # Beside a higher one.
    logits[0, 0, 2, 7] = 1
    peaks = best_peaks(logits, 3)
    assert (peaks.cells[:2].tolist(), peaks.labels[:2].tolist()) == ([[6, 1], [7, 2]], [2, 0])
    assert peaks.scores.tolist() == pytest.approx([1 / (1 + np.exp(-3)), 1 / (1 + np.exp(-1)), 0])


@pytest.mark.parametrize("name", NAMES)
def test_inputs_are_the_authors_pixels(references, name):
    for path, expected in zip(sorted(references.clip.iterdir()), references.arrays(name)["inputs"], strict=True):
        image = cv2.imread(str(path))
        if name in ("centertrack", "trades"):
            placed = View.by_longer_side(image, SIZE).warped(image)
        else:
            placed = View.whole(image, SIZE).letterboxed(image)
        assert np.array_equal(placed[..., ::-1], expected)


@pytest.mark.parametrize("name", ["centertrack", "trades"])
def test_priors_are_the_authors(references, name):
    arrays = references.arrays(name)
    view = View.by_longer_side(np.empty((150, 200, 3)), SIZE)
    rows = arrays["detections"]
    for number, expected in enumerate(arrays["prior"], 1):
        boxes = rows[(rows[:, 0] == number - 1) & (rows[:, 5] >= 0.5), 1:5]
        np.testing.assert_allclose(draw_prior(boxes, view), expected.squeeze(), rtol=0, atol=1e-6)
    assert arrays["prior"].max() == 1


def test_a_prior_skips_a_box_outside_the_input_and_centres_one_on_its_part_inside():
    view = View.by_longer_side(np.empty((96, 160, 3)), SIZE)
    assert not draw_prior(np.array([(170.0, 10, 200, 60), (10, -50, 40, 0)]), view).any()
    assert np.argwhere(draw_prior(np.array([(-40.0, 20, 8, 200)]), view) == 1).tolist() == [[57, 4]]


@pytest.mark.parametrize(("width", "height"), [(150, 400), (400, 150), (333, 777), (64, 40)])
@pytest.mark.parametrize("fit", ["warped", "letterboxed"])
def test_a_spot_in_the_input_maps_back_to_its_place_in_a_frame_of_any_shape(width, height, fit):
    image = np.zeros((height, width, 3), np.uint8)
    box = np.round(np.array([0.2, 0.4, 0.5, 0.55]) * (width, height, width, height)).astype(int)
    image[box[1] : box[3], box[0] : box[2]] = 255
    view = View.by_longer_side(image, SIZE) if fit == "warped" else View.whole(image, SIZE)
    rows, columns = np.nonzero(getattr(view, fit)(image)[..., 0] > 140)
    seen = np.array([(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)])
    assert view.from_cells(seen / 4)[0] == pytest.approx(box, abs=1.5 / view.scale)
    longer = 160 / max(width, height)
    assert view.scale == (longer if fit == "warped" else min(160 / width, 96 / height))


def test_an_odd_pixel_of_grey_goes_to_the_right():
    image = np.zeros((96, 45, 3), np.uint8)
    assert View.whole(image, SIZE).letterboxed(image)[0, :, 0].tolist() == [128] * 57 + [0] * 45 + [128] * 58
