"""Timings of several solutions for each of many problems, and how well estimates of them choose."""

import numpy as np
from network import Floats, Loss
from numpy.typing import NDArray

LEVEL_SHARE = 0.6  # An error that all of a problem's solutions share changes no choice, so this much is forgiven.
OUTLIER = 0.1  # Errors beyond this count in proportion, and not by their square.


class Timings:
    def __init__(self, problem: NDArray[np.int64], us: Floats) -> None:
        self.problem = np.unique(problem, return_inverse=True)[1]
        self.us = us
        self.best = np.full(self.problem.max() + 1, np.inf)
        np.minimum.at(self.best, self.problem, us)
        # Solutions that are close to winning matter most, and a problem with many of them does not drown the others.
        self.weight = 1 / (1 + ((us / self.best[self.problem] - 1) / 0.2) ** 2) + 0.04
        self.weight /= self.sums(self.weight) ** 0.7
        self.weight /= self.weight.mean()

    def sums(self, values: Floats) -> Floats:
        """For each sample, the sum over its problem."""
        return np.asarray(np.bincount(self.problem, values)[self.problem])

    def errors(self, estimates: Floats) -> Floats:
        error = np.log(estimates / self.us)
        return np.asarray(error - LEVEL_SHARE * self.sums(error * self.weight) / self.sums(self.weight))

    def losses(self, estimates: Floats) -> Floats:
        """For each problem, how much longer than the fastest solution the favourite took."""
        order = np.lexsort((estimates, self.problem))
        favourites = order[np.unique(self.problem[order], return_index=True)[1]]
        return np.asarray(self.us[favourites] / self.best - 1)

    def correction_loss(self, estimates: Floats, corrected_part: Floats, used: NDArray[np.bool_]) -> Loss:
        weight = self.weight * used[self.problem] / self.weight[used[self.problem]].sum()

        def loss(factors: Floats) -> tuple[float, Floats]:
            corrected = estimates + corrected_part * (factors - 1)
            error = self.errors(corrected) / OUTLIER
            size = np.sqrt(1 + error**2)
            slope = weight * error / size / OUTLIER
            slope -= LEVEL_SHARE * self.weight * self.sums(slope) / self.sums(self.weight)
            return float(weight @ (size - 1)), slope * corrected_part / corrected

        return loss
