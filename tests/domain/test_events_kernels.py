"""The kernels of the decompose stage, against plain NumPy and SciPy."""

from itertools import combinations

import numpy as np
import pytest
from scipy import fft, stats

from service.domain.modelling.decomposition.lasting.noises import ROOTS, noises
from service.domain.modelling.decomposition.lasting.stepwise import RAMP, STEP, propose, select
from service.domain.modelling.decomposition.robust import quantile, running_quantile
from service.domain.modelling.decomposition.tails import fit_tail
from service.domain.modelling.seasons.whitening import _may_hold_line, autoregression_residuals
from service.domain.numerics.normal_equations import slope, solve


@pytest.mark.parametrize(("count", "reach"), [(50, 1), (50, 10), (7, 3), (5, 10)])
def test_running_medians_with_ties(count, reach):
    values, width = np.random.default_rng(0).integers(0, 9, count) * 1.0, min(2 * reach + 1, count)
    middle = np.median(np.lib.stride_tricks.sliding_window_view(values, width), axis=1)
    assert running_quantile(values, reach, 0.5).tolist() == np.pad(middle, width // 2, "edge").tolist()


@pytest.mark.parametrize("count", [1, 2, 7, 500])
def test_quantiles_are_those_of_sorting(count):
    random = np.random.default_rng(count)
    for values in (random.normal(size=count), random.integers(0, 3, count) * 1.0, np.arange(float(count))):
        ranked = np.sort(values)
        for share in (0.0, 0.25, 0.5, 0.98, 1.0):
            assert quantile(values, share) == ranked[min(int(share * count), count - 1)]


def test_normal_equations_agree_with_numpy_and_pass_over_what_adds_nothing():
    first, second, values = np.random.default_rng(0).normal(size=(3, 40))
    rows = np.array([first, 1e-14 * values, 2 * first, second, values])
    coefficients, used = solve(rows @ rows.T, 1e-20)
    assert used.tolist() == [0, 3]
    assert coefficients[used] == pytest.approx(np.linalg.lstsq(rows[used].T, values)[0])
    assert coefficients[[1, 2]].tolist() == [0, 0]
    assert slope(np.append(values, np.nan), np.append(first, 9)) == pytest.approx(np.polyfit(first, values, 1)[0])


def test_whitening_agrees_with_least_squares():
    values = np.random.default_rng(0).normal(size=80).cumsum()
    design = np.column_stack((np.ones(78), np.arange(78), values[1:-1], values[:-2]))
    expected = values[2:] - design @ np.linalg.lstsq(design, values[2:])[0]
    assert autoregression_residuals(values, 2) == pytest.approx([0, 0, *expected], abs=1e-3)


def test_the_bound_on_a_line_never_rules_out_the_periodograms_highest():
    random = np.random.default_rng(0)
    for _ in range(200):
        count = random.integers(48, 400)
        values = random.normal(size=count) + random.uniform(0, 5) * np.cos(random.uniform(0, 3.2) * np.arange(count))
        share = 2 * np.abs(fft.rfft(values, 16 * count)).max() ** 2 / count / (values @ values)
        assert _may_hold_line(values, share)
    assert not _may_hold_line(random.normal(size=500), 0.65)


def residual_squares(columns, values):
    design = np.column_stack(columns)
    return np.square(values - design @ np.linalg.lstsq(design, values)[0]).sum()


@pytest.mark.parametrize("memory", [0.0, 0.7, 1.0])
def test_proposals_are_those_of_a_search_by_least_squares(memory):
    t = np.arange(60.0)
    values = np.random.default_rng(0).normal(size=60) + 6 * (t >= 20) + np.maximum(t - 40, 0)

    def filtered(x):
        return np.append(np.sqrt(1 - memory**2) * x[0], x[1:] - memory * x[:-1])

    shapes = {(STEP, at): filtered(1.0 * (t >= at)) for at in range(4, 57)}
    shapes |= {(RAMP, at): filtered(np.maximum(t - at, 0)) for at in range(7, 54)}
    columns, rows = [filtered(np.ones(60)), filtered(t)], propose(values, memory, RAMP, 4, 3, 0.0)
    assert len(rows) == 3
    for form, position, _, left in rows:
        squares = {key: residual_squares([*columns, shape], filtered(values)) for key, shape in shapes.items()}
        assert left == pytest.approx(min(squares.values())) == squares[form, position]
        columns.append(shapes[form, position])


def test_selection_finds_the_best_of_all_subsets():
    random = np.random.default_rng(0)
    columns = random.normal(size=(5, 200))
    rows = np.vstack((columns, columns[1] - 0.5 * columns[3] + random.normal(size=200)))
    _, gains = select((rows @ rows.T).reshape(-1, 1), np.zeros(1), np.full(5, 10.0), 200.0)
    subsets = [chosen for size in range(1, 6) for chosen in combinations(range(5), size)]
    best = min(subsets, key=lambda one: 200 * np.log(residual_squares(columns[list(one)], rows[-1])) + 10 * len(one))
    assert tuple(np.flatnonzero(gains)) == best == (1, 3)


def test_the_weights_of_a_random_walk_give_the_squares_of_its_steps():
    values = np.random.default_rng(0).normal(size=40).cumsum()
    weights = noises(40).weights[:, ROOTS.tolist().index([1, 0, 0])]
    # The eigenvalues of differencing multiply to the count, and the weights to 1.
    squares = weights @ fft.dct(values, norm="ortho")[1:] ** 2 * 40 ** (1 / 39)
    assert squares == pytest.approx(np.square(np.diff(values)).sum())


@pytest.mark.parametrize("df", [4, 8, 1000])
def test_a_fitted_tail_reaches_as_far_as_students(df):
    random = np.random.default_rng(0)
    limits = [fit_tail(random.standard_t(df, 5000), 1e-9).limit(1e-5) for _ in range(20)]
    assert 0.9 < np.median(limits) / stats.t.isf(5e-6, df) < 1.25


def test_a_twice_integrated_walk_is_weighed_by_its_second_differences():
    """Once a line is fitted, the two free slopes at the ends cost next to nothing."""
    values, family = np.random.default_rng(0).normal(size=200).cumsum().cumsum(), noises(200)
    cosines, noise = fft.dct([np.arange(200.0), values], norm="ortho")[:, 1:], ROOTS.tolist().index([1, 1, 0])
    line, rest = family.whitened(cosines, noise)
    assert family.products(cosines)[1, noise] == pytest.approx(line @ rest)
    squares = residual_squares([line], rest) * 200 ** (2 / 199)
    assert squares == pytest.approx(np.square(np.diff(values, 2)).sum(), rel=0.03)
