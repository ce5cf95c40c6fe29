"""SwiGLU in one product, from weights that hold the gate's rows and then the up projection's."""

import torch

import tesselt

device = "cuda" if torch.cuda.is_available() else "cpu"
x = torch.randn(10, 256, device=device)
gate, up = torch.randn(2, 512, 256, device=device) / 16

y = tesselt.linear(x, torch.cat([gate, up]), activation="silu", gated=True)

assert torch.allclose(y, torch.nn.functional.silu(x @ gate.T) * (x @ up.T), atol=1e-4)
