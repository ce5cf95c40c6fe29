"""Matrix products with fused epilogues, on NumPy, PyTorch and CuPy arrays."""

from tesselt._native import __version__, linear, matmul
from tesselt._quantised import Quantised, pack_awq, pack_gptq

__all__ = ["Quantised", "__version__", "linear", "matmul", "pack_awq", "pack_gptq"]
