"""The operator `tesselt::matmul`, and its derivatives."""

from typing import Any, cast

import torch
from torch import Tensor

from tesselt import _native
from tesselt._types import Activation, Precision
from tesselt.torch._operator import addressable, operator

NEED_PREACTIVATION = ("gelu", "silu")  # The other derivatives follow from the result.


def _shape(a: Tensor, b: Tensor, offsets: Tensor | None, gated: bool) -> Any:
    if offsets is not None:
        batch = offsets.shape if a.dim() == b.dim() else ()
    else:
        batch = a.shape[:-2] if b.dim() == 2 else torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return (*batch, a.shape[-2], b.shape[-1] // 2 if gated else b.shape[-1])


def _outputs(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    activation: str | None,
    precision: str,
    keep: bool,
    offsets: Tensor | None = None,
    gated: bool = False,
    batch_invariant: bool = False,
) -> tuple[Tensor, Tensor]:
    torch._check(a.shape[-1] == b.shape[-2], lambda: f"cannot multiply the shapes {a.shape} and {b.shape}")
    shape = _shape(a, b, offsets, gated)
    return a.new_empty(shape), a.new_empty(shape if keep else 0)


def _forward(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    activation: str | None,
    precision: str,
    keep: bool,
    offsets: Tensor | None = None,
    gated: bool = False,
    batch_invariant: bool = False,
) -> tuple[Tensor, Tensor]:
    """Returns the result, and if `keep` is set the value that entered the activation."""
    allocate = a.new_zeros if keep and offsets is not None else a.new_empty  # Rows in no group are not written.
    preactivation = allocate(_shape(a, b, offsets, gated) if keep else 0)
    out = _native.matmul(
        addressable(a),
        addressable(b),
        None if bias is None else bias.contiguous().resolve_neg(),
        activation=cast("Activation | None", activation),
        precision=cast("Precision", precision),
        preactivation=preactivation if keep else None,
        offsets=None if offsets is None else offsets.contiguous(),
        gated=gated,
        batch_invariant=batch_invariant,
    )
    return out, preactivation


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    a, b, bias, ctx.activation, ctx.precision, ctx.keep, offsets, ctx.gated, ctx.batch_invariant = inputs
    out, preactivation = output
    ctx.set_materialize_grads(False)
    from_result = ctx.activation not in (None, *NEED_PREACTIVATION) and not ctx.gated
    ctx.save_for_backward(a, b, bias, offsets, out if from_result else preactivation)


def activated(activation: str | None, x: Tensor) -> Tensor:
    match activation:
        case None:
            return x
        case "relu":
            return x.relu()
        case "gelu":
            return torch.nn.functional.gelu(x, approximate="tanh")
        case "silu":
            return torch.nn.functional.silu(x)
        case "sigmoid":
            return x.sigmoid()
    raise ValueError(f"activation is {activation!r}, but must be 'relu', 'gelu', 'silu', 'sigmoid' or None")


def _through_activation(activation: str | None, grad: Tensor, saved: Tensor) -> Any:
    aten = torch.ops.aten
    match activation:
        case "relu":
            return aten.threshold_backward(grad, saved, 0)
        case "gelu":
            return aten.gelu_backward(grad, saved, approximate="tanh")
        case "silu" if torch.is_grad_enabled():  # silu_backward has no derivative of its own.
            sigmoid = saved.sigmoid()
            return grad * sigmoid * (1 + saved * (1 - sigmoid))
        case "silu":
            return aten.silu_backward(grad, saved)
        case "sigmoid":
            return aten.sigmoid_backward(grad, saved)
    return grad


def _through_gate(activation: str | None, grad: Tensor, preactivation: Tensor) -> Tensor:
    gate, up = preactivation.chunk(2, -1)
    opened = activated(activation, gate)
    grad_gate = _through_activation(activation, grad * up, gate if activation in NEED_PREACTIVATION else opened)
    return torch.cat([grad_gate, grad * opened], -1)


def _backward(ctx: Any, grad: Tensor | None, grad_preactivation: Tensor | None) -> tuple[Tensor | None, ...]:
    a, b, bias, offsets, saved = ctx.saved_tensors

    def multiply(left: Tensor, right: Tensor, added: Tensor | None = None) -> Tensor:
        return product(left, right, added, None, ctx.precision, False, offsets, False, ctx.batch_invariant)[0]

    if grad is not None:
        if ctx.gated or (ctx.activation in NEED_PREACTIVATION and not ctx.keep):  # The forward pass kept nothing.
            saved = multiply(a, b, bias)
        grad = (_through_gate if ctx.gated else _through_activation)(ctx.activation, grad, saved)
    if ctx.keep and grad_preactivation is not None:  # Only in a second derivative.
        grad = grad_preactivation if grad is None else grad + grad_preactivation
    if grad is None:
        return (None,) * 9

    needs_a, needs_b, needs_bias = ctx.needs_input_grad[:3]
    grad_a = multiply(grad, b.mT).sum_to_size(a.shape) if needs_a else None
    grad_b = grad_bias = None
    if needs_bias:
        sums = grad if offsets is None else multiply(grad.new_ones(1, grad.shape[0]), grad).squeeze(1)
        grad_bias = sums.sum_to_size(bias.shape)
    if needs_b:
        if b.dim() == 2 and offsets is None:  # One product sums over all batches.
            a, grad = a.flatten(0, -2), grad.flatten(0, -2)
        # Stored like B, so that a weight's gradient is contiguous.
        grad_b = (multiply(grad.mT, a).mT if b.stride(-2) == 1 else multiply(a.mT, grad)).sum_to_size(b.shape)
    return grad_a, grad_b, grad_bias, *(None,) * 6


product = operator("matmul", _forward, _outputs, _save, _backward)
