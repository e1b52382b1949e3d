"""Tiny random checkpoints, saved as transformers saves them."""

import io
import json

import numpy as np
import pytest
import sentencepiece
from PIL import Image
from safetensors.numpy import save_file

WIDTH, HIDDEN, LAYERS, HEADS, VOCABULARY, TEXT_LENGTH = 64, 96, 2, 4, 40, 32
LAYER_SIZES = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}


class RandomWeights(dict):
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def table(self, name, *shape, mean=0.0, spread=0.3):
        self[name] = self.random.normal(mean, spread, shape).astype(np.float32)

    def linear(self, name, outputs, *inputs):
        self.table(f"{name}.weight", outputs, *inputs, spread=np.prod(inputs) ** -0.5)
        self.table(f"{name}.bias", outputs)

    def norm(self, name):
        self.table(f"{name}.weight", WIDTH, mean=1)
        self.table(f"{name}.bias", WIDTH)

    def mlp(self, name, hidden):
        self.linear(f"{name}.fc1", hidden, WIDTH)
        self.linear(f"{name}.fc2", WIDTH, hidden)


def save(folder, weights, **settings):
    folder.mkdir()
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    for name, values in settings.items():
        (folder / f"{name}.json").write_text(json.dumps(values))
    return folder


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAREFIND_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def make_dinov2(tmp_path, own_cache):
    def make(name="dinov2", seed=0, swiglu=False):
        weights = RandomWeights(seed)
        weights.table("embeddings.cls_token", 1, 1, WIDTH)
        weights.table("embeddings.mask_token", 1, WIDTH)
        weights.table("embeddings.position_embeddings", 1, 1 + 11**2, WIDTH)
        weights.linear("embeddings.patch_embeddings.projection", WIDTH, 3, 28, 28)
        weights.norm("layernorm")
        for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
            for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
                weights.linear(f"{layer}.attention.{part}", WIDTH, WIDTH)
            for i in (1, 2):
                weights.norm(f"{layer}.norm{i}")
                weights.table(f"{layer}.layer_scale{i}.lambda1", WIDTH, mean=1)
            if swiglu:
                weights.linear(f"{layer}.mlp.weights_in", 2 * 176, WIDTH)
                weights.linear(f"{layer}.mlp.weights_out", WIDTH, 176)
            else:
                weights.mlp(f"{layer}.mlp", 4 * WIDTH)
        config = {"model_type": "dinov2", "image_size": 11 * 28, "patch_size": 28, **LAYER_SIZES}
        return save(
            tmp_path / name,
            weights,
            config=config | {"use_swiglu_ffn": swiglu},
            preprocessor_config={"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.3, 0.4]},
        )

    return make


@pytest.fixture
def dinov2(make_dinov2):
    return make_dinov2()


@pytest.fixture
def siglip(tmp_path, own_cache):
    """Like SigLIP 1's so400m, its side is not a multiple of its patch size."""
    weights = RandomWeights(0)
    for tower in ("vision_model", "text_model"):
        for layer in (f"{tower}.encoder.layers.{i}" for i in range(LAYERS)):
            for part in ("q", "k", "v", "out"):
                weights.linear(f"{layer}.self_attn.{part}_proj", WIDTH, WIDTH)
            weights.norm(f"{layer}.layer_norm1")
            weights.norm(f"{layer}.layer_norm2")
            weights.mlp(f"{layer}.mlp", HIDDEN)
    weights.linear("vision_model.embeddings.patch_embedding", WIDTH, 3, 14, 14)
    weights.table("vision_model.embeddings.position_embedding.weight", 4**2, WIDTH)
    weights.norm("vision_model.post_layernorm")
    weights.table("vision_model.head.probe", 1, 1, WIDTH)
    weights.table("vision_model.head.attention.in_proj_weight", 3 * WIDTH, WIDTH)
    weights.table("vision_model.head.attention.in_proj_bias", 3 * WIDTH)
    weights.linear("vision_model.head.attention.out_proj", WIDTH, WIDTH)
    weights.norm("vision_model.head.layernorm")
    weights.mlp("vision_model.head.mlp", HIDDEN)
    weights.table("text_model.embeddings.token_embedding.weight", VOCABULARY, WIDTH)
    weights.table("text_model.embeddings.position_embedding.weight", TEXT_LENGTH, WIDTH)
    weights.norm("text_model.final_layer_norm")
    weights.linear("text_model.head", WIDTH, WIDTH)
    weights.table("logit_scale", 1)
    weights.table("logit_bias", 1)
    sizes = LAYER_SIZES | {"intermediate_size": HIDDEN}
    folder = save(
        tmp_path / "siglip",
        weights,
        config={
            "model_type": "siglip",
            "vision_config": sizes | {"image_size": 60, "patch_size": 14},
            "text_config": sizes
            | {"vocab_size": VOCABULARY, "max_position_embeddings": TEXT_LENGTH},
        },
        processor_config={"image_processor": {"image_mean": [0.4] * 3, "image_std": [0.5] * 3}},
        tokenizer_config={
            "tokenizer_class": "SiglipTokenizer",
            "eos_token": "</s>",
            "pad_token": "</s>",
        },
    )
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the quick brown fox jumps over a lazy dog in the café"] * 9),
        model_writer=pieces,
        vocab_size=VOCABULARY,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    (folder / "spiece.model").write_bytes(pieces.getvalue())
    return folder


@pytest.fixture(scope="session")
def pictures():
    """Smooth random pictures of assorted shapes."""
    random = np.random.default_rng(0)
    return [
        Image.fromarray(random.integers(0, 256, (6, 6, 3), np.uint8)).resize(size)
        for size in [(224, 224), (640, 200), (50, 90), (300, 301), (1, 1)]
    ]


@pytest.fixture(scope="session")
def cosines():
    def of_rows(first, second):
        first, second = np.asarray(first, float), np.asarray(second, float)
        lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
        return (first * second).sum(axis=-1) / lengths

    return of_rows
