// What an episode that matches no decision adds to `verify`.
import { H } from "../tests/interop/episodes.mjs";
import { lines, measured, names, times } from "../tests/interop/inputs.mjs";
import { callAll } from "../tests/interop/session.mjs";
import { compare, forge, inputFile, table } from "./measure.mjs";

const ADJUDICATE = "adjudicate_defensive_mutation";
const kept = names(50), promotions = lines(callAll(forge(), times(300, (i) => {
  const [incident, ...runs] = measured(names(i + 1), kept);
  return [ADJUDICATE, { ...incident, runs }];
})).map(({ evidence, lineageEntry }) => ({ evidence, lineageEntry })));
const stranger = lines(measured(names(10_000), names(10_000)));
// Each fails on purpose, the first on its head, so that the two exit alike.
const wrongHead = forge("verify", "--expect-head", H("another"));
const [alone, withStranger] = compare([wrongHead, inputFile(promotions)], [wrongHead, inputFile(promotions + stranger)], { status: 1 });
const judging = [forge("adjudicate"), inputFile(stranger)];
table(["Ledger", "Time, ms"], [
  ["verify 300 promotions", alone],
  ["the same with a 20,000-case episode that matches none", withStranger],
  ["judging that episode once", compare(judging, judging)[0]],
]);
