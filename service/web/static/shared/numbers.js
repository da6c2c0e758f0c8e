// Numbers as text, rounded only as far as keeps their meaning.

const TABLE_DIGITS = 4;
const EQUATION_DIGITS = 6;
const MOST_DIGITS = 17;

const withMinus = (text) => text.replaceAll("-", "−").replace("e+", "e");
const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

/** `digits` significant figures, or as many more as keep the whole part and tell the value from 1. */
function digitsFor(value, digits) {
  const size = Math.abs(value);
  if (size < 1e15) digits = Math.max(digits, magnitude(value) + 1);
  while (digits < MOST_DIGITS && size !== 1 && Number(size.toPrecision(digits)) === 1) digits++;
  return Math.min(digits, MOST_DIGITS);
}

/** A coefficient. What was typed comes back whole, and a fitted value is shortened. */
export function coefficient(value) {
  const typed = Number(value.toPrecision(2 * EQUATION_DIGITS)) === value;
  return withMinus(String(typed ? value : Number(value.toPrecision(digitsFor(value, EQUATION_DIGITS)))));
}

/** A figure of a result. `spread` is how uncertain it is, and is shown to at least two digits. */
export function figure(value, spread = 0) {
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e15) return withMinus(String(value));
  const needed = spread ? magnitude(value) - magnitude(spread) + 2 : 0;
  const digits = digitsFor(value, Math.max(TABLE_DIGITS, needed));
  return withMinus(size < 1e-4 || size >= 1e15 ? value.toExponential(digits - 1) : value.toPrecision(digits));
}

/** Far from any threshold, a p-value needs no more than its size. */
export function probability(value) {
  if (value === 0) return "< 1e−300";
  return withMinus(value < 1e-4 ? value.toExponential(1) : value.toPrecision(3));
}
