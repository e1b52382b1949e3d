"""The one transformer definition, which serves every tower in float32 and in int8.

A graph takes one picture or text, so a vector cannot depend on its batch. A picture's
few hundred tokens already make the matrix products large enough to run at full speed.
"""

import sys
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from rarefind.encoders.base import SCALES
from rarefind.encoders.graph import FLOAT, Graph, Value
from rarefind.encoders.towers import (
    AttentionPool,
    Block,
    FeedForward,
    Linear,
    Norm,
    Patches,
    Tower,
    patches_across,
    texture_depth,
)
from rarefind.errors import EncoderError


class Transformer:
    """Lays out a tower in float32. Tokens are (count, width) throughout."""

    def __init__(self, tower: Tower) -> None:
        self.tower = tower
        if isinstance(tower.embedding, Patches):
            self.graph = Graph(np.uint8, ("side", "side", 3))
        else:
            self.graph = Graph(np.float32, tower.embedding.shape)
        self.op = self.graph.op

    def save(self, folder: Path) -> None:
        """The output is a row for the vector, and for a picture one more for its texture."""
        embedding, blocks = self.tower.embedding, self.tower.blocks
        if isinstance(embedding, Patches):
            depth = texture_depth(len(blocks))
            tokens = reduce(self._block, blocks[:depth], self._embed(embedding))
            texture = self._texture(tokens, embedding)
            output = self.op("Concat", self._vector(tokens, depth), texture, axis=0)
        else:
            output = self._vector(self.op("Add", self.graph.input, embedding), 0)
        self.graph.save(output, folder)

    def _texture(self, tokens: Value, patches: Patches) -> Value:
        """A few tokens are tens of times longer than the rest, so each is standardised first."""
        if patches.class_token is not None:
            tokens = self.op("Slice", tokens, [1], [sys.maxsize])
        standardised = self.op("LayerNormalization", tokens, np.ones_like(patches.projection.bias))
        return self.op("ReduceMean", standardised, [0])

    def _vector(self, tokens: Value, depth: int) -> Value:
        """From the tokens that have passed `depth` blocks."""
        tower = self.tower
        tokens = reduce(self._block, tower.blocks[depth:-1], tokens)
        if isinstance(tower.pooling, AttentionPool):
            tokens = self._normalise(self._block(tokens, tower.blocks[-1]), tower.norm)
            vector = self._pool(tokens, tower.pooling)
        else:
            token = self._block(tokens, tower.blocks[-1], only=tower.pooling)
            vector = self._normalise(token, tower.norm)
        return self._linear(vector, tower.head) if tower.head else vector

    def project(self, tokens: Value, linears: Sequence[Linear]) -> list[Value]:
        """Apply several layers to the same tokens. Nearly all of the arithmetic is here."""
        return [self._linear(tokens, linear) for linear in linears]

    def _linear(self, tokens: Value, linear: Linear) -> Value:
        return self.op("Gemm", tokens, linear.weight, linear.bias, transB=1)

    def _normalise(self, tokens: Value, norm: Norm) -> Value:
        return self.op("LayerNormalization", tokens, norm.gain, norm.bias, epsilon=norm.epsilon)

    def _embed(self, patches: Patches) -> Value:
        size = patches.size
        across = self.op("Div", self.op("Shape", self.graph.input, end=1), [size])
        pixels = self.op("Slice", self.graph.input, [0, 0], self.op("Mul", across, [size, size]))
        shape = self.op("Concat", across, [size], across, [size * 3], axis=0)
        pixels = self.op("Transpose", self.op("Reshape", pixels, shape), perm=[0, 2, 1, 3])
        pixels = self.op("Cast", self.op("Reshape", pixels, [-1, size * size * 3]), to=FLOAT)
        positions = self._positions(patches, across)
        tokens = self.op("Add", self._linear(pixels, patches.projection), positions)
        if patches.class_token is None:
            return tokens
        return self.op("Concat", patches.class_token[None], tokens, axis=0)

    def _positions(self, patches: Patches, across: Value) -> Value:
        """Cut from a table for all scales, which is resampled once, as the graph is opened."""
        trained = self.op("Identity", patches.positions.transpose(2, 0, 1)[None])
        width = patches.positions.shape[-1]
        grids = sorted({patches_across(patches.side, patches.size, scale) for scale in SCALES})
        # ONNX's cubic resampling is PyTorch's bicubic, and changes nothing at the same size.
        planes = [self.op("Resize", trained, "", "", [1, width, n, n], mode="cubic") for n in grids]
        columns = [self.op("Reshape", each, [width, -1]) for each in planes]
        table = self.op("Transpose", self.op("Concat", *columns, axis=1))
        ends = np.cumsum([n * n * (n in grids) for n in range(grids[-1] + 1)])
        end = self.op("Gather", ends, across)
        return self.op("Slice", table, self.op("Sub", end, self.op("Mul", across, across)), end)

    def _block(self, tokens: Value, block: Block, only: int | None = None) -> Value:
        """With `only`, compute just that token's output."""
        attention, normed = block.attention, self._normalise(tokens, block.norm)
        if only is None:
            layers = [attention.query, attention.key, attention.value]
            query, key, value = self.project(normed, layers)
        else:
            key, value = self.project(normed, [attention.key, attention.value])
            [query] = self.project(self.op("Gather", normed, [only]), [attention.query])
            tokens = self.op("Gather", tokens, [only])
        batched = (self.op("Unsqueeze", part, [0]) for part in (query, key, value))
        mixed = self.op("com.microsoft.MultiHeadAttention", *batched, num_heads=attention.heads)
        [update] = self.project(self.op("Squeeze", mixed, [0]), [attention.output])
        return self._feed_forward(self.op("Add", tokens, update), block.feed_forward)

    def _feed_forward(self, tokens: Value, layers: FeedForward) -> Value:
        normed = self._normalise(tokens, layers.norm)
        if layers.gate:
            gate, hidden = self.project(normed, [layers.gate, layers.expand])
            hidden = self.op("Mul", self._activate(gate, layers.activation), hidden)
        else:
            [hidden] = self.project(normed, [layers.expand])
            hidden = self._activate(hidden, layers.activation)
        [update] = self.project(hidden, [layers.contract])
        return self.op("Add", tokens, update)

    def _activate(self, values: Value, activation: str) -> Value:
        match activation:
            case "gelu":
                return self.op("Gelu", values)
            case "gelu_pytorch_tanh":
                return self.op("Gelu", values, approximate="tanh")
            case "silu":
                return self.op("com.microsoft.QuickGelu", values, alpha=1.0)
        raise EncoderError(f'The model\'s activation function, "{activation}", is not supported.')

    def _pool(self, tokens: Value, pool: AttentionPool) -> Value:
        """Attend from the probe without projecting every token to a key and a value.

        The query is constant, so it folds into the key weights, and the key bias cancels
        in the softmax. The value layer is linear, so it can follow the averaging.
        """
        attention, width = pool.attention, len(pool.probe)
        per_head = (attention.heads, -1, width)
        query = attention.query.weight @ pool.probe + attention.query.bias
        query /= np.float32(np.sqrt(width / attention.heads))
        scorers = (query[:, None] * attention.key.weight).reshape(per_head).sum(axis=1)
        shares = self.op("Softmax", self.op("Gemm", scorers, tokens, transB=1))
        averages = self.op("Unsqueeze", self.op("MatMul", shares, tokens), [1])
        values = attention.value.weight.reshape(per_head).transpose(0, 2, 1)
        mixed = self.op("Reshape", self.op("MatMul", averages, values), [1, width])
        token = self._linear(self.op("Add", mixed, attention.value.bias), attention.output)
        return self._feed_forward(token, pool.feed_forward)
