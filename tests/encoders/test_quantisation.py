"""The int8 model, and the checks that guard it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.linalg import hadamard as sylvester

from rarefind.encoders import onnx_pictures
from rarefind.encoders.checkpoint import find_checkpoint
from rarefind.encoders.families import shape_of
from rarefind.encoders.quantisation import hadamard, quantise_weight
from rarefind.encoders.spot_check import SpotChecked


def model_and_pixels(folder, pictures):
    checkpoint = find_checkpoint(str(folder), None)
    shape = shape_of(checkpoint)
    return (checkpoint, shape), np.stack([p.resize((shape.side,) * 2) for p in pictures])


@pytest.mark.parametrize("size", [1, 2, 32])
def test_hadamard_is_sylvesters(size):
    np.testing.assert_allclose(hadamard(size), sylvester(size) / np.sqrt(size), rtol=1e-6)


@pytest.mark.parametrize("inputs", [64, 7])
def test_weights_round_closely_and_cannot_saturate_a_16_bit_pair(inputs):
    weight = np.random.default_rng(0).normal(size=(500, inputs)).astype(np.float32)
    weight[0], weight[1], weight[2] = 0, 1, -1
    codes, scales = quantise_weight(weight)
    assert (np.abs(codes * scales[:, None] - weight) <= 0.501 * scales[:, None]).all()
    assert (scales <= 2.001 * np.abs(weight).max(axis=1) / 127 + 1e-20).all()
    pairs = codes[:, : inputs // 2 * 2].astype(int).reshape(500, -1, 2)
    for activations in ([255, 255], [255, 0], [0, 255]):
        assert np.abs(pairs @ activations).max() < 2**15


@pytest.mark.parametrize("model", ["siglip", "gated dinov2"])
def test_int8_stays_close_to_float32(model, siglip, make_dinov2, pictures, cosines):
    folder = siglip if model == "siglip" else make_dinov2(swiglu=True)
    model, pixels = model_and_pixels(folder, pictures)
    fast, exact = onnx_pictures.int8_tower(*model), onnx_pictures.float32_tower(*model)
    assert cosines(fast(pixels), exact(pixels)).min() > 0.998
    assert not np.array_equal(fast(pixels), exact(pixels))


def test_int8_survives_an_outlying_channel(dinov2, pictures, cosines):
    """With this channel, int8 without the Hadamard turn falls below the bound."""
    weights = load_file(dinov2 / "model.safetensors")
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        weights[f"{layer}.mlp.fc1.bias"][5] = 150
        weights[f"{layer}.mlp.fc2.weight"][:, 5] = 0
    save_file(weights, dinov2 / "model.safetensors")
    model, pixels = model_and_pixels(dinov2, pictures)
    fast, exact = onnx_pictures.int8_tower(*model), onnx_pictures.float32_tower(*model)
    assert cosines(fast(pixels), exact(pixels)).min() > 0.98


@pytest.mark.parametrize(("seconds", "winner"), [((2, 2), "int8"), ((3, 2), "float32")])
def test_int8_is_used_unless_it_is_slower(dinov2, pictures, monkeypatch, seconds, winner):
    model, pixels = model_and_pixels(dinov2, pictures)
    expected = getattr(onnx_pictures, f"{winner}_tower")(*model)(pixels)
    clock = iter(seconds)  # a second race would exhaust it
    monkeypatch.setattr(onnx_pictures, "_seconds", lambda *_: next(clock))
    for _ in range(2):
        np.testing.assert_array_equal(onnx_pictures.fastest_tower(*model)(pixels), expected)


class Towers:
    """A "picture" is one number, the error that the fast tower makes on it."""

    def __init__(self):
        self.exact_pictures = 0
        self.checked = SpotChecked(self.fast, self.exact)

    def fast(self, errors):
        return np.c_[np.ones(len(errors)), errors]

    def exact(self, errors):
        self.exact_pictures += len(errors)
        return np.c_[np.ones(len(errors)), np.zeros(len(errors))]

    def errors_left(self, batches):
        return [self.checked(np.full(4, error))[:, 1].max() for error in batches]


def test_a_faithful_tower_is_kept_and_seldom_checked():
    towers = Towers()
    assert towers.errors_left([0.01] * 500) == [0.01] * 500
    assert 5 < towers.exact_pictures < 0.005 * 2000


def test_a_tower_that_errs_from_the_start_yields_no_vector(caplog):
    assert Towers().errors_left([0.5] * 100) == [0] * 100
    assert caplog.text.count("float32") == 1


def test_no_thread_slips_past_the_first_checks():
    towers, all_checking = Towers(), threading.Barrier(6, timeout=10)

    def exact(errors):
        if len(errors) == 1:
            all_checking.wait()
        return towers.exact(errors)

    checked = SpotChecked(towers.fast, exact)
    with ThreadPoolExecutor(6) as pool:
        assert not np.vstack([*pool.map(checked, np.full((6, 4), 0.5))])[:, 1].any()


def test_a_tower_that_starts_to_err_is_soon_dropped():
    assert Towers().errors_left([0.01] * 100 + [0.5] * 200)[100 + 64 :] == [0] * 136


def test_one_odd_picture_does_not_cost_the_fast_tower():
    assert Towers().errors_left([0.5] + [0.01] * 99) == [0] + [0.01] * 99


def test_an_overflow_is_never_returned():
    assert Towers().errors_left([0.01] * 9 + [np.inf, np.nan])[-2:] == [0, 0]
