"""Factorises many small symmetric matrices at once. At this size LAPACK's calls would cost more than their sums."""

import numpy as np

from ppa_arrays.grouping import Floats, Mask


class Factors:
    """L D Lᵀ of the `free` rows and columns of a matrix over [row, row, channel, column]."""

    def __init__(self, matrix: Floats, free: Mask, least_pivot: float = 0) -> None:
        """A column is `regular` if no pivot is below `least_pivot` times its largest diagonal entry."""
        least = least_pivot * np.einsum("ii...->i...", matrix).max(axis=0) + 1e-300
        self.regular = np.ones(matrix.shape[-1], np.bool_)
        self._steps: list[tuple[Floats, Floats]] = []
        for is_free in free:
            self.regular &= ((matrix[0, 0] > least) | ~is_free).all(axis=0)
            reciprocal = is_free / np.maximum(matrix[0, 0], least)
            below = matrix[0, 1:] * reciprocal
            self._steps.append((reciprocal, below))
            matrix = matrix[1:, 1:] - below[:, None] * matrix[0, 1:]

    def solve(self, right: Floats) -> Floats:
        """Overwrites `right`. An unknown that is not free comes out as 0."""
        for row, (reciprocal, below) in enumerate(self._steps):
            right[row + 1 :] -= below * right[row]
            right[row] *= reciprocal
        for row, (_, below) in reversed(list(enumerate(self._steps[:-1]))):
            right[row] -= np.einsum("i...,i...->...", below, right[row + 1 :])
        return right

    def inverse(self) -> Floats:
        size, shape = len(self._steps), self._steps[0][0].shape
        return np.stack([self.solve(unit[:, None, None] + np.zeros(shape)) for unit in np.eye(size)])
