"""The service that a competent user would write: FastAPI, pydantic, and the fastest statsmodels or arch call."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from arch.unitroot import ADF, KPSS
from fastapi import FastAPI, Request, Response
from matplotlib.figure import Figure
from pydantic import BaseModel
from scipy import signal
from statsmodels.stats.diagnostic import acorr_breusch_godfrey, het_arch
from statsmodels.stats.stattools import durbin_watson
from statsmodels.tsa import stattools
from statsmodels.tsa.arima_process import ArmaProcess
from statsmodels.tsa.vector_ar.vecm import coint_johansen

warnings.simplefilter("ignore")
app = FastAPI()


class Options(BaseModel):
    lags: int = 10
    order: tuple[int, int, int] = (1, 0, 1)
    format: str = "json"
    trend: str = "constant"
    granger_lags: int = 10
    other: list[float] | None = None
    regressors: dict[str, list[float]] | None = None


class One(Options):
    series: list[float | None]
    time: list[str] | None = None


class Many(Options):
    series: dict[str, list[float]]


class Model(BaseModel):
    ar: list[float] = []
    ma: list[float] = []


class Process(Options):
    model: Model
    n: int = 100
    seed: int | None = None


class Reply(BaseModel):
    """`check` is the number that the benchmark compares with Lagwise's."""

    check: float
    columns: dict[str, list[float] | list[str]]


def reply(check, **columns):
    return Reply.model_construct(
        check=float(check), columns={name: np.asarray(c).tolist() for name, c in columns.items()}
    )


def correlations(y, lags, **more):
    missing = "conservative" if np.isnan(y).any() else "none"
    return stattools.acf(y, nlags=lags, missing=missing, result_object=True, **more)


def closed(y):
    return y[~np.isnan(y)]


def ols(y):
    rows = np.flatnonzero(~np.isnan(y))
    return sm.OLS(y[rows], np.column_stack((np.ones(len(rows)), rows + 1.0)))


def transform(y, _):
    return reply(y[0], value=y)


def acf(y, options):
    found = correlations(y, options.lags, alpha=0.05)
    pacf = stattools.levinson_durbin(found.acf, options.lags, isacov=True)[2]
    return reply(found.acf[1], acf=found.acf, pacf=pacf, upper=found.confint[:, 1])


def ljung_box(y, options):
    found = correlations(y, options.lags, qstat=True)
    return reply(found.qstat[-1], statistic=found.qstat, p_value=found.pvalues)


def watson(y, _):
    """The statistic alone: statsmodels has no p-value for it."""
    statistic = durbin_watson(ols(y).fit().resid)
    return reply(statistic, statistic=[statistic])


def regression(y, options):
    fitted = ols(y).fit()
    robust = fitted.get_robustcov_results("HAC", maxlags=options.lags)
    godfrey = acorr_breusch_godfrey(fitted, options.lags, result_object=True)
    tests = [durbin_watson(fitted.resid), correlations(fitted.resid, options.lags, qstat=True).qstat[-1], godfrey.lm]
    terms = {"estimate": fitted.params, "error": fitted.bse, "p_value": fitted.pvalues, "hac": robust.bse}
    return reply(
        godfrey.lm, **terms, **({"tests": tests, "residuals": fitted.resid} if options.format == "json" else {})
    )


def stationarity(y, _):
    adf, kpss = ADF(closed(y)), KPSS(closed(y))
    return reply(adf.stat, statistic=[adf.stat, kpss.stat], p_value=[adf.pvalue, kpss.pvalue])


def volatility(y, options):
    centered = closed(y) - np.nanmean(y)
    squares, sizes = correlations(centered**2, options.lags, qstat=True), correlations(abs(centered), options.lags)
    return reply(het_arch(centered, options.lags, result_object=True).lm, squared=squares.acf, absolute=sizes.acf)


def spectrum(y, options):
    frequency, power = signal.periodogram(np.nan_to_num(y - np.nanmean(y)))
    shown = slice(None) if options.format not in ("rows", "csv", "parquet", "arrow") else np.argsort(power)[:-6:-1]
    return reply(power[1] / 2, power=power[shown], frequency=frequency[shown])


def fit(y, options):
    fitted = sm.tsa.ARIMA(y, order=options.order).fit()
    return reply(fitted.llf, estimate=fitted.params, error=fitted.bse)


def cross_correlations(y, options):
    """Without prewhitening, which statsmodels lacks, and with Granger's tests at the one lag asked for."""
    y, x, lags = np.nan_to_num(y), np.asarray(options.other), options.granger_lags
    sides = ((y, x), (x, y))
    ahead, behind = (stattools.ccf(*side, adjusted=False, nlags=options.lags + 1) for side in sides)
    tests = [stattools.grangercausalitytests(np.column_stack(side), [lags]) for side in sides]
    statistics = [test[lags][0]["ssr_ftest"][0] for test in tests]
    return reply(statistics[0], ccf=np.append(behind[:0:-1], ahead))


def cointegration(y, options):
    levels = np.array([y, *options.regressors.values()]).T[~np.isnan(y)]
    statistic, _, _ = stattools.coint(levels[:, 0], levels[:, 1:], maxlag=options.lags, autolag=None)
    return reply(statistic, trace=coint_johansen(levels, 0, options.lags).trace_stat.real)


ANALYSES = {
    "transform": transform,
    "acf": acf,
    "ljung-box": ljung_box,
    "durbin-watson": watson,
    "regression": regression,
    "stationarity": stationarity,
    "volatility": volatility,
    "spectrum": spectrum,
    "fit": fit,
    "ccf": cross_correlations,
    "cointegration": cointegration,
}


def render(result, kind, y=None):
    if kind == "json":
        return result
    if kind in ("parquet", "arrow"):
        frame, buffer = pl.DataFrame(result.columns), io.BytesIO()
        frame.write_parquet(buffer) if kind == "parquet" else frame.write_ipc(buffer)
        return Response(buffer.getvalue())
    if kind in ("rows", "csv"):
        table = pd.DataFrame(result.columns).reset_index()
        return Response(
            table.to_csv(index=False) if kind == "csv" else table.to_json(orient="records", double_precision=15)
        )
    figure, buffer = Figure((9, 5)), io.BytesIO()
    values = next(iter(result.columns.values()))
    axes = figure.subplots()
    axes.stem(values) if 5 < len(values) < 50 else axes.plot(values if len(values) > 5 else y)
    figure.savefig(buffer, format=kind)
    return Response(buffer.getvalue())


def read(form, body):
    if form == "prometheus":
        found = {one["metric"]["__name__"]: pd.DataFrame(one["values"]) for one in json.loads(body)["data"]["result"]}
        columns = {name: points[1].astype(float) for name, points in found.items()}
        table = pd.DataFrame({"time": pd.to_datetime(found["value"][0], unit="s"), **columns})
    elif form in ("parquet", "arrow"):
        return (pl.read_parquet if form == "parquet" else pl.read_ipc)(body).sort("time")
    elif form == "records":
        table = pd.DataFrame(json.loads(body))
        table["time"] = pd.to_datetime(table.time)
    elif form == "xlsx":
        table = pd.read_excel(io.BytesIO(body), engine="calamine")
    else:
        table = pd.read_csv(io.BytesIO(body), parse_dates=["time"])
    return table.sort_values("time")


def as_text(times):
    return times.cast(pl.String) if isinstance(times, pl.Series) else times.astype(str)


def add_routes(name, analysis):
    @app.post(f"/v1/{name}", response_model=Reply)
    async def one(body: One):
        y = np.array(body.series, dtype=float)
        if body.time:
            y = y[pd.to_datetime(body.time).argsort()]
        result = analysis(y, body)
        if body.time and analysis is transform:
            result.columns["time"] = body.time
        return render(result, body.format, y)

    @app.post(f"/v1/batch/{name}")
    async def many(body: Many) -> dict[str, Reply]:
        return {key: analysis(np.array(values), body) for key, values in body.series.items()}

    @app.post(f"/{{form}}/{name}")
    async def table(form: str, request: Request, lags: int = 10) -> Reply:
        frame = read(form, await request.body())
        x = frame["x"].to_numpy() if "x" in frame else None
        result = analysis(frame["value"].to_numpy(), Options.model_construct(lags=lags, other=x, regressors={"x": x}))
        if analysis is transform:
            result.columns["time"] = as_text(frame["time"]).to_list()
        return result


@app.post("/v1/simulate", response_model=Reply)
async def simulate(body: Process):
    draw = np.random.default_rng(body.seed).standard_normal
    path = ArmaProcess.from_coeffs(body.model.ar, body.model.ma).generate_sample(body.n, distrvs=draw, burnin=100)
    return render(reply(path.var(), value=path), body.format)


@app.post("/v1/theory", response_model=Reply)
async def theory(body: Process):
    process, lags = ArmaProcess.from_coeffs(body.model.ar, body.model.ma), body.lags + 1
    acf = process.acf(lags)
    pacf = stattools.levinson_durbin(acf, body.lags, isacov=True)[2]
    columns = {
        "acf": acf,
        "pacf": pacf,
        "autocovariance": process.acovf(lags),
        "response": process.impulse_response(lags),
    }
    return render(reply(acf[1] * process.isstationary * process.isinvertible, **columns), body.format)


@app.get("/readyz")
async def ready() -> bool:
    return True


for route, function in ANALYSES.items():
    add_routes(route, function)
