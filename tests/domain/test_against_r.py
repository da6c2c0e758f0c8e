"""A grid of answers from R; tests/reference/grid.R has the commands."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from service.domain.analyses.acf import acf
from service.domain.analyses.durbin_watson import durbin_watson
from service.domain.analyses.portmanteau import ljung_box
from service.domain.analyses.regression import regression
from service.domain.analyses.spectrum import spectrum
from service.domain.analyses.unit_roots.unit_root import adf, kpss
from service.domain.processes.model import Model
from service.domain.processes.theory import theory
from service.domain.series.series import Series
from tests.series import ar, column, e

GRID = json.loads((Path(__file__).parents[1] / "reference/grid.json").read_text())


def same(ours, theirs, floor=0.0):
    assert_allclose(ours, theirs, rtol=1e-9, atol=floor)


@pytest.fixture(scope="module", params=GRID["series"], ids=lambda r: f"n={r['n']},phi={r['phi']}")
def case(request):
    r = request.param
    n, seed = r["n"], r["seed"]
    regressors = {"x1": ar(0.5, e(n, seed + 1000)), "x2": e(n, seed + 2000).cumsum()}
    return Series(ar(r["phi"], e(n, seed)), regressors=regressors), r


def test_acf(case):
    series, r = case
    rows = acf(series, r["lags"]).rows
    same(column(rows, "acf"), r["acf"])
    same(column(rows, "pacf"), r["pacf"])
    gapped = series.values.copy()
    gapped[2:-1:7] = np.nan
    same(column(acf(Series(gapped), r["lags"]).rows, "acf"), r["acf_with_gaps"])


@pytest.mark.parametrize("method", ["ljung_box", "box_pierce"])
def test_portmanteau(case, method):
    series, r = case
    ours = ljung_box(series, r["lags"], 1, method)
    same([ours.statistic, ours.p_value], r[method], floor=1e-15)  # R subtracts from 1


def test_durbin_watson(case):
    series, r = case
    ours = durbin_watson(series, alternative="positive")
    same(ours.statistic, r["d"])
    if r["d_p_value"] is not None:
        same(ours.p_value, r["d_p_value"], floor=1e-10)  # R's far tail has no relative accuracy


def test_regression(case):
    series, r = case
    ours = regression(series, lags=r["lags"])
    same([[row.estimate, row.std_error, row.p_value] for row in ours.rows], r["coefficients"], floor=1e-300)
    same([[row.hac_std_error, row.hac_p_value] for row in ours.rows], r["hac"], floor=1e-300)
    same([ours.r_squared, ours.log_likelihood], [r["r_squared"], r["log_likelihood"]])
    same([ours.breusch_godfrey.statistic, ours.breusch_godfrey.p_value], r["breusch_godfrey"], floor=1e-300)


def test_regression_with_ar1_errors(case):
    series, r = case
    ours = regression(series, errors="ar1")
    assert ours.log_likelihood >= regression(series).log_likelihood
    if theirs := r["ar1_errors"]:
        assert ours.log_likelihood == pytest.approx(theirs["log_likelihood"], abs=1e-6)
        assert_allclose([ours.rho, *column(ours.rows, "estimate")], theirs["estimates"], atol=1e-4)
        assert_allclose([ours.rho_std_error, *column(ours.rows, "std_error")], theirs["errors"], rtol=5e-3)


def test_unit_roots(case):
    series, r = case
    same([adf(series, trend, 3).statistic for trend in ("constant", "linear")], r["adf"])
    same([kpss(series, trend, 4).statistic for trend in ("constant", "linear")], r["kpss"])


def test_periodogram(case):
    series, r = case
    same(spectrum(series).power[:10], r["periodogram"])


@pytest.mark.parametrize("r", GRID["models"], ids=lambda r: f"ar={r['ar']},ma={r['ma']}")
def test_theory(r):
    ours = theory(Model(ar=r["ar"], ma=r["ma"]), 8)
    same(ours.variance, r["variance"])
    for name in ("acf", "pacf", "impulse_response"):
        same(column(ours.rows, name), r[name], floor=1e-12)
