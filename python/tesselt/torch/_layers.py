"""`matmul`, `linear` and `Linear`."""

from typing import Any

import torch
from torch import Tensor

from tesselt import _native
from tesselt._quantised import Quantised
from tesselt._types import Activation, Precision
from tesselt.torch._operator import is_eager, is_training, operands
from tesselt.torch._product import NEED_PREACTIVATION, activated, product
from tesselt.torch._quantised import quantised_linear


def _multiply(
    a: Tensor,
    b: Tensor,
    transposed: bool,
    bias: Tensor | None,
    activation: Activation | None,
    precision: Precision,
    offsets: Tensor | None,
    gated: bool,
    batch_invariant: bool,
) -> Tensor:
    a, b = operands(a, b)
    if offsets is not None and bias is not None and b.dim() != 3:
        raise ValueError("with offsets, a bias needs a matrix for each group as the second operand")
    training = is_training(a, b, bias)
    if not training and is_eager(a, b, bias, offsets):
        try:
            return (_native.linear if transposed else _native.matmul)(
                a,
                b,
                bias,
                activation=activation,
                precision=precision,
                offsets=offsets,
                gated=gated,
                batch_invariant=batch_invariant,
            )
        except ValueError:
            pass  # The operator copies what cannot be addressed, and complains again about anything else.
    a_rank, b_rank = a.dim(), b.dim()
    if min(a_rank, b_rank) < (1 if offsets is None else 2):
        raise ValueError("the operands must have at least one dimension, or two with offsets")
    left = a if a_rank > 1 else a.unsqueeze(0)
    right = b.unsqueeze(1) if b_rank == 1 else b.mT if transposed else b
    # The backward pass of a fused gate repeats the product. That is worth it only to get the bits of inference.
    # The engine fuses no gate in float64.
    if gated and (training or a.dtype == torch.float64) and not batch_invariant and right.shape[-1] % 2 == 0:
        gate, up = product(left, right, bias, None, precision, False, offsets, False, False)[0].chunk(2, -1)
        out = activated(activation, gate) * up
    else:
        keep = training and not gated and activation in NEED_PREACTIVATION
        out = product(left, right, bias, activation, precision, keep, offsets, gated, batch_invariant)[0]
    out = out if a_rank > 1 else out.squeeze(-2)
    return out if b_rank > 1 else out.squeeze(-1)


def matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    activation: Activation | None = None,
    precision: Precision = "standard",
    offsets: Tensor | None = None,
    gated: bool = False,
    batch_invariant: bool = False,
) -> Tensor:
    """Returns activation(a @ b + bias), differentiably. The keywords are those of tesselt.matmul."""
    if isinstance(a, Quantised) or isinstance(b, Quantised):
        raise TypeError("tesselt.torch.matmul takes no Quantised operand: use tesselt.torch.linear or tesselt.matmul")
    return _multiply(a, b, False, bias, activation, precision, offsets, gated, batch_invariant)


def linear(
    x: Tensor | Quantised,
    weight: Tensor | Quantised,
    bias: Tensor | None = None,
    *,
    activation: Activation | None = None,
    precision: Precision = "standard",
    offsets: Tensor | None = None,
    gated: bool = False,
    batch_invariant: bool = False,
) -> Tensor:
    """Returns activation(torch.nn.functional.linear(x, weight, bias)). It is differentiable unless it is quantised."""
    if isinstance(x, Quantised) or isinstance(weight, Quantised):
        return quantised_linear(x, weight, bias, offsets, activation, precision, gated, batch_invariant)
    return _multiply(x, weight, True, bias, activation, precision, offsets, gated, batch_invariant)


class Linear(torch.nn.Linear):
    """torch.nn.Linear with a fused activation. Their state dictionaries are interchangeable."""

    # For modules that were pickled without them.
    gated = False
    batch_invariant = False

    def __init__(
        self,
        *args: Any,
        activation: Activation | None = None,
        precision: Precision = "standard",
        gated: bool = False,
        batch_invariant: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.activation: Activation | None = activation
        self.precision: Precision = precision
        self.gated = gated
        self.batch_invariant = batch_invariant

    def forward(self, input: Tensor) -> Tensor:
        return linear(
            input,
            self.weight,
            self.bias,
            activation=self.activation,
            precision=self.precision,
            gated=self.gated,
            batch_invariant=self.batch_invariant,
        )
