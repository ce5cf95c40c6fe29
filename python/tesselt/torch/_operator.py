"""What the operators share: registration, and the way around PyTorch's dispatcher in eager mode."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import _C, Tensor

_Function = TypeVar("_Function", bound=Callable[..., Any])

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_PLAIN = (Tensor, torch.nn.Parameter)


def is_eager(*arguments: Any) -> bool:
    """Whether the tensors are plain memory, and no compiler, tracer, mode or transform has to see the call."""
    if (
        torch.compiler.is_compiling()
        or _C._len_torch_dispatch_stack()
        or _C._is_torch_function_mode_enabled()
        or _C._are_functorch_transforms_active()
        or _C._is_tracing()
    ):
        return False
    for argument in arguments:
        if type(argument) in _PLAIN:
            if argument.is_meta:
                return False
        elif isinstance(argument, Tensor):
            return False
    return True


def is_training(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors)


def operator(
    name: str,
    forward: _Function,
    outputs: Callable[..., Any],
    save: Callable[..., None],
    backward: Callable[..., Any],
) -> _Function:
    """Registers `tesselt::name`. The dispatcher costs several launches' time, so an eager call does without it."""
    registered = torch.library.custom_op(f"tesselt::{name}", torch.no_grad()(forward), mutates_args=())
    registered.register_fake(outputs)
    registered.register_autograd(backward, setup_context=save)

    def forward_and_save(ctx: Any, *arguments: Any) -> Any:
        result = forward(*arguments)
        save(ctx, arguments, result)
        return result

    methods = {"forward": staticmethod(forward_and_save), "backward": staticmethod(backward)}
    recorded: Any = type(f"tesselt_{name}", (torch.autograd.Function,), methods)

    def call(*arguments: Any) -> Any:
        if not is_eager(*arguments):
            return registered(*arguments)
        if torch.is_grad_enabled() and _C._any_requires_grad(*arguments):
            return recorded.apply(*arguments)
        return forward(*arguments)

    return cast("_Function", call)


def addressable(matrix: Tensor) -> Tensor:
    """Copies only what the engine cannot address, such as the expanded gradient of a sum."""
    *_, rows, cols = matrix.shape
    *_, down, across = matrix.stride()
    fits = (across == 1 and down >= cols) or (down == 1 and across >= rows)
    return matrix.resolve_neg() if fits else matrix.contiguous().resolve_neg()


def autocast(tensor: Tensor) -> Tensor:
    device = tensor.device.type
    if device != "meta" and torch.is_autocast_enabled(device) and tensor.dtype in FLOATS[:-1]:
        return tensor.to(torch.get_autocast_dtype(device))
    return tensor


def operands(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Follows autocast, and checks that the two then have one floating-point type."""
    if _C._is_any_autocast_enabled():
        a, b = autocast(a), autocast(b)
    if a.dtype != b.dtype or a.dtype not in FLOATS:
        raise TypeError(f"the operands are {a.dtype} and {b.dtype}, but must be of one type among {FLOATS}")
    return a, b
