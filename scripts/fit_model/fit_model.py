"""Fits the constants of the Hopper cost model to the timings in tables or tuning files. Needs NumPy, SciPy and a build.

The model is compiled again with each `constexpr float` as a variable. A fifth of the problems are kept out of the fit,
and show whether it helps.
"""

import argparse
import ctypes
import itertools
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "src/gpu/hopper/cost_model.cpp"
CONSTANT = re.compile(r"^constexpr float (\w+) = ([0-9.e+-]+)F;", re.MULTILINE)

LEVEL_SHARE = 0.55  # An error that all of a problem's solutions share changes no choice, so this much is forgiven.
PRIOR = 0.25  # Holds a constant that the timings say nothing of where it is.

Floats = NDArray[np.float64]


class Model:
    def __init__(self, build: Path, files: list[Path]) -> None:
        self.text = MODEL.read_text()
        self.start = np.array([float(value) for _, value in CONSTANT.findall(self.text)])
        self.library = self.compile(build)
        self.constants = np.ctypeslib.as_array((ctypes.c_float * len(self.start)).in_dll(self.library, "fitted"))
        self.constants[:] = self.start
        counts = [self.library.add_file(bytes(file)) for file in files]
        if min(counts) < 0 or counts[-1] == 0:
            raise SystemExit("there are no timings of Hopper solutions to fit")
        self.rows = np.empty((counts[-1], 3))
        self.estimates(self.start)
        self.problem = np.unique(self.rows[:, 0], return_inverse=True)[1]
        self.us = self.rows[:, 1].copy()
        self.best = np.full(self.problem.max() + 1, np.inf)
        np.minimum.at(self.best, self.problem, self.us)

    def compile(self, build: Path) -> ctypes.CDLL:
        index = itertools.count()
        source = CONSTANT.sub(lambda match: f"const float& {match[1]} = fitted[{next(index)}];", self.text)
        with tempfile.TemporaryDirectory() as folder:
            variable, library = Path(folder, "model.cpp"), Path(folder, "model.so")
            variable.write_text(f"float fitted[{len(self.start)}];\n{source}")
            command = ["c++", "-std=c++20", "-O2", "-shared", "-fPIC", "-DFMT_HEADER_ONLY", "-o", str(library)]
            command += [f"-I{ROOT / part}" for part in (".", "src", "include")]
            command += [str(variable), str(Path(__file__).with_name("timings.cpp"))]
            command += ["-Wl,--start-group", *map(str, (build / "src").rglob("*.a")), "-Wl,--end-group"]
            subprocess.run([*command, "-Wl,--no-undefined"], check=True)
            return ctypes.CDLL(str(library))

    def estimates(self, constants: Floats) -> Floats:
        self.constants[:] = constants
        self.library.evaluate(self.rows.ctypes)
        return self.rows[:, 2].copy()

    def losses(self, constants: Floats) -> Floats:
        """For each problem, how much longer than the fastest solution the model's favourite took."""
        order = np.lexsort((self.estimates(constants), self.problem))
        favourites = order[np.unique(self.problem[order], return_index=True)[1]]
        return np.asarray(self.us[favourites] / self.best - 1)

    def fit(self, used: NDArray[np.bool_]) -> Floats:
        # Solutions that are close to winning matter most.
        weight = 1 / (1 + ((self.us / self.best[self.problem] - 1) / 0.2) ** 2)
        total = np.bincount(self.problem, weight)

        def residuals(logs: Floats) -> Floats:
            error = np.log(self.estimates(self.start * np.exp(logs)) / self.us)
            error -= LEVEL_SHARE * (np.bincount(self.problem, error * weight) / total)[self.problem]
            return np.concatenate([(np.sqrt(weight) * error)[used[self.problem]], PRIOR * logs])

        # Steps are relative to the variables, so those start at 1. The model's floats need large ones.
        ones = np.ones(len(self.start))
        result = least_squares(lambda x: residuals(x - 1), ones, diff_step=0.01, loss="soft_l1", f_scale=0.1, ftol=1e-3)
        return np.array([float(f"{value:.3g}") for value in self.start * np.exp(result.x - 1)])

    def write(self, constants: Floats) -> None:
        values = iter(constants.tolist())
        MODEL.write_text(CONSTANT.sub(lambda match: f"constexpr float {match[1]} = {next(values)!r}F;", self.text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="such as logic/sm_90/*.jsonl")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--write", action="store_true", help=f"put the result in {MODEL.relative_to(ROOT)}")
    arguments = parser.parse_args()

    model = Model(arguments.build, arguments.files)
    used = np.random.default_rng(0).random(len(model.best)) < 0.8
    fitted = model.fit(used)
    for (name, _), old, new in zip(CONSTANT.findall(model.text), model.start, fitted, strict=True):
        print(f"{name:32}{old:12.3g}{new:12.3g}")
    for label, constants in (("before", model.start), ("after", fitted)):
        losses = model.losses(constants)[~used]
        print(
            f"{label}: its favourites lose {losses.mean():.2%}, and over 20% on {(losses > 0.2).sum()} of {len(losses)}"
        )
    if arguments.write:
        model.write(fitted)


if __name__ == "__main__":
    main()
