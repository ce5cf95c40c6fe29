"""Trains the small network that corrects the cost model's formulas, and writes it as C++."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

SYMPTOMS = 32
UNITS = 32
LANES = 8
LEAST, MOST = 0.7, 1.4
DECAY = 1e-4

Floats = NDArray[np.float64]

# From a factor for each sample, to the loss and its slope along each factor.
Loss = Callable[[Floats], tuple[float, Floats]]


@dataclass
class Network:
    of_symptoms: Floats
    thresholds: Floats
    to_output: Floats
    offset: float

    @classmethod
    def unpack(cls, values: Floats) -> "Network":
        rows = values[:-1].reshape(SYMPTOMS + 2, UNITS)
        return cls(rows[:SYMPTOMS], rows[-2], rows[-1], float(values[-1]))

    def units(self, symptoms: Floats) -> Floats:
        return np.asarray(np.maximum(symptoms @ self.of_symptoms + self.thresholds, 0))

    def factors(self, units: Floats) -> Floats:
        return np.asarray(np.clip(1 + units @ self.to_output + self.offset, LEAST, MOST))

    def source(self) -> str:
        def layer(values: Floats) -> str:
            vectors = (", ".join(f"{value:.4f}F" for value in part) for part in values.reshape(-1, LANES))
            return "{" + ",\n ".join("{" + vector + "}" for vector in vectors) + "},\n"

        layers = "{\n" + "".join(map(layer, self.of_symptoms)) + "},\n" + layer(self.thresholds) + layer(self.to_output)
        return f"// Written by scripts/fit_model/fit_model.py.\n{layers}{self.offset:.4f}F\n"


def train(symptoms: Floats, loss: Loss, steps: int = 1000) -> Network:
    mean, spread = symptoms.mean(0), symptoms.std(0) + 0.05
    inputs = (symptoms - mean) / spread

    def objective(values: Floats) -> tuple[float, Floats]:
        network = Network.unpack(values)
        units = network.units(inputs)
        factors = network.factors(units)
        value, slope = loss(factors)
        slope = slope * ((factors > LEAST) & (factors < MOST))
        active = units > 0
        slopes = [(inputs.T * slope) @ active * network.to_output, slope @ active * network.to_output, slope @ units]
        return value + DECAY * float(values @ values), np.append(np.vstack(slopes), slope.sum()) + 2 * DECAY * values

    start = np.random.default_rng(0).uniform(-0.17, 0.17, (SYMPTOMS + 2) * UNITS + 1)
    start[-UNITS - 1 :] *= 0.1
    options = {"maxiter": steps, "maxcor": 30, "ftol": 0, "gtol": 0}
    network = Network.unpack(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)
    of_symptoms = network.of_symptoms / spread[:, None]
    return Network(of_symptoms, network.thresholds - mean @ of_symptoms, network.to_output, network.offset)
