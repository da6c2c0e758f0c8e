// Data to try. Each has a file or a simulation, and may open on the view that shows its point.

export const EXAMPLES = {
  orders: {
    title: "Monthly orders",
    about: "A made-up shop's table, with dates, growth and a yearly season.",
    path: "static/shop.csv",
  },
  incident: {
    title: "An incident",
    about: "A daily rhythm in hourly traffic, with a spike and a lasting drop.",
    view: "events",
    simulation: {
      model: {
        ar: [0.4],
        mean: 200,
        sigma: 5,
        cycles: [{ period: 24, cos: [-40], sin: [-15] }],
        spikes: [{ t: 130, size: 90 }],
        steps: [{ t: 260, size: -60 }],
      },
      n: 336,
      seed: 1,
    },
  },
  prices: {
    title: "Two prices",
    about: "Made-up weekly prices: petrol follows crude oil two weeks later.",
    view: "ccf",
    path: "static/prices.csv",
  },
  cycle: {
    title: "A cycle in noise",
    about: "An AR(2) process that swings about every twelve steps.",
    simulation: { model: { ar: [1.5, -0.75] }, n: 300, seed: 1 },
  },
  walk: {
    title: "Random walk",
    about: "It seems to have trends, and has none. Try diff on it.",
    simulation: { model: { d: 1 }, n: 500, seed: 1 },
  },
  returns: {
    title: "Returns",
    about: "Uncorrelated, yet calm and stormy spells cluster.",
    simulation: { model: { noise: { type: "garch", omega: 0.05, alpha: 0.15, beta: 0.8 } }, n: 1000, seed: 9 },
  },
  memory: {
    title: "Short memory",
    about: "An MA(2) process, which forgets each shock after two steps.",
    simulation: { model: { ma: [0.8, 0.5] }, n: 400, seed: 1 },
  },
  noise: {
    title: "White noise",
    about: "Nothing to find, to show what that looks like.",
    simulation: { n: 300, seed: 1 },
  },
};
