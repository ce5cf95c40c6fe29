"""Groups, gates, quantised operands and batch invariance, against FP64 on the CPU."""

import itertools

import numpy as np
import pytest
from needs import need_module
from test_torch import ACTIVATIONS, assert_equal, assert_matches, integers, leaves, with_gradients

import tesselt
from tesselt import Quantised

torch = need_module("torch")
ops = need_module("tesselt.torch")
F = torch.nn.functional
FP8 = torch.float8_e4m3fn


def wide(*tensors):
    return [tensor.cpu().double() for tensor in tensors]


def ends(sizes, device):
    return torch.tensor(sizes).cumsum(0).to(device, torch.int32)


def grouped(a, b, sizes, bias=None, finish=lambda x: x):
    """What lies past the last group is 0."""
    cuts = [slice(begin, end) for begin, end in itertools.pairwise([0, *itertools.accumulate(sizes)])]
    if a.dim() == b.dim():
        return finish(torch.stack([a[:, cut] @ b[cut] for cut in cuts]))
    if a.dim() == 3:
        return grouped(b.mT, a.mT, sizes, None, finish).mT
    biases = [0] * len(sizes) if bias is None else bias.expand(len(sizes), -1)
    rows = torch.cat([finish(a[cut] @ one + added) for cut, one, added in zip(cuts, b, biases, strict=True)])
    return F.pad(rows, (0, 0, 0, len(a) - len(rows)))


def gate(activation):
    return lambda x: ACTIVATIONS[activation](x.chunk(2, -1)[0]) * x.chunk(2, -1)[1]


SIZES = [5, 0, 17, 1, 0]
GROUPED_SHAPES = [((26, 8), (5, 8, 12)), ((5, 12, 8), (8, 26)), ((8, 26), (26, 12))]


@pytest.mark.parametrize("shapes", GROUPED_SHAPES, ids=["m", "n", "k"])
@pytest.mark.parametrize("transposed", list(itertools.product([False, True], repeat=2)), ids=str)
def test_groups_cut_each_dimension(device, shapes, transposed):
    a, b = (integers(*shape, device=device, dtype=torch.bfloat16) for shape in shapes)
    a, b = (x.mT.contiguous().mT if flip else x for x, flip in zip((a, b), transposed, strict=True))
    assert_equal(tesselt.matmul(a, b, offsets=ends(SIZES, device)), grouped(*wide(a, b), SIZES))


def test_each_group_has_its_bias_and_scales(device):
    x, weight = integers(26, 32, device=device, dtype=FP8), integers(5, 12, 32, device=device, dtype=FP8)
    rows, columns, bias = (integers(*shape, device=device) for shape in [(26, 1), (5, 12), (5, 1, 12)])
    out = tesselt.linear(
        x, weight, bias, scale_a=rows, scale_b=columns, offsets=ends(SIZES, device), out_dtype=torch.float32
    )
    x, weight, rows, columns, bias = wide(x, weight, rows, columns, bias)
    assert_equal(out, grouped(x * rows, weight.mT * columns[:, None], SIZES, bias[:, 0]))


@pytest.mark.parametrize("zero_rest", [True, False])
def test_rows_past_the_last_offset(device, zero_rest):
    x, weight = (integers(*shape, device=device, dtype=torch.bfloat16) for shape in [(64, 64), (2, 64, 64)])
    expected = grouped(*wide(x, weight.mT), [16, 32])
    expected[48:] = 0 if zero_rest else 7
    x[48:] = torch.nan
    out = torch.full_like(x, 7)
    assert_equal(tesselt.linear(x, weight, offsets=ends([16, 32], device), out=out, zero_rest=zero_rest), expected)


@pytest.mark.parametrize(
    ("sizes", "k", "n"), [([162, 0, 2577, 446, 0, 83], 2048, 768), ([16, 0, 16], 64, 64), ([0, 0], 8, 8)]
)
def test_empty_experts_get_zero_gradients(device, sizes, k, n):
    x, grad = (integers(sum(sizes), side, device=device, dtype=torch.bfloat16) for side in (k, n))
    weight = torch.ones(len(sizes), n, k, device=device, dtype=torch.bfloat16, requires_grad=True)
    ops.linear(x, weight, offsets=ends(sizes, device)).backward(grad)
    assert weight.grad.is_contiguous()
    assert torch.equal(weight.grad.cpu(), grouped(grad.mT.cpu().float(), x.cpu().float(), sizes).bfloat16())


@pytest.mark.parametrize("shapes", GROUPED_SHAPES, ids=["m", "n", "k"])
def test_grouped_gradients(device, shapes):
    inputs = leaves(*shapes, device=device)
    got = with_gradients(lambda a, b: ops.matmul(a, b, offsets=ends(SIZES, device), activation="gelu"), inputs)
    assert_matches(got, lambda a, b: grouped(a, b, SIZES, None, ACTIVATIONS["gelu"]), inputs)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("batch_invariant", [False, True])
def test_gates(device, activation, batch_invariant):
    def layer(*x):
        return ops.linear(*x, activation=activation, gated=True, batch_invariant=batch_invariant)

    inputs = leaves((2, 9, 24), (40, 24), (40,), device=device)
    got = with_gradients(layer, inputs)
    assert_matches(got, lambda *x: gate(activation)(F.linear(*x)), inputs)
    tolerance = 0 if batch_invariant else 1e-5
    torch.testing.assert_close(layer(*(x.detach() for x in inputs)), got[0], rtol=tolerance, atol=tolerance)


def experts(x, weight, bias, batch_invariant=False):
    offsets = ends(SIZES, x.device)
    return ops.linear(x, weight, bias, activation="silu", gated=True, offsets=offsets, batch_invariant=batch_invariant)


@pytest.mark.parametrize("batch_invariant", [False, True])
@pytest.mark.parametrize("bias_shape", [(5, 12), (12,)])
@pytest.mark.parametrize("compiled", [False, True])
def test_gated_experts(device, batch_invariant, bias_shape, compiled):
    inputs = leaves((26, 8), (5, 12, 8), bias_shape, device=device)
    layer = torch.compile(experts, backend="aot_eager", fullgraph=True) if compiled else experts
    got = with_gradients(lambda *x: layer(*x, batch_invariant), inputs)
    assert_matches(got, lambda x, weight, bias: grouped(x, weight.mT, SIZES, bias, gate("silu")), inputs)


def test_second_derivatives_of_gated_experts():
    inputs = leaves((24, 2), (5, 2, 2), (5, 2), device="cpu", dtype=torch.float64)
    assert torch.autograd.gradgradcheck(experts, inputs)


def test_a_gate_with_fp8_output(device):
    x, weight = (integers(*shape, device=device, dtype=torch.bfloat16) for shape in [(7, 32), (48, 32)])
    scale = torch.tensor(0.125, device=device)
    out = tesselt.linear(x, weight, activation="relu", gated=True, out_dtype=FP8, scale_out=scale)
    assert_equal(out, (gate("relu")(F.linear(*wide(x, weight))) / 8).to(FP8).double())


@pytest.mark.gpu
def test_a_graph_follows_new_offsets():
    x, weight = (integers(*shape, device="cuda", dtype=torch.bfloat16) for shape in [(300, 64), (3, 128, 64)])
    offsets, graph = ends([100, 100, 100], "cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = ops.linear(x, weight, offsets=offsets)
    offsets.copy_(ends([0, 271, 3], "cuda"))
    graph.replay()
    assert_equal(out, grouped(*wide(x, weight.mT), [0, 271, 3]))


def block_scaled(*shape, block, device):
    """FP8 whole numbers with scales that are powers of two, and their values."""
    data = integers(*shape, device=device, dtype=FP8)
    counts = [-(-length // side) for length, side in zip(shape[-2:], block, strict=True)]
    scales = 2 ** (integers(*shape[:-2], *counts, device=device, seed=1) // 2)
    spread = scales.cpu().repeat_interleave(block[0], -2).repeat_interleave(block[1], -1)
    return Quantised(data, scales, block), data.cpu().float() * spread[..., : shape[-2], : shape[-1]]


@pytest.mark.parametrize(
    ("x_shape", "x_block", "weight_shape", "weight_block"),
    [
        ((128, 384), (1, 128), (256, 384), (128, 128)),
        ((2, 3, 5, 300), (1, 128), (130, 300), (128, 128)),
        ((3, 1, 256), (1, 128), (16, 256), (1, 128)),
        ((2, 130, 256), (128, 128), (16, 256), (1, 128)),
        ((2, 3, 5, 256), (1, 128), (3, 16, 256), (1, 32)),
        ((1536, 2048), (1, 128), (256, 2048), (1, 128)),
        pytest.param((512, 147456), (1, 128), (1024, 147456), (1, 128), marks=pytest.mark.gpu),
    ],
    ids=str,
)
def test_block_scales(device, x_shape, x_block, weight_shape, weight_block):
    x, x_values = block_scaled(*x_shape, block=x_block, device=device)
    weight, weight_values = block_scaled(*weight_shape, block=weight_block, device=device)
    assert_equal(tesselt.linear(x, weight, out_dtype=torch.float32), (x_values @ weight_values.mT).double())


@pytest.mark.parametrize("compiled", [False, True])
def test_block_scaled_gated_experts(device, compiled):
    def layer(x, weight, offsets):
        return ops.linear(x, weight, offsets=offsets, activation="relu", gated=True)

    x, x_values = block_scaled(26, 256, block=(1, 128), device=device)
    weight, weight_values = block_scaled(5, 256, 256, block=(128, 128), device=device)
    layer = torch.compile(layer, backend="aot_eager", fullgraph=True) if compiled else layer
    expected = grouped(x_values, weight_values.mT, SIZES, None, gate("relu"))
    assert_equal(layer(x, weight, ends(SIZES, device)), expected.bfloat16().double())


FP4 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0, -0.5, -1, -1.5, -2, -3, -4, -6])


@pytest.mark.parametrize("typed", [False, True])
def test_mxfp4_weights(device, typed):
    codes = torch.randint(16, (40, 96), generator=torch.Generator().manual_seed(0))
    exponents = integers(40, 3, dtype=torch.int64)
    data, scales = (
        (codes[:, ::2] + 16 * codes[:, 1::2]).to(device, torch.uint8),
        (exponents + 127).to(device, torch.uint8),
    )
    weight = Quantised(data, scales, (1, 32), "e2m1")
    if typed:
        weight = Quantised(data.view(torch.float4_e2m1fn_x2), scales.view(torch.float8_e8m0fnu), (1, 32))
    x = integers(5, 96, device=device, dtype=torch.bfloat16)
    values = (FP4[codes] * (2.0**exponents).repeat_interleave(32, 1)).double()
    assert_equal(tesselt.linear(x, weight, out_dtype=torch.float32), x.cpu().double() @ values.T)
    transposed = Quantised(weight.data.T, weight.scales.T, (32, 1), weight.element)
    assert_equal(tesselt.matmul(weight, transposed, out_dtype=torch.float32), values @ values.T)


@pytest.mark.parametrize("dtype", [torch.int8, FP8], ids=str)
@pytest.mark.parametrize("scale_dtype", [torch.float32, torch.float16], ids=str)
def test_eight_bit_weights_with_a_scale_for_each_output(device, dtype, scale_dtype):
    x, data = integers(26, 48, device=device, dtype=torch.float16), integers(5, 12, 48, device=device, dtype=dtype)
    scales = integers(5, 12, 1, device=device, dtype=scale_dtype)
    values = data.cpu().double() * scales.cpu()
    assert_equal(ops.linear(x[0], Quantised(data[2], scales[2], (1, 48))), values[2] @ x[0].cpu().double())
    out = ops.linear(x, Quantised(data, scales, (1, 48)), offsets=ends(SIZES, device))
    assert_equal(out, grouped(x.cpu().double(), values.mT, SIZES))


def words(values, order=range(8)):
    """Packs the last axis, eight to a word."""
    eights = values.reshape(len(values), -1, 8)[..., list(order)].astype(np.uint32)
    return (eights << np.arange(0, 32, 4, dtype=np.uint32)).sum(-1, dtype=np.uint32).view(np.int32)


def checkpoint(kind, k=192, n=24, group=64):
    """A packer, its arguments, and the k x n weights."""
    rng = np.random.default_rng(0)
    g_idx = (rng.permutation(k) if kind == "act_order" else np.arange(k)).astype(np.int32) // group
    codes, groups = rng.integers(16, size=(k, n)), -(-k // group)
    zeros = np.full((groups, n), 8) if kind == "symmetric" else rng.integers(1, 16, (groups, n))
    scales = 2.0 ** rng.integers(-2, 1, (groups, n)).astype(np.float16)
    values = (codes - zeros[g_idx]) * scales[g_idx].astype(np.float64)
    if kind == "awq":
        order = [0, 2, 4, 6, 1, 3, 5, 7]
        return tesselt.pack_awq, [words(codes, order), words(zeros, order), scales], values
    arguments = [words(codes.T).T, words(zeros if kind == "v2" else zeros - 1), scales, g_idx]
    return lambda *x, **keywords: tesselt.pack_gptq(*x, v2=kind == "v2", **keywords), arguments, values


@pytest.mark.parametrize("kind", ["gptq", "v2", "symmetric", "act_order", "awq"])
def test_checkpoints(device, kind):
    pack, arguments, values = checkpoint(kind)
    x = integers(2, 3, 192, dtype=torch.float16)
    expected = x.double() @ torch.from_numpy(values)
    assert_equal(torch.from_numpy(tesselt.linear(x.numpy(), pack(*arguments), out_dtype=np.float32)), expected)
    weight = pack(*(torch.from_numpy(array).to(device) for array in arguments))
    assert (weight.zero_points is None, weight.order is None) == (kind == "symmetric", kind != "act_order")
    for linear in (tesselt.linear, ops.linear):
        assert_equal(linear(x.to(device), weight), expected.half().double())
        with pytest.raises(ValueError, match="shape"):
            linear(F.pad(x, (0, 32)).to(device), weight)


@pytest.mark.parametrize(("k", "group", "group_size"), [(192, 128, 128), (96, 96, -1), (96, 96, None)])
def test_a_short_or_single_group(k, group, group_size):
    pack, arguments, values = checkpoint("gptq", k, 8, group)
    assert (tesselt.linear(np.eye(k, dtype=np.float16), pack(*arguments, group_size=group_size)) == values).all()


def test_four_bit_experts(device):
    pack, arguments, values = checkpoint("awq", n=5 * 8)
    whole = pack(*(torch.from_numpy(array).to(device) for array in arguments))
    data, scales, zero_points = (part.unflatten(0, (5, 8)) for part in (whole.data, whole.scales, whole.zero_points))
    weight, x = (
        whole._replace(data=data, scales=scales, zero_points=zero_points),
        integers(26, 192, dtype=torch.float16),
    )
    expected = grouped(x.double(), torch.from_numpy(values).T.unflatten(0, (5, 8)).mT, SIZES)
    assert_equal(ops.linear(x.to(device), weight, offsets=ends(SIZES, device)), expected.half().double())


def test_bad_checkpoints_are_named():
    pack, (qweight, qzeros, scales, g_idx), _ = checkpoint("gptq")
    for arguments, complaint in [
        ((qweight.astype(np.int64), qzeros, scales), "qweight is int64"),
        ((qweight, qzeros[:, :2], scales), r"qzeros .* must be int32 of shape \(3, 3\)"),
        ((qweight, qzeros, scales, g_idx // 2), r"g_idx\[64\] is 0"),
        ((qweight, qzeros[:2], scales[:2]), "group_size is 96"),
        ((qweight[:-1], qzeros, scales), "group_size"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            pack(*arguments)
    with pytest.raises(ValueError, match="qweight"):
        pack(*checkpoint("awq")[1], group_size=512)
    with pytest.raises(TypeError, match="all NumPy's"):
        pack(qweight, torch.from_numpy(qzeros), scales)


def test_bad_groups_gates_and_scales_are_named():
    x, weight, offsets = (
        integers(6, 64, dtype=torch.float16),
        integers(2, 4, 64, dtype=torch.float16),
        ends([2, 4], "cpu"),
    )
    codes, scales = torch.zeros(4, 32, dtype=torch.uint8), torch.ones(4, 2)
    for operand, keywords, complaint in [
        (weight, {"offsets": offsets[:1]}, "2 matrices, but there are 1 offsets"),
        (weight, {"offsets": offsets.float()}, "int32 vector"),
        (weight[None], {"offsets": offsets}, "dimensions"),
        (weight, {"offsets": offsets, "scale_b": torch.ones(4)}, "a vector for each group"),
        (weight[0, :3], {"gated": True}, "even number"),
        (weight[0], {"gated": True, "bias": torch.ones(2)}, r"must have \(4,\)"),
        (Quantised(codes, scales, (1, 32)), {}, "element must say"),
        (Quantised(codes, scales, (1, 64), "u4"), {}, "the scales of weight.T"),
        (Quantised(codes, scales, (1, 0), "u4"), {}, "at least 1"),
        (Quantised(codes, scales, (1, 32), "e2m3"), {}, "no whole number"),
        (Quantised(codes.T.contiguous().T, scales, (1, 32), "u4"), {}, "adjacent along k"),
        (Quantised(codes, scales, (1, 32), "u4", codes[:, :2]), {}, "those of scales"),
        (Quantised(codes, scales, (1, 32), "u4"), {"out": scales.view(2, 4)}, "overlaps scales"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            tesselt.linear(x, operand, **keywords)
    with pytest.raises(TypeError, match="uint8"):
        tesselt.linear(x[:, :32], codes)
    with pytest.raises(RuntimeError, match="no gradient"):
        ops.linear(x.requires_grad_(), Quantised(codes, scales, (1, 32), "u4")).sum().backward()


def test_a_token_has_the_same_bits_in_any_company(device):
    x, weight = (
        leaf.detach()
        for leaf in leaves((300, 2048), (2048 if device == "cuda" else 80, 2048), device=device, dtype=torch.bfloat16)
    )

    def layer(tokens):
        return tesselt.linear(tokens, weight, batch_invariant=True, out_dtype=torch.float32)

    whole = layer(x)
    for count in range(1, 300):
        assert torch.equal(layer(x[-count:]), whole[-count:]), f"{count} tokens"
    assert torch.equal(layer(x[7]), whole[7])
    module = ops.Linear(2048, 64, device=device, batch_invariant=True)
    assert torch.equal(module(x[:1].float()), module(x.float())[:1])


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_fp8_activations_keep_the_weights_precision_in_torch(dtype):
    x = Quantised(torch.ones(3, 128).to(FP8), torch.full((3, 1), 2.0))
    weight = torch.full((5, 256), 1 + 2**-9, dtype=dtype)[:, ::2]
    assert torch.equal(ops.linear(x, weight), torch.full((3, 5), 256.5, dtype=dtype))


def test_torch_checks_the_arguments_of_a_quantised_layer():
    x, weight = torch.ones(3, 128).bfloat16(), Quantised(torch.ones(5, 128).to(FP8), torch.ones(5, 1))
    with pytest.raises(ValueError, match="precision"):
        ops.linear(x, weight, precision="bogus")
    with pytest.raises(ValueError, match="a pair"):
        ops.linear(x, weight._replace(block=(1, 128, 5)))
    with pytest.raises(TypeError, match="Quantised"):
        ops.matmul(x, weight)


def test_a_float64_gate_needs_no_gradient():
    x, weight = torch.arange(6.0).view(2, 3).double(), torch.arange(12.0).view(4, 3).double() / 8
    gate, up = F.linear(x, weight).chunk(2, -1)
    assert torch.equal(ops.linear(x, weight, activation="silu", gated=True), F.silu(gate) * up)
