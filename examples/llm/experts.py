"""A training step of a mixture of experts. No size is read on the host, so it can be captured in a CUDA graph."""

import torch

import tesselt.torch

device = "cuda" if torch.cuda.is_available() else "cpu"
experts, hidden, inner = 8, 256, 512
x = torch.randn(100, hidden, device=device, dtype=torch.bfloat16)
gate_up = torch.nn.Parameter(x.new_empty(experts, 2 * inner, hidden).normal_(std=0.05))
down = torch.nn.Parameter(x.new_empty(experts, hidden, inner).normal_(std=0.05))

chosen, order = torch.randint(experts - 1, (len(x),), device=device).sort()  # The last expert gets no token.
offsets = torch.searchsorted(chosen, torch.arange(experts, device=device), right=True, out_int32=True)
inside = tesselt.torch.linear(x[order], gate_up, offsets=offsets, activation="silu", gated=True)
y = tesselt.torch.linear(inside, down, offsets=offsets)
y.square().mean().backward()

assert down.grad is not None
assert down.grad[chosen[0]].any()
assert not down.grad[-1].any()
