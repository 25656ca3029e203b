"""The passes over all rows that a boosted tree needs: which rows to grow it on, and its leaves'
sums.
"""

from __future__ import annotations

from rulebook.arrays import Floats, Integers, Rows
from rulebook.kernels import lean_kernel
from rulebook.trees.structs import Response

_SPREAD_EVENLY = 0.5  # draws by the Hessian, for each draw by the gradient


@lean_kernel
def draw_by_gradient(
    gradient: Floats,
    hessian: Floats,
    weight: Floats,
    size: float,
    offset: float,
    drawn: Rows,
    response: Response,
) -> int:
    """Draws up to `size` rows, the worst fitted most surely, and returns how many.

    Each is weighted by the inverse of its chance, so that sums over them estimate those over all.
    """
    gradients = hessians = 0.0
    for row in range(len(weight)):
        gradients += weight[row] * abs(gradient[row])
        hessians += weight[row] * hessian[row]
    per_gradient = size / (1 + _SPREAD_EVENLY) / max(gradients, 1e-300)
    per_hessian = size / (1 + _SPREAD_EVENLY) * _SPREAD_EVENLY / hessians
    n_drawn, due = 0, offset
    for row in range(len(weight)):
        chance = weight[row] * (per_gradient * abs(gradient[row]) + per_hessian * hessian[row])
        due += min(chance, 1.0)
        drawn[n_drawn] = row
        n_drawn = int(due)  # one more each time that the chances add up to a whole row
    for row in drawn[:n_drawn]:
        chance = weight[row] * (per_gradient * abs(gradient[row]) + per_hessian * hessian[row])
        response.y[row] = gradient[row] / hessian[row]
        response.weight[row] = weight[row] * hessian[row] / min(chance, 1.0)
    return n_drawn


@lean_kernel
def sum_by_leaf(
    leaves: Integers,
    rows: Rows,
    gradient: Floats,
    hessian: Floats,
    weight: Floats,
    support: Floats,
    sums: Floats,
) -> None:
    """Adds up each leaf's weighted gradient, its weighted Hessian, and its support."""
    for row in rows:
        own = sums[leaves[row]]
        own[0] += weight[row] * gradient[row]
        own[1] += weight[row] * hessian[row]
        own[2] += support[row]
