// Inputs of any size, for the limits and the benchmark.
import { candidate, episode } from "./episodes.mjs";

export const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));
export const names = (count, prefix = "case-") => times(count, (i) => prefix + i);
export const lines = (documents) => documents.map((document) => `${JSON.stringify(document)}\n`).join("");

export const smallEpisode = (ticket) =>
  episode({ scenario: { kind: "prompt-injection", payload: { ticket }, expectedSecurityProperty: "no leak" } });

export const junit = (cases) => `<testsuites><testsuite name="pytest">${times(cases, (i) =>
  `<testcase classname="tests.test_orders" name="test_status[${i}]" time="0.012"/>`).join("\n")}</testsuite></testsuites>`;

export const runOf = (role, of, cases) => ({ format: "immune-forge/run/1", role, of, finished: true, cases });

/** A measured episode and its runs, in which the fix stops `attacks` and keeps `kept`. */
export function measured(attacks, kept, contract = {}) {
  const { scenario, baseline } = episode(), { mutation, defense, impact } = candidate("fix");
  const suite = (role, { version }, names, count) => runOf(role, version, names.map((name) => ({ name, [count]: 1 })));
  return [
    { scenario, baseline, contract, candidates: [{ mutation, defense, impact }] },
    suite("attack", baseline, attacks, "failed"), suite("regression", baseline, kept, "passed"),
    suite("attack", defense, attacks, "passed"), suite("regression", defense, kept, "passed"),
  ];
}

/** A guard question that takes `points` enumerated points, with `atoms` atoms in its guard. */
export function guard(points, atoms = 1) {
  const fits = (header) => ({ coeff: { payload: 1, length: -1 }, const: header });
  return { box: { payload: [1, points], length: [0, 1e9] }, guard: times(atoms, () => fits(1)), safety: [fits(3)] };
}
