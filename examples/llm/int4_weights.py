"""A layer of a 4-bit GPTQ checkpoint: packed once, and then multiplied by 16-bit activations."""

import torch

import tesselt

device = "cuda" if torch.cuda.is_available() else "cpu"
inputs, outputs, group = 256, 64, 128
qweight = torch.full((inputs // 8, outputs), 0x55555555, dtype=torch.int32, device=device)  # Every weight is 5.
qzeros = torch.full((inputs // group, outputs // 8), 0x11111111, dtype=torch.int32, device=device)  # These mean 2.
scales = torch.full((inputs // group, outputs), 0.25, dtype=torch.float16, device=device)

x = torch.ones(4, inputs, dtype=torch.bfloat16, device=device)
weight = tesselt.pack_gptq(qweight, qzeros, scales.to(x.dtype))  # Scales of the activations' type are the fastest.
y = tesselt.linear(x, weight)

assert (y == inputs * (5 - 2) * 0.25).all()
