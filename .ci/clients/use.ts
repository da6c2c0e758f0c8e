// What a user of the generated TypeScript client writes. It must compile without a cast, and run.
import createClient from "openapi-fetch";
import type { components, paths } from "./lagwise.js";

declare const process: { env: Record<string, string> };

type Schemas = components["schemas"];
const baseUrl = process.env.LAGWISE_URL;
const client = createClient<paths, "application/json" | "application/problem+json">({ baseUrl });

function check(holds: boolean, what: string): asserts holds {
  if (!holds) throw new Error(what);
}

const simulated = await client.POST("/v1/simulate", { body: { model: { ar: [0.6] }, n: 300, seed: 1 } });
check(simulated.data !== undefined, "simulate");
const series = simulated.data.paths[0];

const fitted = await client.POST("/v1/fit", { body: { series, order: [1, 0, 0] } });
check(fitted.data !== undefined && Math.abs((fitted.data.rows[0].estimate ?? 0) - 0.6) < 0.15, "fit");
const theory = await client.POST("/v1/theory", { body: { model: fitted.data.model } });
check(theory.data?.stationary === true, "a fitted model can be sent back");

const line = Array.from({ length: 50 }, (_, t) => t + 1);
const tested = await client.POST("/v1/ljung-box", { body: { series: line, lags: 5 } });
check(tested.data?.statistic.toFixed(6) === "187.268388", "ljung-box");

const refused = await client.POST("/v1/acf", { body: { series: [1, 1, 1, 1, 1] } });
const code: Schemas["ProblemCode"] | undefined = refused.error?.code;
check(code === "constant_series", "a problem");
// @ts-expect-error: the codes are an enum
const misspelt: Schemas["NoteCode"] = "no_such_note";

const query = { source: "prometheus", query: "load", start: "0", end: "3540" };
const fleet = await client.GET("/v1/batch/events", { params: { query } });
const result = fleet.data?.results['{pod="a"}'];
check(result !== undefined && !("problem" in result), "batch/events");
check(result.latest.anomalous && result.data.labels?.pod === "a", "the newest value");

const tables = createClient<paths, "application/json; shape=rows">({ baseUrl });
const band = await tables.GET("/v1/events", { params: { query: { ...query, format: "rows", table: "band" } } });
check(band.data?.at(-1)?.value === 90, "rows");

console.log("The generated TypeScript client works.");
