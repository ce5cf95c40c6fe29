"""Run by ../test_preload.py under `tesselt run --serve-all --stats`. References are computed in FP64 on the CPU."""

import json
import os
from array import array
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

# Of the largest element: a few roundings to the type.
TOLERANCES = {torch.float64: 1e-13, torch.float32: 1e-5, torch.float16: 2**-9, torch.bfloat16: 2**-6, torch.int32: 0}


def counts():
    served, *others = array("Q", Path(os.environ["TESSELT_PRELOAD_TALLY"]).read_bytes())
    return served, sum(others)


@contextmanager
def calls():
    """Asserts that the block reaches the preload, and that all of its calls are served."""
    before = counts()
    yield
    ours, others = (now - then for now, then in zip(counts(), before, strict=True))
    assert (ours > 0, others > 0) == (True, False), f"{ours} calls were served and {others} were not"


@dataclass
class Case:
    name: str
    function: Callable
    arguments: list  # A shape and a dtype for each.
    reference: Callable | None = None  # If `function` cannot run in FP64 on the CPU. There is then no backward pass.

    def draw(self, seed):
        generator = torch.Generator().manual_seed(seed)
        values = [(torch.randn(shape, generator=generator), dtype) for shape, dtype in self.arguments]
        return [((x * 30).clamp(-127, 127) if dtype == torch.int8 else x).to(dtype).cuda() for x, dtype in values]

    def run(self, inputs, function=None):
        function = function or self.function
        if self.reference:
            return [function(*inputs)]
        leaves = [x.detach().requires_grad_() for x in inputs]
        out = function(*leaves)
        pattern = (torch.arange(out.numel(), device=out.device) % 7 - 3).to(out.dtype).view(out.shape)
        return [out.detach(), *torch.autograd.grad(out, leaves, pattern)]

    def check(self, inputs, results, tolerance=None):
        expected = self.run([x.cpu().double() for x in inputs], self.reference)
        for index, (got, want) in enumerate(zip(results, expected, strict=True)):
            error = ((got.cpu().double() - want).abs().max() / want.abs().max()).item()
            what = f"the gradient of argument {index - 1}" if index else "the result"
            assert error <= (tolerance or TOLERANCES[got.dtype]), f"{self.name}: {what} is off by {error:.2g}"


def dense_cases(dtype, m, n, k):
    def case(name, function, *shapes, reference=None):
        label = f"{name}-{str(dtype).removeprefix('torch.')}-{m}x{n}x{k}"
        return Case(label, function, [(shape, dtype) for shape in shapes], reference)

    def activated(name, reference):
        def fused(*x):
            return torch._addmm_activation(*x, use_gelu=name == "gelu")

        return case(f"addmm_{name}", fused, (n,), (m, k), (k, n), reference=lambda *x: reference(torch.addmm(*x)))

    return [
        case("mm", torch.mm, (m, k), (k, n)),
        case("mm_offset", lambda a, b: a[1:, 1:].T @ b[1:].T[1:], (k + 1, m + 1), (n + 1, k + 1)),
        case("addmm", lambda c, a, b: torch.addmm(c, a, b, beta=0.5, alpha=-2), (m, n), (m, k), (k, n)),
        case("linear", F.linear, (m, k), (n, k)),
        case("linear_bias", F.linear, (2, m, k), (n, k), (n,)),
        case("bmm", torch.bmm, (3, m, k), (3, k, n)),
        case("bmm_broadcast", lambda a, b: torch.bmm(a, b.mT.expand(2, k, n)), (2, m, k), (1, n, k)),
        activated("relu", F.relu),
        activated("gelu", lambda x: F.gelu(x, approximate="tanh")),
    ]


def eight_bit_cases(m, n, k):
    def scaled(a, b, scale_a, scale_b, bias=None, fast=False):
        return torch._scaled_mm(a, b.T, scale_a, scale_b, bias, out_dtype=torch.bfloat16, use_fast_accum=fast)

    def reference(a, b, scale_a, scale_b, bias=0):
        return a @ b.T * scale_a * scale_b + bias

    fp8 = [((m, k), torch.float8_e4m3fn), ((n, k), torch.float8_e4m3fn)]
    tensorwise = [*fp8, ((), torch.float32), ((), torch.float32)]
    rowwise = [*fp8, ((m, 1), torch.float32), ((1, n), torch.float32)]
    int8 = [((m, k), torch.int8), ((n, k), torch.int8)]
    return [
        Case(f"scaled_mm-{m}", scaled, tensorwise, reference),
        Case(f"scaled_mm_bias-{m}", scaled, [*tensorwise, ((n,), torch.bfloat16)], reference),
        Case(f"scaled_mm_fast-{m}", lambda *x: scaled(*x, fast=True), tensorwise, reference),
        Case(f"scaled_mm_rowwise-{m}", scaled, rowwise, reference),
        Case(f"int_mm_tn-{m}", lambda a, b: torch._int_mm(a, b.T), int8, lambda a, b: a @ b.T),
        Case(f"int_mm_nn-{m}", lambda a, b: torch._int_mm(a, b.view(k, n)), int8, lambda a, b: a @ b.view(k, n)),
    ]


def block_scaled_case(m, n, k, a_rows, b_rows):
    """PyTorch wants the scales of single rows transposed, and those of 128 x 128 blocks padded to four along k."""

    def stored(scales, rows):
        return scales.T.contiguous().T if rows == 1 else F.pad(scales, (0, -scales.shape[1] % 4))

    def scaled(a, b, a_scales, b_scales):
        a_scales, b_scales = stored(a_scales, a_rows), stored(b_scales, b_rows)
        recipe_a, recipe_b = (
            F.ScalingType.BlockWise1x128 if rows == 1 else F.ScalingType.BlockWise128x128 for rows in (a_rows, b_rows)
        )
        if k % 512 == 0:
            return torch._scaled_mm(a, b.T, a_scales, b_scales.T, out_dtype=torch.bfloat16)
        a_scales, b_scales = (
            scales if rows == 1 else scales.T for scales, rows in ((a_scales, a_rows), (b_scales, b_rows))
        )
        return F.scaled_mm(a, b.T, a_scales, recipe_a, b_scales, recipe_b)

    def reference(a, b, a_scales, b_scales):
        a = a * a_scales.repeat_interleave(a_rows, 0).repeat_interleave(128, 1)
        return a @ (b * b_scales.repeat_interleave(b_rows, 0).repeat_interleave(128, 1)).T

    arguments = [((m, k), torch.float8_e4m3fn), ((n, k), torch.float8_e4m3fn)]
    arguments += [((m // a_rows, k // 128), torch.float32), ((n // b_rows, k // 128), torch.float32)]
    return Case(f"scaled_mm_blocks-{m}x{n}x{k}-{a_rows}-{b_rows}", scaled, arguments, reference)


FLOATS = (torch.bfloat16, torch.float16, torch.float32, torch.float64)
CASES = [
    *(case for dtype in FLOATS for size in ((256, 192, 320), (37, 51, 67)) for case in dense_cases(dtype, *size)),
    *dense_cases(torch.bfloat16, 8, 64, 4096),
    *eight_bit_cases(256, 192, 512),
    *eight_bit_cases(24, 48, 64),
    *(block_scaled_case(256, 384, k, *rows) for k in (512, 384) for rows in ((1, 128), (128, 1), (1, 1))),
    block_scaled_case(7, 256, 512, 1, 128),
]


def name_of(case):
    return case.name


def check_eagerly(case, tolerance=None):
    inputs = case.draw(0)
    with calls():
        results = case.run(inputs)
    case.check(inputs, results, tolerance)


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_eager(case):
    check_eagerly(case)


@pytest.mark.parametrize("case", dense_cases(torch.float32, 256, 192, 320), ids=name_of)
def test_tf32(case):
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        check_eagerly(case, tolerance=2**-9)
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False


@pytest.mark.parametrize("captured", [False, True], ids=["eager", "graphs"])
def test_two_streams(captured):
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    inputs = [[case.draw(seed) for case in CASES] for seed in (1, 2)]
    graphs, results = [], []

    def run_all(side):
        return [case.run(x) for case, x in zip(CASES, inputs[side], strict=True)]

    torch.cuda.synchronize()
    with calls():
        for side, stream in enumerate(streams):
            with torch.cuda.stream(stream):
                torch.cuda._sleep(100_000_000)  # Work queues up behind this, so that the streams do overlap.
                results.append(run_all(side))
            if captured:
                graphs.append(torch.cuda.CUDAGraph())
                with torch.cuda.graph(graphs[side], stream=stream):
                    results[side] = run_all(side)
    for side in range(len(graphs)):
        for case, old in zip(CASES, inputs[side], strict=True):
            for target, new in zip(old, case.draw(3 + side), strict=True):
                target.copy_(new)
    torch.cuda.synchronize()
    for _ in range(3):
        for side, graph in enumerate(graphs):
            with torch.cuda.stream(streams[side]):
                graph.replay()
    torch.cuda.synchronize()
    for side in (0, 1):
        for case, x, got in zip(CASES, inputs[side], results[side], strict=True):
            case.check(x, got)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_gpt2(dtype):
    import gpt2

    with calls():
        losses = gpt2.losses(dtype)
    (Path(os.environ["TESSELT_TEST_FOLDER"]) / dtype).write_text(json.dumps(losses))


@pytest.mark.parametrize("case", dense_cases(torch.bfloat16, 256, 192, 320), ids=name_of)
def test_starved(case):
    check_eagerly(case)


@pytest.mark.parametrize("with_bias", [False, True], ids=["cublas", "cublaslt"])
def test_starved_tokens_keep_their_bits(with_bias):
    x, weight = torch.randn(2, 2048, 2048, device="cuda", dtype=torch.bfloat16)
    bias = x[0] if with_bias else None
    with calls():
        whole = F.linear(x, weight, bias)
        for tokens in (1, 2, 17, 33, 128, 257, 1024):
            assert torch.equal(F.linear(x[-tokens:], weight, bias), whole[-tokens:]), f"{tokens} tokens"
