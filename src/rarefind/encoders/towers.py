"""The weights of a transformer, in one form whichever family of models they come from."""

from dataclasses import dataclass

from rarefind.encoders.base import Floats


def texture_depth(blocks: int) -> int:
    """How many blocks precede the texture. Fewer describe the lighting, and more the object."""
    return 2 * blocks // 3


def patches_across(side: int, patch: int, scale: float) -> int:
    return round(side // patch * scale)


@dataclass(frozen=True, eq=False)
class Linear:
    """y = x @ weight.T + bias"""

    weight: Floats  # (outputs, inputs)
    bias: Floats

    def scaled(self, factors: Floats) -> Linear:
        """Multiply each output by its factor."""
        return Linear(self.weight * factors[:, None], self.bias * factors)


@dataclass(frozen=True, eq=False)
class Norm:
    """Layer normalisation."""

    gain: Floats
    bias: Floats
    epsilon: float


@dataclass(frozen=True, eq=False)
class Attention:
    query: Linear
    key: Linear
    value: Linear
    output: Linear
    heads: int


@dataclass(frozen=True, eq=False)
class FeedForward:
    """contract(activation(expand(norm(x)))); with a gate, activation(gate(.)) * expand(.)."""

    norm: Norm
    expand: Linear
    contract: Linear
    activation: str  # as transformers names it
    gate: Linear | None = None


@dataclass(frozen=True, eq=False)
class Block:
    norm: Norm
    attention: Attention
    feed_forward: FeedForward


@dataclass(frozen=True, eq=False)
class Patches:
    """Cuts a picture into square patches and makes a token of each."""

    side: int  # of the picture, at full scale
    size: int  # of a patch
    projection: Linear  # of a patch's raw 0..255 values, in (row, column, colour) order
    positions: Floats  # (rows, columns, width); resampled if trained on another side
    class_token: Floats | None  # (width,), its position included


@dataclass(frozen=True, eq=False)
class AttentionPool:
    """Sums up all tokens by attending to them from one learned probe."""

    probe: Floats  # (width,)
    attention: Attention
    feed_forward: FeedForward


@dataclass(frozen=True, eq=False)
class Tower:
    """A pre-norm transformer encoder and the way in which its tokens become one vector."""

    embedding: Patches | Floats  # for text, the (tokens, width) positions
    blocks: list[Block]
    norm: Norm
    pooling: AttentionPool | int  # or the index of the token that stands for all
    head: Linear | None = None
