"""Stepwise regression on steps and ramps: forward to propose them, and backward to keep the best."""

import math

import numpy as np

from service.domain.numerics.kernels import FLOAT, INT, MATRIX, VECTOR, Floats, kernel

STEP, RAMP = 0, 1  # t >= position, and max(t - position, 0)
SINGULAR = 1e-9  # a column with less than this share of its squares left adds nothing


@kernel(VECTOR, FLOAT, INT, INT, INT, FLOAT, reorder=True)
def propose(values: Floats, memory: float, shapes: int, margin: int, most: int, least_gain: float) -> Floats:
    """Add the best step (or ramp, if `shapes` is 2) until none gains enough. Each row is a shape and a position.

    The errors are AR(1) with coefficient `memory`. A level is always fitted, and with ramps a line.
    """
    count = len(values)
    first = math.sqrt(1 - memory * memory)
    basis, chosen = np.zeros((most + shapes, count)), np.empty((most, 2))
    rest = np.empty(count)
    rest[0] = first * values[0]
    # For a shape at each position: its squares beyond the basis, and its product with what is left of the values.
    squares, products = np.zeros((2, count)), np.zeros((2, count))
    for t in range(1, count):
        rest[t] = values[t] - memory * values[t - 1]
        squares[STEP, count - t] = 1 + (t - 1) * (1 - memory) ** 2
        squares[RAMP, count - t - 1] = squares[RAMP, count - t] + (t - memory * (t - 1)) ** 2
    whole = squares.copy()
    shape, position = STEP, 0
    for added in range(most + shapes):
        if added >= shapes:
            chosen[added - shapes, 0], chosen[added - shapes, 1] = shape, position
        column = basis[added]
        for t in range(position, count):
            column[t] = 1 - memory * (t > position) if shape == STEP else max((t - position) * (1 - memory) + memory, 0)
        column[position] = 0.0 if shape == RAMP else (1.0 if position else first)
        for earlier in range(added):
            overlap = 0.0
            for t in range(count):
                overlap += column[t] * basis[earlier, t]
            for t in range(count):
                column[t] -= overlap * basis[earlier, t]
        length = along = left = 0.0
        for t in range(count):
            length += column[t] * column[t]
            along += column[t] * rest[t]
        unit = 1 / math.sqrt(length) if length > 0 else 0.0
        for t in range(count):
            column[t] *= unit
            rest[t] -= along * unit * column[t]
            left += rest[t] * rest[t]
        # A product with a step is a sum from the end, and with a ramp a sum of such sums.
        step_column = ramp_column = step_rest = ramp_rest = next_column = next_rest = 0.0
        for t in range(count - 1, 0, -1):
            ramp_column += step_column
            ramp_rest += step_rest
            step_column += column[t] - memory * next_column
            step_rest += rest[t] - memory * next_rest
            next_column, next_rest = column[t], rest[t]
            squares[STEP, t] -= step_column * step_column
            squares[RAMP, t] -= ramp_column * ramp_column
            products[STEP, t], products[RAMP, t] = step_rest, ramp_rest
        if added + 1 < shapes:
            shape = RAMP
            continue
        best = 0.0
        for kind in range(shapes):
            for t in range(margin, count - margin + 1 - kind):
                if squares[kind, t] > SINGULAR * whole[kind, t] and products[kind, t] ** 2 > best * squares[kind, t]:
                    best, shape, position = products[kind, t] ** 2 / squares[kind, t], kind, t
        if not best * count > least_gain * left:
            return chosen[: added + 1 - shapes]
    return chosen


@kernel(MATRIX, VECTOR, VECTOR, FLOAT)
def prune(grams: Floats, charges: Floats, costs: Floats, count: float) -> Floats:
    """Drop columns one at a time, and return what each is worth in the best set: twice the log likelihood, or 0.

    Each row of `grams` is the cross-products, under one noise, of the columns and lastly the values. A set's score
    is that of its best noise, which is charged `charges`, plus the `costs` of its columns.
    """
    size = len(costs)
    swept = np.ascontiguousarray(grams.T).reshape(size + 1, size + 1, len(charges))
    inside, dropped = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    whole = np.array([swept[j, j, 0] for j in range(size)])
    worth, best_worth, best = np.zeros(size), np.zeros(size), math.inf
    factors = np.exp(charges / count)
    pivot = 0
    for turn in range(2 * size + 1):
        # The sweep operator takes a column in, and takes it out again if applied twice (Goodnight, 1979).
        if turn < size:
            pivot = turn
            if not swept[pivot, pivot, 0] > SINGULAR * whole[pivot]:
                dropped[pivot] = True
                continue
        else:
            members, weakest = inside.sum(), math.inf
            # Each column uses up degrees of freedom, for its size and its place.
            freedom = max(count - 2.0 * members - 2.0, 1.0)
            fit, score = math.inf, 0.0
            for noise in range(len(charges)):
                fit = min(fit, swept[size, size, noise] * factors[noise])
            for j in range(size):
                worth[j] = 0.0
                if inside[j]:
                    without = math.inf
                    for noise in range(len(charges)):
                        loss = swept[j, size, noise] ** 2 / swept[j, j, noise]
                        without = min(without, (swept[size, size, noise] + loss) * factors[noise])
                    worth[j] = freedom * math.log(without / fit) + 1e-9
                    score += costs[j] * count / freedom
                    if worth[j] - costs[j] < weakest:
                        weakest, pivot = worth[j] - costs[j], j
            score += count * math.log(fit)
            if score < best and weakest > 0:
                best = score
                best_worth[:] = worth
            if members == 0:
                break
            dropped[pivot] = True
        inside[pivot] = not inside[pivot]
        inverse = 1 / swept[pivot, pivot]
        for i in range(size + 1):
            if i == pivot or (i < size and dropped[i]):
                continue
            for j in range(size + 1):
                if j != pivot and (j == size or not dropped[j]):
                    for noise in range(len(charges)):
                        swept[i, j, noise] -= swept[i, pivot, noise] * swept[pivot, j, noise] * inverse[noise]
        for i in range(size + 1):
            for noise in range(len(charges)):
                swept[pivot, i, noise] *= inverse[noise]
                swept[i, pivot, noise] *= -inverse[noise]
        swept[pivot, pivot] = inverse
    return best_worth
