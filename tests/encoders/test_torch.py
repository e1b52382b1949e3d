"""The PyTorch runtime on the processor, and transformers as the oracle for the ONNX graphs."""

import json

import numpy as np
import pytest
import tokenizers
from PIL import Image

from rarefind.encoders import load_encoder, pretrained
from rarefind.encoders.base import SCALES
from rarefind.encoders.checkpoint import find_checkpoint
from rarefind.encoders.torch_model import TorchModel
from rarefind.errors import EncoderError, InvalidInputError

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
PICTURE_SIZES = SIZES | {"image_size": 32, "patch_size": 8}


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(pretrained, "find_gpu", lambda: None)


@pytest.fixture
def encode(monkeypatch, pictures):
    def on_runtime(name, runtime):
        monkeypatch.setenv("RAREFIND_RUNTIME", runtime)
        encoder = load_encoder(str(name))
        encoder.load()
        return encoder.encode(pictures)

    return on_runtime


@pytest.fixture
def save(tmp_path, own_cache):
    def with_processor(model_class, config, processor):
        torch.manual_seed(0)
        model = model_class(config).eval()
        model.save_pretrained(tmp_path / "model")
        settings = {"image_processor_type": processor, "image_mean": 0.5, "image_std": 0.5}
        settings |= {"size": {"shortest_edge": 40}, "crop_size": 32}
        (tmp_path / "model/preprocessor_config.json").write_text(json.dumps(settings))
        return model, str(tmp_path / "model")

    return with_processor


def whole(pictures):
    pixels = np.stack([p.resize((32, 32), Image.Resampling.BILINEAR) for p in pictures])
    return torch.tensor(pixels / 127.5 - 1, dtype=torch.float32).permute(0, 3, 1, 2)


@pytest.mark.parametrize("model", ["siglip", "dinov2", "gated dinov2"])
def test_onnx_and_transformers_agree_on_vectors_and_textures_at_each_scale(
    model, siglip, make_dinov2, pictures, monkeypatch
):
    folder = siglip if model == "siglip" else make_dinov2(swiglu="gated" in model)
    outputs = []
    for runtime in "onnx-float32", "torch":
        monkeypatch.setenv("RAREFIND_RUNTIME", runtime)
        encoder = load_encoder(str(folder))
        outputs.append(np.array([encoder.encode_views(pictures, scale) for scale in SCALES]))
    np.testing.assert_allclose(*outputs, atol=2e-4)
    assert not np.allclose(outputs[0][0], outputs[0][-1], atol=0.01)


@pytest.mark.parametrize("text", ["the lazy dog", "A quick, brown  FOX!"])
def test_onnx_and_transformers_agree_on_text(siglip, text):
    expected = TorchModel(find_checkpoint(str(siglip), None), "cpu", "siglip").encode_text(text)
    np.testing.assert_allclose(load_encoder(str(siglip)).encode_text(text), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["siglip2", "dinov2"])
def test_the_runtimes_can_share_a_collection(name, encode, cosines):
    assert cosines(encode(name, "onnx"), encode(name, "torch")).mean() > 0.99


def test_half_precision_stays_close(dinov2, pictures, cosines):
    model = TorchModel(find_checkpoint(str(dinov2), None), "cpu", "dinov2")
    pixels = np.stack([picture.resize((224, 224)) for picture in pictures])
    half, full = model.encode(pixels, half=True), model.encode(pixels)
    assert half.dtype == np.float32
    assert cosines(half, full).min() > 0.9999
    assert not np.array_equal(half, full)


def test_loading_moves_to_a_gpu_if_there_is_one(dinov2, pictures, monkeypatch, encode):
    expected = encode(dinov2, "torch")
    monkeypatch.delenv("RAREFIND_RUNTIME")
    monkeypatch.setattr(pretrained, "find_gpu", lambda: "cpu")
    encoder = load_encoder(str(dinov2))
    assert not np.array_equal(encoder.encode(pictures), expected)
    encoder.load()
    np.testing.assert_array_equal(encoder.encode(pictures), expected)
    assert encoder.batch_size == 32


def test_a_classifier_without_a_pooler_gives_its_class_token(save, pictures):
    config = transformers.ViTConfig(**PICTURE_SIZES)
    model, folder = save(transformers.ViTForImageClassification, config, "CLIPImageProcessor")
    encoder = load_encoder(folder)
    assert (encoder.side, encoder.identity.dimensions, encoder.reads_text) == (32, 32, False)
    expected = model.vit(whole(pictures)).last_hidden_state[:, 0].detach()
    np.testing.assert_allclose(encoder.encode(pictures), expected, atol=1e-4)
    vectors, textures = encoder.encode_views(pictures, SCALES[-1])
    np.testing.assert_allclose(vectors, expected, atol=1e-4)
    assert textures is None


def test_a_convolutional_model_gives_its_pooled_features(save, pictures):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    model, folder = save(transformers.ResNetModel, config, "CLIPImageProcessor")
    expected = model(whole(pictures)).pooler_output.detach().flatten(1)
    np.testing.assert_allclose(load_encoder(folder).encode(pictures), expected, atol=1e-4)


def test_clip_reads_pictures_and_text(save, pictures):
    text_sizes = SIZES | {"vocab_size": 3, "max_position_embeddings": 5, "eos_token_id": 2}
    config = transformers.CLIPConfig(
        text_config=text_sizes, vision_config=PICTURE_SIZES, projection_dim=12
    )
    model, folder = save(transformers.CLIPModel, config, "CLIPImageProcessor")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "fox": 1, "dog": 2}))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    expected = model(input_ids=torch.tensor([[0, 1]]), pixel_values=whole(pictures))

    encoder = load_encoder(folder)
    vectors = np.vstack([encoder.encode(pictures), encoder.encode_text("a fox")])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    both = torch.cat([expected.image_embeds, expected.text_embeds]).detach()
    np.testing.assert_allclose(vectors, both, atol=1e-4)
    with pytest.raises(InvalidInputError, match="at most 5"):
        encoder.encode_text("a fox " * 3)


def test_missing_weights_are_never_left_random(save, tmp_path):
    config = transformers.ViTConfig(**PICTURE_SIZES)
    _, folder = save(transformers.ViTModel, config, "CLIPImageProcessor")
    config.num_hidden_layers = 2
    config.save_pretrained(folder)
    with pytest.raises(EncoderError, match="lack"):
        load_encoder(folder)
