"""`matmul`, `linear` and `Linear`."""

from typing import Any, cast

import torch
from torch import Tensor

from tesselt import _native
from tesselt._types import Activation, Precision
from tesselt.torch._operator import addressable, is_eager, is_training, operands, operator

_NEED_PREACTIVATION = ("gelu", "silu")  # The other derivatives follow from the result.


def _shape(a: Tensor, b: Tensor) -> Any:
    batch = a.shape[:-2] if b.dim() == 2 else torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return (*batch, a.shape[-2], b.shape[-1])


def _outputs(
    a: Tensor, b: Tensor, bias: Tensor | None, activation: str | None, precision: str, keep: bool
) -> tuple[Tensor, Tensor]:
    torch._check(a.shape[-1] == b.shape[-2], lambda: f"cannot multiply the shapes {a.shape} and {b.shape}")
    return a.new_empty(_shape(a, b)), a.new_empty(_shape(a, b) if keep else 0)


def _forward(
    a: Tensor, b: Tensor, bias: Tensor | None, activation: str | None, precision: str, keep: bool
) -> tuple[Tensor, Tensor]:
    """Returns the result, and if `keep` is set the value that entered the activation."""
    preactivation = a.new_empty(_shape(a, b) if keep else 0)
    out = _native.matmul(
        addressable(a),
        addressable(b),
        None if bias is None else bias.contiguous().resolve_neg(),
        activation=cast("Activation | None", activation),
        precision=cast("Precision", precision),
        preactivation=preactivation if keep else None,
    )
    return out, preactivation


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    a, b, bias, ctx.activation, ctx.precision, ctx.keep = inputs
    out, preactivation = output
    ctx.set_materialize_grads(False)
    if ctx.activation in _NEED_PREACTIVATION:
        ctx.save_for_backward(a, b, bias, preactivation)
    else:
        ctx.save_for_backward(a, b, bias, None if ctx.activation is None else out)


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


def _backward(ctx: Any, grad: Tensor | None, grad_preactivation: Tensor | None) -> tuple[Tensor | None, ...]:
    a, b, bias, saved = ctx.saved_tensors
    if ctx.activation in _NEED_PREACTIVATION and not ctx.keep:  # The forward pass could not tell that it was training.
        saved = _matmul(a, b, bias, None, ctx.precision, False)[0]
    if grad is not None:
        grad = _through_activation(ctx.activation, grad, saved)
    if ctx.keep and grad_preactivation is not None:  # Only in a second derivative.
        grad = grad_preactivation if grad is None else grad + grad_preactivation
    if grad is None:
        return (None,) * 6

    def product(left: Tensor, right: Tensor) -> Tensor:
        return _matmul(left, right, None, None, ctx.precision, False)[0]

    needs_a, needs_b, needs_bias = ctx.needs_input_grad[:3]
    grad_a = product(grad, b.mT).sum_to_size(a.shape) if needs_a else None
    grad_bias = grad.sum_to_size(bias.shape) if needs_bias else None
    grad_b = None
    if needs_b:
        if b.dim() == 2:  # One product sums over all batches.
            a, grad = a.flatten(0, -2), grad.flatten(0, -2)
        # Stored like B, so that a weight's gradient is contiguous.
        grad_b = (product(grad.mT, a).mT if b.stride(-2) == 1 else product(a.mT, grad)).sum_to_size(b.shape)
    return grad_a, grad_b, grad_bias, None, None, None


_matmul = operator("matmul", _forward, _outputs, _save, _backward)


def _multiply(
    a: Tensor, b: Tensor, bias: Tensor | None, activation: Activation | None, precision: Precision, transposed: bool
) -> Tensor:
    a, b = operands(a, b)
    training = is_training(a, b, bias)
    if not training and is_eager(a, b, bias):
        try:
            native = _native.linear if transposed else _native.matmul
            return native(a, b, bias, activation=activation, precision=precision)
        except ValueError:
            pass  # The operator copies what cannot be addressed, and complains again about anything else.
    a_rank, b_rank = a.dim(), b.dim()
    if a_rank == 0 or b_rank == 0:
        raise ValueError("the operands must have at least one dimension")
    left = a if a_rank > 1 else a.unsqueeze(0)
    right = b.unsqueeze(1) if b_rank == 1 else b.mT if transposed else b
    out = _matmul(left, right, bias, activation, precision, training and activation in _NEED_PREACTIVATION)[0]
    out = out if a_rank > 1 else out.squeeze(-2)
    return out if b_rank > 1 else out.squeeze(-1)


def matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    activation: Activation | None = None,
    precision: Precision = "standard",
) -> Tensor:
    """Returns activation(a @ b + bias), differentiably. Shapes are as for torch.matmul, and "gelu" is the tanh form."""
    return _multiply(a, b, bias, activation, precision, False)


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    activation: Activation | None = None,
    precision: Precision = "standard",
) -> Tensor:
    """Returns activation(torch.nn.functional.linear(x, weight, bias)), differentiably."""
    return _multiply(x, weight, bias, activation, precision, True)


class Linear(torch.nn.Linear):
    """torch.nn.Linear with a fused activation. Their state dictionaries are interchangeable."""

    def __init__(
        self, *args: Any, activation: Activation | None = None, precision: Precision = "standard", **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.activation: Activation | None = activation
        self.precision: Precision = precision

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias, activation=self.activation, precision=self.precision)
