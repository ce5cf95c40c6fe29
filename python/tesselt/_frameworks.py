"""What the native module needs from NumPy, CuPy and PyTorch. It imports none that the caller has not."""

import ctypes
import importlib
import sys
from functools import cache
from typing import Any, TypeAlias

Exported: TypeAlias = tuple[object, str | None]
"""A DLPack producer or capsule, and the name of the true dtype if the elements travel as plain integers."""


class NumPy:
    def __init__(self, module: Any) -> None:
        self.module = module

    def exchange_api(self, array_type: type) -> object:
        return None

    def plain_numpy(self, array_type: type) -> object:
        """The module, if the native one may read such arrays by itself. Subclasses can mean more than their memory."""
        return self.module if array_type is self.module.ndarray else None

    def export(self, name: str, array: Any, writable: bool) -> Exported:
        if writable and not array.flags.writeable:
            raise ValueError(f"{name} is read-only")
        if hasattr(array, "mask"):
            raise TypeError(f"{name} is a masked array, whose mask Tesselt would ignore")
        if not array.dtype.isnative:
            raise TypeError(f"{name} is not in this machine's byte order")
        return self.as_integers(array)

    def as_integers(self, array: Any) -> Exported:
        """NumPy's DLPack does not know bfloat16 and FP8, which come from ml_dtypes."""
        scalar = array.dtype.type
        if scalar.__module__ == "ml_dtypes":
            return array.view(f"u{array.itemsize}"), scalar.__name__
        return array, None

    def dtype_name(self, dtype: Any) -> str:
        return str(self.module.dtype(dtype))

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        if dtype == "bfloat16" or dtype.startswith("float8"):
            return self.module.empty(shape, getattr(importlib.import_module("ml_dtypes"), dtype))
        return self.module.empty(shape, dtype)

    def written(self, array: Any) -> None:
        pass

    def reordered(self, array: Any, order: Any) -> Any:
        return array.take(order, axis=-1)

    def contiguous(self, array: Any) -> Any:
        return self.module.ascontiguousarray(array)

    def to_bytes(self, array: Any) -> bytes:
        return bytes(array.tobytes())

    def from_bytes(self, like: Any, data: bytearray, dtype: str) -> Any:
        """A vector on the device of `like`."""
        return self.module.frombuffer(data, dtype)


class CuPy(NumPy):
    def plain_numpy(self, array_type: type) -> object:
        return None

    def export(self, name: str, array: Any, writable: bool) -> Exported:
        array, dtype = self.as_integers(array)
        return array.__dlpack__(stream=-1), dtype  # No synchronisation: we run on CuPy's own stream.

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        with self.module.cuda.Device(like.device.id):
            return super().empty(like, shape, dtype)

    def current_stream(self, ordinal: int) -> int:
        with self.module.cuda.Device(ordinal):
            return int(self.module.cuda.get_current_stream().ptr)

    def from_bytes(self, like: Any, data: bytearray, dtype: str) -> Any:
        with self.module.cuda.Device(like.device.id):
            return super().from_bytes(like, data, dtype)


class PyTorch:
    def __init__(self, module: Any) -> None:
        self.torch = module

    def exchange_api(self, array_type: type) -> object:
        """DLPack's C functions, with which the native module does without `export` and `current_stream`."""
        return getattr(array_type, "__dlpack_c_exchange_api__", None)

    def plain_numpy(self, array_type: type) -> object:
        return None

    def check(self, name: str, tensor: Any) -> None:
        """Refuses a tensor whose memory does not tell the whole story."""
        if tensor.requires_grad and self.torch.is_grad_enabled():
            raise ValueError(f"{name} requires a gradient: use tesselt.torch, or torch.no_grad() if none is wanted")
        if tensor.is_conj() or tensor.is_neg():
            raise ValueError(f"{name} is a lazily conjugated or negated view: call resolve_conj().resolve_neg()")

    def export(self, name: str, tensor: Any, writable: bool) -> Exported:
        self.check(name, tensor)
        return self.torch.to_dlpack(tensor.detach()), None

    def dtype_name(self, dtype: Any) -> str:
        return str(dtype).removeprefix("torch.")

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return like.new_empty(shape, dtype=getattr(self.torch, dtype))

    def current_stream(self, ordinal: int) -> int:
        return int(self.torch.cuda.current_stream(ordinal).cuda_stream)

    def written(self, tensor: Any) -> None:
        self.torch.autograd.graph.increment_version(tensor)

    def reordered(self, tensor: Any, order: Any) -> Any:
        return tensor.index_select(-1, order)

    def contiguous(self, tensor: Any) -> Any:
        return tensor.detach().contiguous()

    def to_bytes(self, tensor: Any) -> bytes:
        host = tensor.cpu().contiguous()
        return ctypes.string_at(host.data_ptr(), host.nbytes)  # Tensor.numpy() would need NumPy.

    def from_bytes(self, like: Any, data: bytearray, dtype: str) -> Any:
        return self.torch.frombuffer(data, dtype=getattr(self.torch, dtype)).to(like.device, copy=True)


Adapter: TypeAlias = NumPy | PyTorch

_FRAMEWORKS: dict[str, tuple[str, type[Adapter]]] = {
    "numpy": ("ndarray", NumPy),
    "torch": ("Tensor", PyTorch),
    "cupy": ("ndarray", CuPy),
}


@cache
def _adapter(module: str) -> Adapter:
    return _FRAMEWORKS[module][1](sys.modules[module])


def adapter_for(array_type: type) -> Adapter | None:
    for module, (base, _) in _FRAMEWORKS.items():
        if issubclass(array_type, getattr(sys.modules.get(module), base, ())):
            return _adapter(module)
    return None
