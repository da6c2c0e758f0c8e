// The tabs of the Analyse section, in the form that viewer.js describes.

import { testsOf } from "../shared/table.js";

const LAGS = { name: "lags", label: "Lags", kind: "count" };
const HORIZON = { name: "horizon", label: "Steps ahead", kind: "count" };
const firstColumn = (columns) => columns.slice(0, 1);
const REGRESSORS = { name: "regressors", label: "Regressors", kind: "columns", value: firstColumn };
const TREND = {
  name: "trend",
  label: "Fixed part",
  kind: "choice",
  value: (columns) => (columns.length ? "constant" : "linear"),
  choices: { constant: "An intercept", linear: "An intercept and a trend", none: "None" },
};

const TRANSFORMED = {
  name: "transform_regressors",
  label: "Transforms apply to",
  kind: "choice",
  choices: { "": "The series", true: "The regressors too" },
};

const testsAndRows = (title, ownTest) => (reply) => ({ Tests: testsOf(reply, ownTest), [title]: reply.rows });

function backtestRows({ backtest }) {
  if (!backtest) return [];
  const row = (method, prefix) => ({
    method,
    forecasts: backtest.origins,
    mase: backtest[`${prefix}mase`],
    rmse: backtest[`${prefix}rmse`],
    share_within_limits: backtest[`${prefix}coverage`],
  });
  return [row("This forecast", ""), row("Repeating the last season or value", "naive_")];
}

const modelRow = ({ name, weight, scale, chosen }) => ({ name, weight, fitted_to: scale, "the verdict's": chosen });

export const VIEWS = [
  {
    route: "diagnose",
    title: "Evidence",
    strip: "panels", // its heading is the verdict, which is already on show
    tables: (reply) => ({ Tests: reply.rows }),
  },
  { route: "transform", title: "Series" },
  {
    route: "events",
    title: "Events",
    about: "Did anything unusual happen, and when?",
    tables: (reply) => ({ "Events, worst first": reply.rows, "The latest value": reply.latest && [reply.latest] }),
  },
  {
    route: "fit",
    title: "Model",
    about: "The verdict's model, with its estimates and its checks.",
    fields: [{ ...HORIZON, hint: "none" }],
    tables: (reply) => ({ Estimates: reply.rows, "Tests of the residuals": testsOf(reply), Forecast: reply.forecast }),
  },
  {
    route: "forecast",
    title: "Forecast",
    about: "What comes next, and how well would that have worked before? It averages the verdict's model with others.",
    fields: [
      HORIZON,
      { name: "backtest", label: "Backtests", kind: "count", hint: "none", value: () => 5, fallback: "0" },
      { name: "threshold", label: "When does it reach", kind: "number" },
      { name: "minimum", label: "Never below", kind: "number" },
      { name: "maximum", label: "Never above", kind: "number" },
      { name: "regressors", label: "Regressors, with their future values in the table's last rows", kind: "columns" },
    ],
    tables: (reply) => ({ Forecast: reply.rows, Backtest: backtestRows(reply), Models: reply.models.map(modelRow) }),
  },
  {
    route: "acf",
    title: "ACF",
    about: "How is each value related to those before it?",
    fields: [LAGS],
    tables: (reply) => ({ "By lag": reply.rows }),
  },
  {
    route: "ljung-box",
    title: "Ljung-Box",
    about: "Is there any autocorrelation? The robust test is not misled by calm and stormy spells.",
    fields: [LAGS],
    tables: testsAndRows("Up to each lag", "Ljung-Box Q"),
  },
  {
    route: "stationarity",
    title: "Stationarity",
    about: "Does the series return to a level, or wander?",
    fields: [{ name: "trend", label: "About", kind: "choice", choices: { "": "A level", linear: "A trend" } }],
    tables: testsAndRows("Segments"),
  },
  {
    route: "volatility",
    title: "Volatility",
    about: "Do large moves come in clusters?",
    fields: [LAGS],
    tables: testsAndRows("By lag"),
  },
  { route: "spectrum", title: "Spectrum", about: "Which periods repeat?", tables: testsAndRows("Peaks") },
  {
    route: "regression",
    title: "Regression",
    about: "How much do other columns, or a trend, explain? Are the errors autocorrelated?",
    fields: [
      REGRESSORS,
      TREND,
      TRANSFORMED,
      { name: "errors", label: "Errors", kind: "choice", choices: { "": "Independent", ar1: "AR(1)" } },
    ],
    tables: (reply) => ({ Coefficients: reply.rows, Tests: testsOf(reply) }),
  },
  {
    route: "durbin-watson",
    title: "Durbin-Watson",
    about: "Is each error of a regression correlated with the one before?",
    fields: [
      REGRESSORS,
      TREND,
      TRANSFORMED,
      {
        name: "alternative",
        label: "Look for",
        kind: "choice",
        choices: { "": "Either sign", positive: "Positive", negative: "Negative" },
      },
    ],
    tables: (reply) => ({ Tests: testsOf(reply, "Durbin-Watson") }),
  },
  {
    route: "ccf",
    title: "Cross-correlation",
    about: "Does another series lead or follow this one?",
    fields: [
      { name: "other", label: "Second series", kind: "column", value: ([first]) => first, required: true },
      LAGS,
    ],
    tables: testsAndRows("By lag", "Any relation"),
  },
  {
    route: "cointegration",
    title: "Cointegration",
    about: "Do wandering series stay together in the long run?",
    fields: [{ ...REGRESSORS, label: "Other series", required: true }],
    tables: (reply) => ({ Tests: testsOf(reply), "Long-run relation": reply.coefficients, Johansen: reply.rows }),
  },
];
