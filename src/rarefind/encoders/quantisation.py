"""The transformer with its large matrix products in int8, and no calibration data.

Plain int8 ruins these models: a few channels hold values hundreds of times the rest, and
a scale that fits those rounds the rest to zero. Two measures prevent that:

- Each token has its own scale, found as the graph runs.
- Each group of 32 channels is first turned by a Hadamard matrix H, which shares an outlier
  evenly among the group. H is orthogonal, so (x H)(W H)' = x W'. This is the idea of QuaRot
  (Ashkboos et al., 2024), in groups small enough to cost little.

The int8 weights therefore follow from the checkpoint alone.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rarefind.encoders.base import Floats
from rarefind.encoders.graph import Value
from rarefind.encoders.towers import Linear
from rarefind.encoders.transformer import Transformer

_GROUP = 32
_LEVELS = np.float32(127)
_ZERO_POINT = np.uint8(128)
_TINY = np.float32(1e-20)  # keeps the scale of an all-zero row from being zero


class QuantisedTransformer(Transformer):
    def project(self, tokens: Value, linears: Sequence[Linear]) -> list[Value]:
        width = linears[0].weight.shape[1]
        turn = hadamard(math.gcd(width, _GROUP))
        groups = self.op("MatMul", self.op("Reshape", tokens, [-1, len(turn)]), turn)
        codes, scales = self._quantise(self.op("Reshape", groups, [-1, width]))
        return [self._product(codes, scales, linear, turn) for linear in linears]

    def _quantise(self, tokens: Value) -> tuple[Value, Value]:
        """Return uint8 codes and a (count, 1) scale for each token."""
        highest, lowest = self.op("ReduceMax", tokens, [1]), self.op("ReduceMin", tokens, [1])
        scales = self.op("Div", self.op("Max", highest, self.op("Neg", lowest), _TINY), _LEVELS)
        flat = self.op("Squeeze", scales, [1])
        zero_points = self.op("Expand", _ZERO_POINT, self.op("Shape", flat))
        return self.op("QuantizeLinear", tokens, flat, zero_points, axis=0), scales

    def _product(self, codes: Value, scales: Value, linear: Linear, turn: Floats) -> Value:
        turned = (linear.weight.reshape(-1, len(turn)) @ turn).reshape(linear.weight.shape)
        weight, weight_scales = quantise_weight(turned)
        product = self.op(
            "com.microsoft.MatMulIntegerToFloat",
            *(codes, weight.T, np.float32(1), weight_scales, _ZERO_POINT),
        )
        return self.op("Add", self.op("Mul", product, scales), linear.bias)


def hadamard(size: int) -> Floats:
    """Sylvester's matrix of a size that is a power of two, scaled to be orthogonal."""
    index = np.arange(size)
    signs = (-1.0) ** np.bitwise_count(index[:, None] & index)
    return np.asarray(signs / np.sqrt(size), np.float32)


def quantise_weight(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return int8 codes of (outputs, inputs) weights, and a scale for each output.

    An x86 processor without VNNI adds each pair of neighbouring uint8 x int8 products in
    16 bits, and silently saturates. That cannot happen while a pair's codes sum to at most
    128, so the scale covers the pairs' sums too. It costs half of the bit that the usual
    remedy of 7-bit weights does, and lets every processor run the same graph.
    """
    pair_sums = weight[:, :-1:2] + weight[:, 1::2]
    reach = np.maximum(np.abs(weight).max(axis=1), np.abs(pair_sums).max(axis=1))
    scales = np.maximum(reach, _TINY) / _LEVELS
    return np.rint(weight / scales[:, None]).astype(np.int8), scales
