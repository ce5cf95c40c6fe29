import threading

import pytest
from needs import need_module

import tesselt

torch = need_module("torch")
ops = need_module("tesselt.torch")
make_fx = need_module("torch.fx.experimental.proxy_tensor").make_fx
F = torch.nn.functional
assert_close = torch.testing.assert_close

ACTIVATIONS = {
    None: lambda x: x,
    "relu": F.relu,
    "gelu": lambda x: F.gelu(x, approximate="tanh"),
    "silu": F.silu,
    "sigmoid": F.sigmoid,
}


class WithoutExchangeApi(torch.Tensor):
    """Takes the path of releases that lack DLPack's C functions."""

    __dlpack_c_exchange_api__ = None


def integers(*shape, device="cpu", dtype=torch.float32, seed=0):
    generator = torch.Generator().manual_seed(seed + sum(shape))
    return torch.randint(-2, 3, shape, generator=generator).to(dtype).to(device)


def leaves(*shapes, device, dtype=torch.float32):
    generator = torch.Generator().manual_seed(1)
    return [(torch.randn(shape, generator=generator) / 2).to(device, dtype).requires_grad_() for shape in shapes]


def exact(a, b):
    return a.cpu().double() @ b.cpu().double()


def assert_equal(got, expected):
    assert_close(got.cpu().double(), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        *((dtype, dtype) for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16)),
        (torch.float8_e4m3fn, torch.bfloat16),
        (torch.int8, torch.int32),
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [torch.Tensor, WithoutExchangeApi])
def test_types(device, dtype, result, kind):
    x, weight = integers(3, 21, 48, device=device, dtype=dtype), integers(40, 48, device=device, dtype=dtype)
    out = tesselt.linear(x.as_subclass(kind), weight)
    assert (out.dtype, out.device) == (result, x.device)
    assert_equal(out, exact(x, weight.T))


def test_attention_heads_are_multiplied_where_they_lie(device):
    q, k = (integers(2, 9, 3, 16, device=device, seed=seed).transpose(1, 2) for seed in (0, 1))
    assert_equal(tesselt.matmul(q, k.mT, out_dtype=torch.float16), exact(q, k.mT))


def test_long_sum_that_may_use_a_workspace(device):
    a = integers(24, 1 << 16, device=device, dtype=torch.bfloat16)
    assert_equal(tesselt.matmul(a, a.T, out_dtype=torch.float32), exact(a, a.T))


@pytest.mark.parametrize("kind", [torch.Tensor, WithoutExchangeApi])
def test_refuses_what_would_lose_a_gradient_or_a_sign(kind):
    a, z = integers(3, 3).as_subclass(kind), integers(3, 3, dtype=torch.complex64).as_subclass(kind)
    weight = a.clone().requires_grad_()
    with pytest.raises(ValueError, match="b requires a gradient"):
        tesselt.matmul(a, weight)
    with torch.no_grad():
        assert_equal(tesselt.matmul(a, weight), exact(a, a))
    with pytest.raises(ValueError, match="conjugated"):
        tesselt.matmul(z, z.conj())
    with pytest.raises(ValueError, match="negated"):
        tesselt.matmul(a, z.conj().imag[0])
    with pytest.raises(TypeError, match="cannot be mixed"):
        tesselt.matmul(a, a.numpy())


def test_autograd_notices_a_write_to_out():
    (x,), saved = leaves((3, 3), device="cpu"), integers(3, 3)
    loss = (x * saved).sum()
    tesselt.matmul(integers(3, 3), integers(3, 3), out=saved)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


@pytest.mark.gpu
def test_refuses_a_mix_of_devices():
    with pytest.raises(ValueError, match="b is on cpu, but a is on cuda:0"):
        tesselt.matmul(integers(3, 3, device="cuda"), integers(3, 3))


@pytest.mark.gpu
@pytest.mark.parametrize("kind", [torch.Tensor, WithoutExchangeApi])
def test_runs_on_the_current_stream(kind):
    a, b = torch.zeros(64, 64, device="cuda").as_subclass(kind), integers(64, 64, device="cuda")
    out = tesselt.matmul(a, b)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)  # On any other stream, the product would see zeros.
        a.copy_(b)
        tesselt.matmul(a, b, out=out)
    torch.cuda.synchronize()
    assert_equal(out, exact(b, b))


def test_runs_from_a_new_thread(device):
    a, out = integers(32, 32, device=device), torch.zeros(32, 32, device=device)
    thread = threading.Thread(target=lambda: tesselt.matmul(a, a, out=out))
    thread.start()
    thread.join()
    assert_equal(out, exact(a, a))


def with_gradients(function, inputs):
    out = function(*inputs)
    return [out, *torch.autograd.grad(out.square().sum(), inputs)]


def assert_matches(got, reference, inputs, tolerance=1e-4):
    expected = with_gradients(reference, [x.detach().cpu().double().requires_grad_() for x in inputs])
    for one, other in zip(got, expected, strict=True):
        assert_close(one.cpu().double(), other, rtol=0, atol=tolerance * other.abs().max().item())


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 2e-2)], ids=str)
def test_linear_gradients(device, activation, dtype, tolerance):
    inputs = leaves((2, 17, 24), (40, 24), (40,), device=device, dtype=dtype)
    got = with_gradients(lambda *x: ops.linear(*x, activation=activation), inputs)
    assert got[2].is_contiguous()
    assert_matches(got, lambda *x: ACTIVATIONS[activation](F.linear(*x)), inputs, tolerance)


@pytest.mark.parametrize("shapes", [((4,), (4,)), ((4,), (2, 4, 3)), ((2, 3, 4), (4,)), ((2, 1, 3, 4), (5, 4, 2))])
def test_matmul_gradients_broadcast(device, shapes):
    inputs = leaves(*shapes, device=device)
    assert_matches(with_gradients(ops.matmul, inputs), torch.matmul, inputs)


@pytest.mark.parametrize("activation", [None, "gelu", "silu", "sigmoid"])
def test_second_derivatives(activation):
    inputs = leaves((3, 2), (2, 2), (2,), device="cpu", dtype=torch.float64)
    assert torch.autograd.gradgradcheck(lambda *x: ops.linear(*x, activation=activation), inputs)


def test_gradient_without_a_kept_preactivation():
    inputs = leaves((3, 4), (4, 5), (5,), device="cpu")
    got = with_gradients(lambda *x: torch.ops.tesselt.matmul(*x, "silu", "standard", False)[0], inputs)
    assert_matches(got, lambda a, b, bias: F.silu(a @ b + bias), inputs)


def test_module_follows_autocast_and_takes_the_gradient_of_a_sum(device):
    ours, theirs = ops.Linear(8, 6, device=device), torch.nn.Linear(8, 6, device=device)
    ours.load_state_dict(theirs.state_dict())
    for module in (ours, theirs):
        with torch.autocast(device, torch.bfloat16):
            out = module(integers(5, 8, device=device))
        assert out.dtype == torch.bfloat16
        out.sum().backward()
    assert_close([ours.weight.grad, ours.bias.grad], [theirs.weight.grad, theirs.bias.grad], rtol=0, atol=0)


@pytest.mark.parametrize("training", [False, True])
def test_copies_what_cannot_be_addressed(device, training):
    x, weight = integers(6, 8, device=device).requires_grad_(training), integers(5, 4, device=device)
    bias = torch._neg_view(integers(10, device=device)[::2])
    expected = exact(x[::2, ::2], weight.T).detach() + bias.cpu()
    assert_equal(ops.linear(x[::2, ::2], torch._neg_view(-weight), bias), expected)
    with pytest.raises(ValueError, match="cannot multiply"):
        ops.linear(x, weight)


def test_tracers_and_modes_see_the_operator():
    x, weight, other = integers(3, 4), integers(5, 4), integers(3, 4, seed=1)
    assert "tesselt.matmul" in make_fx(lambda x: ops.linear(x, weight))(x).code
    assert "tesselt.matmul" in torch.export.export(ops.Linear(4, 5), (x,)).graph_module.code
    assert ops.linear(x.to("meta"), weight.to("meta")).shape == (3, 5)
    assert_equal(torch.vmap(lambda x: ops.linear(x, weight))(torch.stack([x, other]))[1], exact(other, weight.T))


def layer(x, weight, bias):
    return ops.linear(x, weight, bias, activation="gelu")


def reference_layer(x, weight, bias):
    return ACTIVATIONS["gelu"](F.linear(x, weight, bias))


@pytest.mark.parametrize(
    ("device", "backend"), [("cpu", "aot_eager"), pytest.param("cuda", "inductor", marks=pytest.mark.gpu)]
)
def test_compiles_whole_with_dynamic_shapes(device, backend):
    compiled = torch.compile(layer, backend=backend, fullgraph=True, dynamic=True)
    for tokens in (7, 9):
        inputs = leaves((2, tokens, 16), (24, 16), (24,), device=device)
        assert_matches(with_gradients(compiled, inputs), reference_layer, inputs)


@pytest.mark.gpu
def test_forward_and_backward_replay_from_a_graph():
    inputs = [x.detach() for x in leaves((48, 4096), (40, 4096), (40,), device="cuda")]

    def step():
        return with_gradients(layer, [x.detach().requires_grad_() for x in inputs])

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        got = step()
    inputs[0].mul_(-0.1)
    graph.replay()
    assert_matches(got, reference_layer, inputs)


@pytest.mark.gpu
def test_a_graph_keeps_its_workspace_when_another_is_destroyed():
    a = integers(640, 32768, device="cuda", dtype=torch.bfloat16)
    expected = tesselt.matmul(a, a.T, out_dtype=torch.float32)
    graphs, outs, stream = [torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()], [], torch.cuda.Stream()
    for graph in graphs:
        with torch.cuda.graph(graph, stream=stream):
            outs.append(tesselt.matmul(a, a.T, out_dtype=torch.float32))
    del graphs[0], outs[0]
    torch.cuda.empty_cache()
    graphs[0].replay()
    assert torch.equal(outs[0], expected)
