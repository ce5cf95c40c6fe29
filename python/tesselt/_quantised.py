"""Operands with block scales or with fewer than 8 bits, and making them from checkpoints."""

from typing import Any, NamedTuple

from tesselt import _native
from tesselt._frameworks import Adapter, adapter_for
from tesselt._types import Element


class Quantised(NamedTuple):
    """The matrix (elements - zero_points) * scales, as an operand of `matmul` or `linear`."""

    data: Any
    """The elements, or with `element` the bytes that they are packed in, along k."""
    scales: Any = None
    """One for each block: float32, float16, bfloat16, or UE8M0 as float8_e8m0fnu or uint8."""
    block: tuple[int, int] = (1, 128)
    """Its length in elements along each of the last two axes."""
    element: Element | None = None
    zero_points: Any = None
    """For "u4": uint8, stored as the scales are. They are 8 by default."""
    order: Any = None
    """The input that each position along k stands for, if the weights were sorted."""


def _adapter_of(**tensors: Any) -> Adapter:
    adapters = [adapter_for(type(tensor)) for tensor in tensors.values() if tensor is not None]
    adapter = adapters[0]
    if adapter is None or any(other is not adapter for other in adapters):
        raise TypeError(f"{', '.join(tensors)} must be all NumPy's, all PyTorch's or all CuPy's arrays")
    return adapter


def _words(adapter: Adapter, name: str, tensor: Any, shape: tuple[int, ...]) -> bytes:
    if tensor is None:
        return b""
    if adapter.dtype_name(tensor.dtype) != "int32" or tuple(tensor.shape) != shape:
        raise ValueError(f"{name} is {tensor.dtype} of shape {tuple(tensor.shape)}, but must be int32 of shape {shape}")
    return adapter.to_bytes(tensor)


def _pack(
    layout: _native.WeightFormat, qweight: Any, qzeros: Any, scales: Any, g_idx: Any, group_size: int | None
) -> Quantised:
    adapter = _adapter_of(qweight=qweight, qzeros=qzeros, scales=scales, g_idx=g_idx)
    if qweight.ndim != 2 or scales.ndim != 2 or 0 in scales.shape:
        raise ValueError(f"qweight and scales have the shapes {qweight.shape} and {scales.shape}, but must be matrices")
    groups, outputs = scales.shape
    awq = layout == _native.WeightFormat.awq
    inputs = qweight.shape[0] * (1 if awq else 8)
    group = inputs if group_size == -1 else inputs // groups if group_size is None else group_size
    if group < 1 or -(-inputs // group) != groups:
        raise ValueError(
            f"{inputs} inputs in groups of {group} do not give the {groups} rows of scales: check group_size"
        )
    if inputs % 32 != 0:
        raise ValueError(f"the layer has {inputs} inputs, but must have a multiple of 32")
    codes, zero_points, order = _native.pack_weights(
        layout,
        inputs,
        outputs,
        group,
        _words(adapter, "qweight", qweight, (qweight.shape[0], outputs // 8 if awq else outputs)),
        _words(adapter, "qzeros", qzeros, (groups, outputs // 8)),
        _words(adapter, "g_idx", g_idx, (inputs,)),
    )
    return Quantised(
        adapter.from_bytes(qweight, codes, "uint8").reshape(outputs, -1),
        adapter.contiguous(scales).T,
        (1, group),
        "u4",
        adapter.from_bytes(qweight, zero_points, "uint8").reshape(groups, outputs).T if zero_points else None,
        adapter.from_bytes(qweight, order, "int32") if order else None,
    )


def pack_gptq(
    qweight: Any, qzeros: Any, scales: Any, g_idx: Any = None, *, group_size: int | None = None, v2: bool = False
) -> Quantised:
    """Returns a 4-bit GPTQ layer as a weight for `linear`. Set `v2` for the checkpoint format "gptq_v2"."""
    layout = _native.WeightFormat.gptq_v2 if v2 else _native.WeightFormat.gptq
    return _pack(layout, qweight, qzeros, scales, g_idx, group_size)


def pack_awq(qweight: Any, qzeros: Any, scales: Any, *, group_size: int | None = None) -> Quantised:
    """Returns a 4-bit AWQ layer, in its GEMM layout, as a weight for `linear`."""
    return _pack(_native.WeightFormat.awq, qweight, qzeros, scales, None, group_size)
