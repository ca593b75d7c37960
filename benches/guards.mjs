// `certify` beside Z3, on bounds checks at machine width.
import { readFileSync } from "node:fs";
import { lines } from "../tests/interop/inputs.mjs";
import { compare, forge, inputFile, path, printed, table } from "./measure.mjs";

const problems = readFileSync(path("tests/data/wide-guards.jsonl"), "utf8").trim().split("\n").map((line) => JSON.parse(line));
const ours = problems.map(({ id, sound, ...problem }) => {
  const certify = [forge("certify"), inputFile(lines([problem]))];
  return Number(compare(certify, certify, { status: sound ? 0 : 1 })[0]);
});
const z3 = JSON.parse(printed(["python3", path("benches/z3_times.py")], lines(problems)));
const spread = (list) => [list.length >> 1, list.length - 1].map((at) => list.toSorted((a, b) => a - b)[at].toFixed(1));
table([`${problems.length} guards over 32 and 64 bits`, "Median, ms", "Slowest, ms"], [["certify, the whole process", ...spread(ours)], ["Z3, solving alone", ...spread(z3)]]);
