"""One of two processes that train the same model on the same batches: rank.py RANK STORE DEVICE.

They never exchange weights or gradients, like the replicated layers of a tensor-parallel job, so only products that
give the same bits in both keep them equal.
"""

import sys
from datetime import timedelta

import torch
import torch.distributed as dist

import tesselt.torch

rank, store, device = int(sys.argv[1]), sys.argv[2], sys.argv[3]
dist.init_process_group("gloo", f"file://{store}", timedelta(seconds=120), world_size=2, rank=rank)

# The ranks differ in what has been allocated and planned, and in their threads.
torch.set_num_threads(1 + rank)
clutter = [tesselt.matmul(*torch.ones(2, size, size, device=device)) for size in range(1, 40 * rank)]

torch.manual_seed(0)
model = torch.nn.Sequential(tesselt.torch.Linear(2048, 96, activation="gelu"), tesselt.torch.Linear(96, 16)).to(device)
torch.manual_seed(1 + rank)
batch = torch.randn(50, 2048)
dist.all_reduce(batch)
wanted = batch[:, :16].sign().to(device)
batch = batch.to(device)

losses = []
for step in range(10):
    with torch.autocast(device, torch.bfloat16, enabled=step % 2 == 1):
        loss = (model(batch).float() - wanted).square().mean()
    loss.backward()
    losses.append(loss.item())
    with torch.no_grad():
        for parameter in model.parameters():
            parameter -= 0.1 * parameter.grad
            parameter.grad = None
    own = torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu()
    both = [torch.empty_like(own), torch.empty_like(own)]
    dist.all_gather(both, own)
    assert torch.equal(*both), f"the ranks differ after step {step}"
assert losses[-1] < losses[0] / 2, losses
dist.destroy_process_group()
