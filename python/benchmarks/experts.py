"""A mixture of experts in bfloat16, beside PyTorch's `_grouped_mm` and a loop of cuBLASLt calls."""

import argparse
import itertools

import torch
from graphs import median_us, summary, use_cublaslt
from torch import Tensor

import tesselt

# Experts, tokens for each on average, inputs and outputs. The weights of each are several times the size of L2.
SHAPES = [(8, 512, 4096, 14336), (32, 256, 7168, 2048), (64, 32, 2048, 1408), (128, 4, 2048, 768)]


def routed(experts: int, tokens: int, skewed: bool) -> list[int]:
    """Where each expert's tokens end. If they are skewed, the nth most popular has 1/n of the first's."""
    ranks = torch.randperm(experts, generator=torch.Generator().manual_seed(0)).double() + 1
    shares = (1 / ranks if skewed else torch.ones_like(ranks)).cumsum(0)
    return [round(share * tokens) for share in (shares / shares[-1]).tolist()]


def compare(x: Tensor, weights: Tensor, ends: list[int]) -> list[float]:
    offsets = torch.tensor(ends, dtype=torch.int32, device="cuda")

    def loop(call: int) -> Tensor:
        out = x.new_empty(len(x), weights.shape[1])
        for weight, (begin, end) in zip(weights, itertools.pairwise([0, *ends]), strict=True):
            torch.mm(x[begin:end], weight.T, out=out[begin:end])
        return out

    return median_us(
        [
            lambda call: torch._grouped_mm(x, weights.mT, offsets),
            loop,
            lambda call: tesselt.linear(x, weights, offsets=offsets),
        ]
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    use_cublaslt()
    print(f"{'shape':22}{'routing':8}{'_grouped_mm us':>15}{'loop us':>9}{'Tesselt us':>12}{'speed-ups':>15}")
    over_grouped, over_loop = [], []
    for experts, each, inputs, outputs in SHAPES:
        x = torch.randn(experts * each, inputs, dtype=torch.bfloat16, device="cuda")
        weights = torch.randn(experts, outputs, inputs, dtype=torch.bfloat16, device="cuda")
        for routing in ("even", "skewed"):
            grouped, loop, ours = compare(x, weights, routed(experts, len(x), routing == "skewed"))
            over_grouped.append(grouped / ours)
            over_loop += [loop / ours] if experts >= 64 else []
            shape = f"{experts}x{each}x{inputs}x{outputs}"
            print(
                f"{shape:22}{routing:8}{grouped:15.1f}{loop:9.1f}{ours:12.1f}{grouped / ours:8.3f}{loop / ours:7.3f}",
                flush=True,
            )
    print(f"over _grouped_mm: {summary(over_grouped)}")
    print(f"over the loop, from 64 experts: {summary(over_loop)}")


if __name__ == "__main__":
    main()
