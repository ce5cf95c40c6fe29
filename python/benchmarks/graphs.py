"""Timing calls beside each other on a GPU: replayed from graphs, in short turns, so that all see the same clocks."""

import itertools
import math
import os
import statistics
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

ROUNDS = 16
TURN_US = 1000

Call = Callable[[int], Tensor]
"""It gets a count of the calls before it, with which to rotate through its operands."""


def use_cublaslt() -> None:
    """Sends PyTorch's products to cuBLASLt, with as much workspace as Tesselt may take. Call it before the first."""
    os.environ["CUBLASLT_WORKSPACE_SIZE"] = str(32 << 10)
    torch.backends.cuda.preferred_blas_library("cublaslt")


def _captured(call: Call, count: int) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()  # torch.cuda.graph would collect garbage and empty the allocator each time.
    for index in range(count):
        call(index)
    graph.capture_end()
    return graph


def _replays_us(graphs: Sequence[torch.cuda.CUDAGraph]) -> list[float]:
    """All are enqueued behind a wait, so that the host's launches are not in the times."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(len(graphs) + 1)]
    torch.cuda._sleep(2_000_000)
    events[0].record()
    for graph, end in zip(graphs, events[1:], strict=True):
        graph.replay()
        end.record()
    events[-1].synchronize()
    return [begin.elapsed_time(end) * 1000 for begin, end in itertools.pairwise(events)]


def median_us(calls: Sequence[Call]) -> list[float]:
    """The time of each call. They must agree with the first to within a few roundings to bfloat16."""
    torch.cuda.synchronize()
    with torch.cuda.stream(_stream()):
        first, *others = (call(0).float() for call in calls)
        for other in others:
            if not (error := ((other - first).norm() / first.norm()).item()) < 2**-7:
                raise SystemExit(f"the results differ by {error:.2g} of their norm")
        once = _replays_us([_captured(call, 1) for call in calls] * 2)[len(calls) :]
        counts = [2 * math.ceil(TURN_US / us / 2) for us in once]  # Even, to suit two copies of an operand.
        graphs = [_captured(call, count) for call, count in zip(calls, counts, strict=True)]
        turns = [(start + step) % len(calls) for start in range(ROUNDS) for step in range(len(calls))]
        times = _replays_us([graphs[side] for side in turns])
    return [
        statistics.median(us for us, turn in zip(times, turns, strict=True) if turn == side) / count
        for side, count in enumerate(counts)
    ]


@cache
def _stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def summary(ratios: Sequence[float]) -> str:
    return f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {min(ratios):.3f}"
