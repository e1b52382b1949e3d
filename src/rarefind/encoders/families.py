"""How SigLIP and DINOv2 checkpoints, as transformers saves them, map onto towers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefind.encoders.base import Floats
from rarefind.encoders.checkpoint import Checkpoint, Weights
from rarefind.encoders.towers import (
    Attention,
    AttentionPool,
    Block,
    FeedForward,
    Linear,
    Norm,
    Patches,
    Tower,
)

TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"

# A saved configuration omits the values that equal these defaults of transformers.
_DEFAULTS = {
    "hidden_size": 768,
    "image_size": 224,
    "layer_norm_eps": 1e-6,
    "num_attention_heads": 12,
    "num_hidden_layers": 12,
}
_SIGLIP_DEFAULTS = _DEFAULTS | {
    "hidden_act": "gelu_pytorch_tanh",
    "max_position_embeddings": 64,
    "patch_size": 16,
}
_DINOV2_DEFAULTS = _DEFAULTS | {"hidden_act": "gelu", "patch_size": 14, "use_swiglu_ffn": False}
# DINOv2 takes any multiple of its patch size. This is the side that its makers evaluate at.
_DINOV2_SIDE = 224


@dataclass(frozen=True)
class Shape:
    """What must be known of a model before its weights are read."""

    family: str  # "siglip", "dinov2", or "other" for one that only transformers can run
    side: int
    dimensions: int
    reads_text: bool
    patch: int | None = None  # its side; None for the family "other"


def shape_of(checkpoint: Checkpoint) -> Shape | None:
    """Return None for a model of any other family."""
    family = checkpoint.settings("config.json").get("model_type")
    if family == "siglip":
        config = siglip_config(checkpoint, "vision")
        side, width, patch = config["image_size"], config["hidden_size"], config["patch_size"]
        return Shape(family, side, width, reads_text=True, patch=patch)
    if family == "dinov2":
        config = _dinov2_config(checkpoint)
        width, patch = config["hidden_size"], config["patch_size"]
        return Shape(family, _DINOV2_SIDE, width, reads_text=False, patch=patch)
    return None


def siglip_config(checkpoint: Checkpoint, tower: str) -> dict[str, Any]:
    return _SIGLIP_DEFAULTS | dict(checkpoint.settings("config.json").get(f"{tower}_config") or {})


def picture_tower(checkpoint: Checkpoint, shape: Shape) -> Tower:
    return _siglip_pictures(checkpoint) if shape.family == "siglip" else _dinov2(checkpoint)


def text_tower(checkpoint: Checkpoint) -> Tower:
    """Read SigLIP's text tower, but for its huge token table."""
    read = _Reader(Weights(checkpoint), siglip_config(checkpoint, "text"), "text_model.")
    return Tower(
        embedding=read["embeddings.position_embedding.weight"],
        blocks=_siglip_blocks(read),
        norm=read.norm("final_layer_norm"),
        pooling=-1,
        head=read.linear("head"),
    )


def colour_statistics(checkpoint: Checkpoint) -> tuple[Floats, Floats]:
    """Return the mean and deviation by which the model standardises 0..255 colours."""
    settings = checkpoint.picture_settings()
    if not settings.get("do_normalize", True):
        settings = {"image_mean": 0, "image_std": 1}
    mean, deviation = (
        np.full(3, settings.get(name, 0.5), np.float32) * np.float32(255)
        for name in ("image_mean", "image_std")
    )
    return mean, deviation


@dataclass(frozen=True)
class _Reader:
    """Reads the layers whose names start with `prefix`."""

    weights: Weights
    config: dict[str, Any]
    prefix: str

    def __getitem__(self, name: str) -> Floats:
        return self.weights[self.prefix + name]

    def within(self, name: str) -> _Reader:
        return _Reader(self.weights, self.config, f"{self.prefix}{name}.")

    def layers(self, name: str) -> list[_Reader]:
        return [self.within(f"{name}.{i}") for i in range(self.config["num_hidden_layers"])]

    def linear(self, name: str) -> Linear:
        weight = self[f"{name}.weight"]
        if f"{self.prefix}{name}.bias" not in self.weights:
            return Linear(weight, np.zeros(len(weight), np.float32))
        return Linear(weight, self[f"{name}.bias"])

    def norm(self, name: str) -> Norm:
        return Norm(self[f"{name}.weight"], self[f"{name}.bias"], self.config["layer_norm_eps"])

    def attention(self, query: Linear, key: Linear, value: Linear, output: Linear) -> Attention:
        return Attention(query, key, value, output, self.config["num_attention_heads"])


def _split(linear: Linear, parts: int) -> list[Linear]:
    return list(
        map(Linear, np.split(linear.weight, parts), np.split(linear.bias, parts), strict=True)
    )


def _patches(
    checkpoint: Checkpoint,
    side: int,
    convolution: Linear,
    positions: Floats,
    class_token: Floats | None = None,
) -> Patches:
    """Recast the patch convolution as a product that also standardises the colours."""
    mean, deviation = colour_statistics(checkpoint)
    kernel = convolution.weight.transpose(0, 2, 3, 1) / deviation
    width, size = kernel.shape[:2]
    bias = convolution.bias - (kernel * mean).sum(axis=(1, 2, 3))
    grid = round(len(positions) ** 0.5)
    projection = Linear(kernel.reshape(width, -1), bias)
    return Patches(side, size, projection, positions.reshape(grid, grid, width), class_token)


def _siglip_feed_forward(read: _Reader, norm: str) -> FeedForward:
    return FeedForward(
        read.norm(norm), read.linear("mlp.fc1"), read.linear("mlp.fc2"), read.config["hidden_act"]
    )


def _siglip_blocks(read: _Reader) -> list[Block]:
    return [
        Block(
            layer.norm("layer_norm1"),
            layer.attention(*(layer.linear(f"self_attn.{p}_proj") for p in ("q", "k", "v", "out"))),
            _siglip_feed_forward(layer, "layer_norm2"),
        )
        for layer in read.layers("encoder.layers")
    ]


def _siglip_pictures(checkpoint: Checkpoint) -> Tower:
    read = _Reader(Weights(checkpoint), siglip_config(checkpoint, "vision"), "vision_model.")
    head = read.within("head")
    joined = Linear(head["attention.in_proj_weight"], head["attention.in_proj_bias"])
    query, key, value = _split(joined, 3)
    return Tower(
        embedding=_patches(
            checkpoint,
            read.config["image_size"],
            read.linear("embeddings.patch_embedding"),
            read["embeddings.position_embedding.weight"],
        ),
        blocks=_siglip_blocks(read),
        norm=read.norm("post_layernorm"),
        pooling=AttentionPool(
            head["probe"].ravel(),
            head.attention(query, key, value, head.linear("attention.out_proj")),
            _siglip_feed_forward(head, "layernorm"),
        ),
    )


def _dinov2_config(checkpoint: Checkpoint) -> dict[str, Any]:
    return _DINOV2_DEFAULTS | checkpoint.settings("config.json")


def _dinov2_block(read: _Reader) -> Block:
    query, key, value = (read.linear(f"attention.attention.{p}") for p in ("query", "key", "value"))
    output = read.linear("attention.output.dense").scaled(read["layer_scale1.lambda1"])
    norm, scale = read.norm("norm2"), read["layer_scale2.lambda1"]
    if read.config["use_swiglu_ffn"]:
        gate, expand = _split(read.linear("mlp.weights_in"), 2)
        contract = read.linear("mlp.weights_out").scaled(scale)
        feed_forward = FeedForward(norm, expand, contract, "silu", gate)
    else:
        contract = read.linear("mlp.fc2").scaled(scale)
        feed_forward = FeedForward(
            norm, read.linear("mlp.fc1"), contract, read.config["hidden_act"]
        )
    return Block(read.norm("norm1"), read.attention(query, key, value, output), feed_forward)


def _dinov2(checkpoint: Checkpoint) -> Tower:
    weights = Weights(checkpoint)
    # A classifier fine-tuned from DINOv2 keeps the backbone under this prefix.
    prefix = "dinov2." if "dinov2.layernorm.weight" in weights else ""
    read = _Reader(weights, _dinov2_config(checkpoint), prefix)
    positions = read["embeddings.position_embeddings"][0]
    return Tower(
        embedding=_patches(
            checkpoint,
            _DINOV2_SIDE,
            read.linear("embeddings.patch_embeddings.projection"),
            positions[1:],
            class_token=read["embeddings.cls_token"].ravel() + positions[0],
        ),
        blocks=[_dinov2_block(layer) for layer in read.layers("encoder.layer")],
        norm=read.norm("layernorm"),
        pooling=0,
    )
