// The processes to start from. At the default length, Analyse recognises each from one of its paths.

export const NOISES = {
  gaussian: {},
  uniform: {},
  student_t: { df: 5 },
  binary: { p: 0.5 },
  sinusoidal: {},
  garch: { omega: 0.05, alpha: 0.25, beta: 0.7 },
};

export const PRESETS = {
  "White noise": {},
  "AR(1)": { ar: [0.7] },
  "AR(2) with a cycle": { ar: [1.5, -0.75] },
  "MA(1)": { ma: [0.8] },
  "MA(2)": { ma: [0.8, 0.6] },
  "ARMA(1,1)": { ar: [0.7], ma: [0.6] },
  "Linear trend plus noise": { mean: 2, slope: 0.02 },
  "Random walk": { d: 1 },
  "Random walk with drift": { d: 1, drift: 0.3 },
  "ARIMA(1,1,1)": { ar: [0.6], d: 1, ma: [0.6] },
  "Seasonal ARIMA": {
    d: 1,
    ma: [-0.4],
    seasonal: { period: 12, d: 1, ma: [-0.6] },
    start: [100, 96, 104, 110, 118, 130, 138, 134, 120, 110, 102, 108, 103],
  },
  "A fixed cycle plus noise": { cycles: [{ period: 30, cos: [2], sin: [1] }] },
  "A level shift plus noise": { steps: [{ t: 150, size: 4 }] },
  "GARCH weak white noise": { noise: { type: "garch", ...NOISES.garch } },
};
