"""`linear` on quantised operands, which has no gradient."""

from functools import reduce
from typing import Any, NoReturn, cast

import torch
from torch import Tensor

from tesselt import _native
from tesselt._quantised import Quantised
from tesselt._types import Activation, Element, Precision
from tesselt.torch._operator import FLOATS, addressable, autocast, operator


def _forward(
    x: Tensor,
    weight: Tensor,
    x_scales: Tensor | None,
    weight_scales: Tensor | None,
    x_zero_points: Tensor | None,
    weight_zero_points: Tensor | None,
    blocks: list[int],
    x_element: str | None,
    weight_element: str | None,
    bias: Tensor | None,
    offsets: Tensor | None,
    activation: str | None,
    precision: str,
    gated: bool,
    batch_invariant: bool,
) -> Tensor:
    result = _native.linear(
        Quantised(addressable(x), x_scales, (blocks[0], blocks[1]), cast("Element | None", x_element), x_zero_points),
        Quantised(
            addressable(weight),
            weight_scales,
            (blocks[2], blocks[3]),
            cast("Element | None", weight_element),
            weight_zero_points,
        ),
        None if bias is None else bias.contiguous(),
        activation=cast("Activation | None", activation),
        precision=cast("Precision", precision),
        out_dtype=_result_type(x, weight),
        offsets=offsets,
        gated=gated,
        batch_invariant=batch_invariant,
    )
    return cast("Tensor", result)


def _result_type(x: Tensor, weight: Tensor) -> torch.dtype:
    if floats := [tensor.dtype for tensor in (x, weight) if tensor.dtype in FLOATS]:
        return reduce(torch.promote_types, floats)
    return torch.float32 if x.dtype == weight.dtype == torch.int8 else torch.bfloat16


def _output(x: Tensor, weight: Tensor, *rest: Any) -> Tensor:
    gated = rest[-2]
    return x.new_empty((*x.shape[:-1], weight.shape[-2] // (2 if gated else 1)), dtype=_result_type(x, weight))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    pass


def _backward(ctx: Any, grad: Tensor) -> NoReturn:
    raise RuntimeError("a product of quantised operands has no gradient")


_linear = operator("quantised_linear", _forward, _output, _save, _backward)


def quantised_linear(
    x: Tensor | Quantised,
    weight: Tensor | Quantised,
    bias: Tensor | None,
    offsets: Tensor | None,
    activation: Activation | None,
    precision: Precision,
    gated: bool,
    batch_invariant: bool,
) -> Tensor:
    weight = weight if isinstance(weight, Quantised) else Quantised(autocast(weight))
    if weight.data.dim() != (2 if offsets is None else 3):
        raise ValueError("the weight must be a matrix, or with offsets a matrix for each group")
    if not isinstance(x, Quantised):
        if x.dim() == 1:
            return quantised_linear(x[None], weight, bias, offsets, activation, precision, gated, batch_invariant)[0]
        if weight.order is not None:
            if weight.order.shape != x.shape[-1:]:
                raise ValueError(f"x has the shape {x.shape}, but the weight's order has {weight.order.shape}")
            x = x.index_select(-1, weight.order)
        x = Quantised(autocast(x))
    elif x.order is not None or weight.order is not None:
        raise ValueError("only the weight may have an order, and x must then be a plain tensor")
    if len(x.block) != 2 or len(weight.block) != 2:
        raise ValueError(f"the blocks are {x.block} and {weight.block}, but each must be a pair of lengths")
    return _linear(
        x.data,
        weight.data,
        x.scales,
        weight.scales,
        x.zero_points,
        weight.zero_points,
        [*x.block, *weight.block],
        x.element,
        weight.element,
        bias,
        offsets,
        activation,
        precision,
        gated,
        batch_invariant,
    )
