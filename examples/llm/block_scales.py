"""FP8 as DeepSeek-V3 has it: a scale for each 128 x 128 weights, and one for each 128 inputs of a token."""

import torch

import tesselt

device = "cuda" if torch.cuda.is_available() else "cpu"


def quantise(matrix: torch.Tensor, rows: int) -> tesselt.Quantised:
    blocks = matrix.view(-1, rows, matrix.shape[1] // 128, 128)
    scales = blocks.abs().amax((1, 3), keepdim=True) / 448
    data = (blocks / scales).to(torch.float8_e4m3fn).view_as(matrix)
    return tesselt.Quantised(data, scales[:, 0, :, 0], block=(rows, 128))


x, weight = torch.randn(10, 384, device=device), torch.randn(256, 384, device=device)
y = tesselt.linear(quantise(x, 1), quantise(weight, 128))

assert (y - x @ weight.T).norm() < 0.05 * y.norm()
