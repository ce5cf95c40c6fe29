"""Fits the Hopper cost model to the timings in tables or tuning files. Needs NumPy, SciPy and a build.

The model is compiled again with each `constexpr float` as a variable. Those are fitted, and then the network that
corrects them. A fifth of the problems are kept out of both, and show whether they help.
"""

import argparse
import ctypes
import itertools
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from network import SYMPTOMS, Floats, train
from numpy.typing import NDArray
from scipy.optimize import least_squares
from timings import OUTLIER, Timings

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "src/gpu/hopper/cost_model.cpp"
WEIGHTS = MODEL.with_name("correction_weights.inc")
CONSTANT = re.compile(r"^constexpr float (\w+) = ([0-9.e+-]+)F;", re.MULTILINE)

PRIOR = 0.25  # Holds a constant that the timings say nothing of where it is.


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
        self.timings = Timings(self.rows[:, 0].astype(np.int64), self.rows[:, 1].copy())

    def compile(self, build: Path) -> ctypes.CDLL:
        index = itertools.count()
        source = CONSTANT.sub(lambda match: f"const float& {match[1]} = fitted[{next(index)}];", self.text)
        with tempfile.TemporaryDirectory() as folder:
            variable, library = Path(folder, "model.cpp"), Path(folder, "model.so")
            variable.write_text(f"float fitted[{len(self.start)}];\n{source}")
            command = ["c++", "-std=c++20", "-O2", "-shared", "-fPIC", "-DFMT_HEADER_ONLY", "-o", str(library)]
            command += [f"-I{ROOT / part}" for part in (".", "src", "include")]
            command += [str(variable), str(Path(__file__).with_name("samples.cpp"))]
            command += ["-Wl,--start-group", *map(str, (build / "src").rglob("*.a")), "-Wl,--end-group"]
            subprocess.run([*command, "-Wl,--no-undefined"], check=True)
            return ctypes.CDLL(str(library))

    def estimates(self, constants: Floats) -> Floats:
        self.constants[:] = constants
        self.library.evaluate(self.rows.ctypes)
        return self.rows[:, 2].copy()

    def symptoms(self) -> tuple[Floats, Floats]:
        """With the constants last used: the part of each estimate that is corrected, and each sample's symptoms."""
        rows = np.empty((len(self.rows), 1 + SYMPTOMS))
        self.library.describe_samples(rows.ctypes)
        return rows[:, 0], rows[:, 1:]

    def fit(self, used: NDArray[np.bool_]) -> Floats:
        def residuals(logs: Floats) -> Floats:
            error = np.sqrt(self.timings.weight) * self.timings.errors(self.estimates(self.start * np.exp(logs)))
            return np.concatenate([error[used[self.timings.problem]], PRIOR * logs])

        # Steps are relative to the variables, so those start at 1. The model's floats need large ones.
        ones = np.ones(len(self.start))
        result = least_squares(
            lambda x: residuals(x - 1), ones, diff_step=0.01, loss="soft_l1", f_scale=OUTLIER, ftol=1e-3
        )
        return np.array([float(f"{value:.3g}") for value in self.start * np.exp(result.x - 1)])

    def write(self, constants: Floats) -> None:
        values = iter(constants.tolist())
        MODEL.write_text(CONSTANT.sub(lambda match: f"constexpr float {match[1]} = {next(values)!r}F;", self.text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="such as logic/sm_90/*.jsonl")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--write", action="store_true", help=f"put the result in {MODEL.parent.relative_to(ROOT)}")
    arguments = parser.parse_args()

    model = Model(arguments.build, arguments.files)
    used = np.random.default_rng(0).random(len(model.timings.best)) < 0.8
    fitted = model.fit(used)
    for (name, _), old, new in zip(CONSTANT.findall(model.text), model.start, fitted, strict=True):
        print(f"{name:32}{old:12.3g}{new:12.3g}")
    before, after = model.estimates(model.start), model.estimates(fitted)
    part, symptoms = model.symptoms()
    network = train(symptoms, model.timings.correction_loss(after, part, used))
    corrected = after + part * (network.factors(network.units(symptoms)) - 1)
    for label, estimates in (("the formulas as they were", before), ("fitted", after), ("corrected", corrected)):
        losses = model.timings.losses(estimates)[~used]
        print(f"{label}: favourites lose {losses.mean():.2%}, and over 20% on {(losses > 0.2).sum()} of {len(losses)}")
    if arguments.write:
        model.write(fitted)
        WEIGHTS.write_text(network.source())


if __name__ == "__main__":
    main()
