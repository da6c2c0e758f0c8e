// A model as a textbook writes it, and what its roots mean.

import { coefficient } from "../shared/numbers.js";

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉";
const FIXED_TERMS = { cycles: "cycles(t)", steps: "shifts(t)", ramps: "breaks(t)", spikes: "spikes(t)" };
const ON_CIRCLE = 1e-6; // how far rounding moves a root

const written = (number, digits) => String(number).replace(/\d/g, (digit) => digits[digit]);
const power = (symbol, exponent) => (exponent === 1 ? symbol : symbol + written(exponent, SUPERSCRIPTS));

/** Terms are [size, symbol]. */
function sum(terms) {
  const signed = terms
    .filter(([size]) => size)
    .map(([size, symbol]) => {
      const factor = Math.abs(size) === 1 && symbol ? "" : coefficient(Math.abs(size));
      return [size < 0 ? "−" : "+", factor, symbol].filter(Boolean).join(" ");
    });
  return signed.join(" ").replace(/^\+ /, "").replace(/^− /, "−");
}

function polynomial(sizes, sign, lag) {
  const terms = sizes.map((size, at) => [sign * size, power("B", lag * (at + 1))]);
  return sizes.some(Boolean) ? `(${sum([[1, ""], ...terms])})` : "";
}

/** The ARMA equation of the process called `own`. Multiplied out, a seasonal one would be too long to read. */
function recursion(own, { ar, ma, seasonal, intercept }) {
  if (seasonal?.ar.some(Boolean) || seasonal?.ma.some(Boolean)) {
    const left = polynomial(ar, -1, 1) + polynomial(seasonal.ar, -1, seasonal.period);
    const right = polynomial(ma, 1, 1) + polynomial(seasonal.ma, 1, seasonal.period);
    const noise = sum([
      [intercept, ""],
      [1, `${right} e(t)`.trim()],
    ]);
    return `${left} ${own}(t) = ${noise}, and B steps back by one`.trim();
  }
  const lagged = (sizes, symbol) => sizes.map((size, at) => [size, `${symbol}(t−${at + 1})`]);
  return `${own}(t) = ${sum([[intercept, ""], ...lagged(ar, own), [1, "e(t)"], ...lagged(ma, "e")])}`;
}

function differences({ d, seasonal }) {
  const plain = d ? power("Δ", d) : "";
  return seasonal?.d ? plain + power(`Δ${written(seasonal.period, SUBSCRIPTS)}`, seasonal.d) : plain;
}

/** `model` is as the service returns it. */
export function equation(model) {
  const observed = model.log ? "log Y(t)" : "Y(t)";
  const fixed = Object.keys(FIXED_TERMS).flatMap((name) => (model[name] ? [FIXED_TERMS[name]] : []));
  const level = [
    [model.mean || model.drift, ""],
    [model.slope, "t"],
  ];
  const operator = differences(model);
  if (!operator && !model.log && !fixed.length && !sum(level)) return recursion("Y", model);

  const process = recursion("X", model);
  const [noise, where] = process === "X(t) = e(t)" ? ["e(t)", ""] : ["X(t)", `, where ${process}`];
  if (!operator) return `${observed} = ${sum([...level, ...fixed.map((term) => [1, term]), [1, noise]])}${where}`;
  const differenced = fixed.length || model.log ? `[${[observed, ...fixed].join(" − ")}]` : observed;
  return `${operator}${differenced} = ${sum([...level, [1, noise]])}${where}`;
}

const MEANINGS = {
  AR: {
    on: "means that shocks never fade, as in a random walk, so the path never settles and its spread keeps growing.",
    inside: "makes every shock grow instead of fade, so the path explodes.",
  },
  MA: {
    on: "means that the shocks cannot be recovered from the values, as when a series is differenced once too often.",
    inside:
      "does no harm to the path, but the shocks cannot be recovered from the values: " +
      "a model with smaller coefficients has the same ACF, and a fit would report that one.",
  },
};

/** What the nearest root means, if it is not outside the unit circle. A lone root is told as its coefficient. */
function meaning(kind, roots) {
  const [nearest] = roots;
  if (!nearest || nearest.modulus > 1 + ON_CIRCLE) return [];
  const place = nearest.modulus < 1 - ON_CIRCLE ? "inside" : "on";
  const sign = kind === "AR" ? Math.sign(nearest.real) : -Math.sign(nearest.real);
  const size = `${place === "on" ? "of" : "past"} ${coefficient(sign)}`;
  const cause = roots.length === 1 ? `coefficient ${size}` : `root ${place} the unit circle`;
  return [`An ${kind} ${cause} ${MEANINGS[kind][place]}`];
}

/** A sentence for each of the AR and MA parts that is at or past its limit. */
export function meanings(theory) {
  const ar = theory.variance === null ? meaning("AR", theory.ar_roots) : [];
  const ma = theory.invertible ? [] : meaning("MA", theory.ma_roots);
  return [...ar, ...ma];
}
