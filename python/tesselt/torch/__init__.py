"""PyTorch operators with autograd, which work under torch.compile and in CUDA graphs."""

from tesselt.torch._layers import Linear, linear, matmul

__all__ = ["Linear", "linear", "matmul"]
