"""A token gets the same bits alone as it does among others."""

import torch

import tesselt

device = "cuda" if torch.cuda.is_available() else "cpu"
x, weight = torch.randn(2, 512, 2048, device=device, dtype=torch.bfloat16)

alone = tesselt.linear(x[17], weight, batch_invariant=True)
together = tesselt.linear(x, weight, batch_invariant=True)

assert torch.equal(alone, together[17])
