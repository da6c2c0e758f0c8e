"""Stepwise regression on steps and ramps: one search to propose them, and one to choose among them."""

import math

import numpy as np

from service.domain.numerics.kernels import FLOAT, INT, OUT_MATRIX, VECTOR, Floats, kernel

STEP, RAMP = 0, 1  # t >= position, and max(t - position, 0)
SINGULAR = 1e-9  # a column with less than this share of its squares left adds nothing


@kernel(VECTOR, FLOAT, INT, INT, INT, FLOAT, reorder=True)
def propose(values: Floats, memory: float, last_form: int, margin: int, most: int, least_gain: float) -> Floats:
    """Add the best step (or ramp, if that is `last_form`) until none gains enough. Each row is a form and a position.

    The errors are AR(1) with coefficient `memory`. A level is always fitted, and with ramps a line.
    """
    count, shapes = len(values), last_form + 1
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


@kernel(OUT_MATRIX, INT, INT)
def _sweep(products: Floats, size: int, pivot: int) -> None:
    """Take a column into a regression, or out again (Goodnight, 1979). Row i size + j holds entry (i, j)."""
    inverse = 1 / products[pivot * size + pivot]
    for i in range(size):
        for j in range(size):
            if pivot not in (i, j):
                entry, left, above = products[i * size + j], products[i * size + pivot], products[pivot * size + j]
                for noise in range(len(inverse)):
                    entry[noise] -= left[noise] * above[noise] * inverse[noise]
    for i in range(size):
        for noise in range(len(inverse)):
            products[pivot * size + i, noise] *= inverse[noise]
            products[i * size + pivot, noise] *= -inverse[noise]
    for noise in range(len(inverse)):
        products[pivot * size + pivot, noise] = inverse[noise]


@kernel(OUT_MATRIX, VECTOR, VECTOR, FLOAT)
def select(products: Floats, charges: Floats, costs: Floats, count: float) -> Floats:
    """Add columns one at a time and then drop them. Return what each gains in the best set on the way, or 0.

    Each column of `products`, which is overwritten, is the cross-products under one noise of the columns and lastly
    the values. A set's score is the deviance of its best noise, with that noise's charge and its columns' `costs`.
    """
    last = len(costs)
    size, factors = last + 1, np.exp(charges / count)
    whole = products[:: size + 1, 0].copy()
    inside, gains, best_gains = np.zeros(last, np.bool_), np.zeros(last), np.zeros(last)
    adding, members, best = True, 0, math.inf
    while adding or members:
        # Each column uses up degrees of freedom, for its size and its place.
        freedom = max(count - 2.0 * members - 2.0, 1.0)
        fit = math.inf
        for noise in range(len(charges)):
            fit = min(fit, products[-1, noise] * factors[noise])
        score, weakest, strongest, drop, add = count * math.log(fit), math.inf, -math.inf, -1, -1
        for j in range(last):
            gains[j] = 0.0
            if not (inside[j] or (adding and products[j * size + j, 0] > SINGULAR * whole[j])):
                continue
            other = math.inf
            for noise in range(len(charges)):
                change = products[j * size + last, noise] ** 2 / products[j * size + j, noise]
                other = min(other, (products[-1, noise] + (change if inside[j] else -change)) * factors[noise])
            gain = freedom * abs(math.log(other / fit))
            if inside[j]:
                gains[j] = gain
                score += costs[j] * count / freedom
                if gain - costs[j] < weakest:
                    weakest, drop = gain - costs[j], j
            elif gain - costs[j] > strongest:
                strongest, add = gain - costs[j], j
        if score < best and weakest > 0:
            best = score
            for j in range(last):
                best_gains[j] = gains[j]
        adding = add >= 0
        pivot = add if adding else drop
        if pivot < 0:
            break
        _sweep(products, size, pivot)
        inside[pivot] = adding
        members += 1 if adding else -1
    return best_gains
