"""A ridge least-squares solver for one batch, callable from kernels."""

import math

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, subroutine
from streamgauge.learners.linear.base import add_scaled, dot

# A pivot below this fraction of its diagonal element would leave fewer than ten accurate digits.
MIN_RELATIVE_PIVOT = 1e-6


@subroutine
def solve_least_squares(
    X: FloatArray, y: FloatArray, penalty: float, prior: FloatArray
) -> FloatArray:
    """Return the minimum-norm w that minimizes ‖Xw − y‖² + penalty·‖w − prior‖²."""
    row_count, column_count = X.shape
    A, b = np.zeros((row_count + column_count, column_count)), np.zeros(row_count + column_count)
    solution = np.zeros(column_count)
    for i in range(row_count):
        for j in range(column_count):
            A[i, j] = X[i, j]
        b[i] = y[i]
        add_scaled(solution, y[i], A[i])
    gram = np.dot(A[:row_count].T, A[:row_count])
    for j in range(column_count):
        gram[j, j] += penalty
        solution[j] += penalty * prior[j]
        A[row_count + j, j] = math.sqrt(penalty)
        b[row_count + j] = math.sqrt(penalty) * prior[j]
    if _solve_cholesky(gram, solution):
        return solution
    # The normal equations are many times faster, but only the SVD handles collinear columns.
    # np.linalg.lstsq would take five times as long to compile.
    U, singular_values, directions = np.linalg.svd(A, full_matrices=False)
    cutoff = 2.0**-52 * max(row_count, column_count) * singular_values[0]
    solution = np.zeros(column_count)
    for k in range(column_count):
        if singular_values[k] > cutoff:
            add_scaled(solution, dot(U[:, k], b) / singular_values[k], directions[k])
    return solution


@inlined
def _solve_cholesky(L: FloatArray, b: FloatArray) -> bool:
    """Factorize ``L`` and overwrite ``b`` with the solution. Return False if nearly singular."""
    for i in range(len(b)):
        for j in range(i):
            L[i, j] = (L[i, j] - dot(L[i], L[j][:j])) / L[j, j]
        pivot = L[i, i] - dot(L[i], L[i][:i])
        if not pivot > MIN_RELATIVE_PIVOT * L[i, i]:
            return False
        L[i, i] = math.sqrt(pivot)
        b[i] = (b[i] - dot(L[i], b[:i])) / L[i, i]
    for i in range(len(b) - 1, -1, -1):
        b[i] /= L[i, i]
        add_scaled(b, -b[i], L[i][:i])
    return True
