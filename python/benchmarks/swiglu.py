"""SwiGLU on Llama-3-8B's MLP, beside a cuBLASLt product that one fused activation kernel follows."""

import argparse

import torch
import triton
import triton.language as tl
from graphs import median_us, summary, use_cublaslt
from torch import Tensor

import tesselt

INPUTS = 4096
OUTPUTS = 14336
BLOCK = 2048  # It divides OUTPUTS.


@triton.jit  # type: ignore[untyped-decorator]
def silu_and_multiply(both, out, outputs: tl.constexpr, block: tl.constexpr):  # type: ignore[no-untyped-def]
    token = tl.program_id(1)
    columns = tl.program_id(0) * block + tl.arange(0, block)
    gate = tl.load(both + token * 2 * outputs + columns).to(tl.float32)
    up = tl.load(both + token * 2 * outputs + outputs + columns).to(tl.float32)
    tl.store(out + token * outputs + columns, (gate * tl.sigmoid(gate) * up).to(tl.bfloat16))


def compare(tokens: int, weights: Tensor) -> list[float]:
    x = torch.randn(tokens, INPUTS, dtype=torch.bfloat16, device="cuda")

    def theirs(call: int) -> Tensor:
        both = torch.nn.functional.linear(x, weights[call % 2])
        out = x.new_empty(tokens, OUTPUTS)
        silu_and_multiply[OUTPUTS // BLOCK, tokens](both, out, OUTPUTS, BLOCK)
        return out

    return median_us([theirs, lambda call: tesselt.linear(x, weights[call % 2], activation="silu", gated=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="+", default=[1, 4, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096])
    options = parser.parse_args()
    use_cublaslt()
    # Two copies, so that no call finds its weights in the cache.
    weights = torch.randn(2, 2 * OUTPUTS, INPUTS, dtype=torch.bfloat16, device="cuda").div_(INPUTS**0.5)
    print(f"{'tokens':>6}{'peer us':>10}{'Tesselt us':>12}{'speed-up':>10}")
    ratios = []
    for tokens in options.tokens:
        theirs, ours = compare(tokens, weights)
        ratios.append(theirs / ours)
        print(f"{tokens:6}{theirs:10.1f}{ours:12.1f}{ratios[-1]:10.3f}", flush=True)
    print(summary(ratios))


if __name__ == "__main__":
    main()
