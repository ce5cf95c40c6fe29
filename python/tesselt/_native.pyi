from enum import Enum
from typing import Any, Protocol, TypedDict, TypeVar, overload

from typing_extensions import Unpack

from tesselt._quantised import Quantised
from tesselt._types import Activation, Precision

__version__: str

class _Array(Protocol):
    def __dlpack_device__(self) -> object: ...

_ArrayT = TypeVar("_ArrayT", bound=_Array)

class _Keywords(TypedDict, total=False):
    activation: Activation | None
    out: _Array | None
    out_dtype: object
    alpha: complex
    c: _Array | None
    beta: complex | None
    scale_a: _Array | None
    scale_b: _Array | None
    scale_out: _Array | None
    clamp: tuple[float, float] | None
    preactivation: _Array | None
    gradient_at: _Array | None
    bias_gradient: _Array | None
    amax: _Array | None
    precision: Precision
    gated: bool
    offsets: _Array | None
    zero_rest: bool
    batch_invariant: bool

@overload
def matmul(a: _ArrayT, b: _Array | Quantised, bias: _Array | None = None, **keywords: Unpack[_Keywords]) -> _ArrayT: ...
@overload
def matmul(a: Quantised, b: _Array | Quantised, bias: _Array | None = None, **keywords: Unpack[_Keywords]) -> Any: ...
@overload
def linear(
    x: _ArrayT, weight: _Array | Quantised, bias: _Array | None = None, **keywords: Unpack[_Keywords]
) -> _ArrayT: ...
@overload
def linear(
    x: Quantised, weight: _Array | Quantised, bias: _Array | None = None, **keywords: Unpack[_Keywords]
) -> Any: ...

class WeightFormat(Enum):
    gptq = 0
    gptq_v2 = 1
    awq = 2

def pack_weights(
    layout: WeightFormat, inputs: int, outputs: int, group_size: int, qweight: bytes, qzeros: bytes, g_idx: bytes, /
) -> tuple[bytearray, bytearray, bytearray]: ...
