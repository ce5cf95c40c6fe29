"""Host time of one call on small tensors, beside PyTorch's own. The calls take turns, and medians are reported."""

import argparse
import statistics
import timeit

import torch

import tesselt
import tesselt.torch

ROUNDS = 51
CALLS = 200  # Few enough that the launch queue never fills.

ROWS = [
    ("torch.matmul(a, b)", "tesselt.matmul(a, b)"),
    ("torch.matmul(a, b, out=out)", "tesselt.matmul(a, b, out=out)"),
    ("torch.nn.functional.linear(a, b, bias)", "tesselt.linear(a, b, bias)"),
    ("torch.nn.functional.linear(a, b, bias)", "tesselt.torch.linear(a, b, bias)"),
    ("torch.nn.functional.linear(a, trained, bias)", "tesselt.torch.linear(a, trained, bias)"),
]


def median_us(statements: tuple[str, ...], names: dict[str, object], device: str) -> list[float]:
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    times: list[list[float]] = [[] for _ in timers]
    for _ in range(ROUNDS):
        for timer, seconds in zip(timers, times, strict=True):
            seconds.append(timer.timeit(CALLS))
            if device != "cpu":
                torch.cuda.synchronize(device)
    return [statistics.median(seconds) / CALLS * 1e6 for seconds in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--size", type=int, default=64)
    options = parser.parse_args()
    print(f"{'call':40}{'dtype':16}{'PyTorch us':>11}{'Tesselt us':>12}")
    for dtype in (torch.bfloat16, torch.float32):
        a, b, out = torch.randn(3, options.size, options.size, dtype=dtype, device=options.device)
        names = {"torch": torch, "tesselt": tesselt, "a": a, "b": b, "out": out, "bias": a[0]}
        names["trained"] = torch.nn.Parameter(b)
        for row in ROWS:
            theirs, ours = median_us(row, names, options.device)
            print(f"{row[1]:40}{dtype!s:16}{theirs:11.2f}{ours:12.2f}")


if __name__ == "__main__":
    main()
