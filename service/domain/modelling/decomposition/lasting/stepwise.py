"""Stepwise regression on steps and ramps: one search to propose them, and one to choose among them."""

import math

import numpy as np

from service.domain.numerics.kernels import FLOAT, INT, OUT_MATRIX, OUT_VECTOR, VECTOR, Floats, kernel

STEP, RAMP = 0, 1  # t >= position, and max(t - position, 0)
NEGLIGIBLE = 3.0  # a column that gains less than this is not worth trying
SINGULAR = 1e-9  # a column with less than this share of its squares left adds nothing


@kernel(VECTOR, VECTOR, reorder=True)
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for t in range(len(left)):
        total += left[t] * right[t]
    return total


@kernel(OUT_VECTOR, FLOAT, VECTOR)
def _subtract(values: Floats, factor: float, other: Floats) -> None:
    for t in range(len(values)):
        values[t] -= factor * other[t]


@kernel(VECTOR, FLOAT, OUT_MATRIX)
def _with_shapes(filtered: Floats, memory: float, out: Floats) -> None:
    """The products with a filtered step and ramp at each position: sums from the end, and sums of those."""
    step = ramp = following = 0.0
    for t in range(len(filtered) - 1, 0, -1):
        ramp += step
        step += filtered[t] - memory * following
        out[STEP, t], out[RAMP, t], following = step, ramp, filtered[t]


@kernel(VECTOR, FLOAT, INT, INT, INT, FLOAT)
def propose(values: Floats, memory: float, last_form: int, margin: int, most: int, least_gain: float) -> Floats:
    """Add the best step (or ramp, if that is `last_form`) until none gains enough, with AR(1) errors of this memory.

    Each row is a form, a position, and the sum of squares left before and after. A level is always fitted, and with
    ramps a line. Everything is filtered by 1 - memory B (Prais and Winsten).
    """
    count, fixed = len(values), last_form + 1
    first = math.sqrt(1 - memory * memory)
    basis, chosen, rest = np.zeros((fixed + most, count)), np.empty((most, 4)), np.empty(count)
    # For each form at each position: its sum of squares, and the part of that within the basis.
    whole, within, products = np.zeros((2, count)), np.zeros((2, count)), np.zeros((2, count))
    rest[0] = first * values[0]
    for t in range(1, count):
        rest[t] = values[t] - memory * values[t - 1]
        whole[STEP, count - t] = 1 + (t - 1) * (1 - memory) ** 2
        whole[RAMP, count - t - 1] = whole[RAMP, count - t] + (t - memory * (t - 1)) ** 2
    form, position = STEP, 0
    for added in range(fixed + most):
        column = basis[added]
        if form == STEP:
            column[position] = 1.0 if position else first
        for t in range(position + 1, count):
            column[t] = 1 - memory if form == STEP else (t - position) * (1 - memory) + memory
        for earlier in range(added):
            _subtract(column, _dot(column, basis[earlier]), basis[earlier])
        length = math.sqrt(_dot(column, column))
        for t in range(count if length > 0 else 0):
            column[t] /= length
        _subtract(rest, _dot(rest, column), column)
        _with_shapes(column, memory, products)
        for t in range(count):
            within[STEP, t] += products[STEP, t] ** 2
            within[RAMP, t] += products[RAMP, t] ** 2
        if added + 1 < fixed:
            form = RAMP
            continue
        found, left, best = added + 1 - fixed, _dot(rest, rest), 0.0
        _with_shapes(rest, memory, products)
        for kind in range(fixed):
            # A ramp shows later than a step does, so it keeps further from the ends.
            edge = margin if kind == STEP else margin + margin // 2 + 1
            for t in range(edge, count - edge + 1):
                beyond = whole[kind, t] - within[kind, t]
                if beyond > SINGULAR * whole[kind, t] and products[kind, t] ** 2 > best * beyond:
                    best, form, position = products[kind, t] ** 2 / beyond, kind, t
        if found == most or not best * count > least_gain * left:
            return chosen[:found]
        chosen[found, 0], chosen[found, 1], chosen[found, 2], chosen[found, 3] = form, position, left, left - best
    return chosen


@kernel(OUT_MATRIX, INT, INT)
def _sweep(products: Floats, size: int, pivot: int) -> None:
    """Take a column into a regression, or out again (Goodnight, 1979). Row i size + j holds entry (i, j)."""
    inverse = np.empty(products.shape[1])
    for noise in range(len(inverse)):
        inverse[noise] = 1 / products[pivot * size + pivot, noise]
    for i in range(size):
        for j in range(size):
            if pivot not in (i, j):
                entry, left, above = i * size + j, i * size + pivot, pivot * size + j
                for noise in range(len(inverse)):
                    products[entry, noise] -= products[left, noise] * products[above, noise] * inverse[noise]
    for i in range(size):
        for noise in range(len(inverse)):
            products[pivot * size + i, noise] *= inverse[noise]
            products[i * size + pivot, noise] *= -inverse[noise]
    for noise in range(len(inverse)):
        products[pivot * size + pivot, noise] = inverse[noise]


@kernel(OUT_MATRIX, VECTOR, VECTOR, FLOAT)
def select(products: Floats, charges: Floats, costs: Floats, count: float) -> tuple[float, Floats]:
    """Add columns one at a time and then drop them. Of the best set on the way, return the score and the gains.

    Each column of `products`, which is overwritten, is the cross-products under one noise of the columns and lastly
    the values. A set's score is the deviance of its best noise, with that noise's charge and its columns' `costs`.
    """
    last = len(costs)
    size, factors, whole = last + 1, np.empty(len(charges)), np.empty(last)
    for noise in range(len(charges)):
        factors[noise] = math.exp(charges[noise] / count)
    for j in range(last):
        whole[j] = products[j * size + j, 0]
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
            elif gain > NEGLIGIBLE and gain - costs[j] > strongest:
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
    return best, best_gains
