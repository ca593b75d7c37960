// Builds a release binary and measures it as whole processes over real stdio: `node benches/run.mjs`.
// Needs Linux, git, GNU time and Python 3 with z3-solver. ROUNDS sets how many runs each median is taken over.
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { H, candidate, episode } from "../tests/interop/episodes.mjs";
import { guard, junit, lines, measured, names, runOf, smallEpisode, times } from "../tests/interop/inputs.mjs";
import { call, callAll, request } from "../tests/interop/session.mjs";
import { compare, folder, forge, inputFile, path, peakMegabytes, printed, table } from "./measure.mjs";

const cargo = (verb, ...words) => execFileSync("cargo", [verb, "--release", "--locked", "--quiet", ...words], { cwd: path(""), stdio: "inherit" });
const linkedStatically = `${folder}/static`;
cargo("rustc", "--bin", "immune-forge", "--", "-C", "target-feature=+crt-static");
copyFileSync(forge()[0], linkedStatically);
cargo("build");
const baseline = [process.execPath, path("tests/interop/baseline.mjs")];
const ADJUDICATE = "adjudicate_defensive_mutation";

const wide = episode({ candidates: times(256, (i) => candidate(`fix-${i}`, { fitnessScore: i / 256 })) });
const trace = times(4000, (i) => ({ step: i, tool: "search_tickets", ms: i / 7, args: { query: `order ${i} "late"`, tags: ["a", "é"] } }));
const traced = episode({ candidates: [candidate("traced", { replay: { reproduced: true, attackSucceeded: false, securityScore: 1, trace } })] });
const sealed = callAll(baseline, times(2000, (i) => [ADJUDICATE, smallEpisode(i)]));
const entries = sealed.map((result) => result.lineageEntry);
const session = (requests) => inputFile(`${requests.join("\n")}\n`);
const small = (count) => times(count, (i) => call(i, ADJUDICATE, smallEpisode(i)));

table(["MCP workload", "Forge, ms", "Node baseline, ms", "Times as fast"], [
  ["start and one reply", [request(0, "ping")]],
  ["the same, linked statically as in the release files", [request(0, "ping")], [linkedStatically]],
  ["5,000 small episodes", small(5000)],
  ["40 episodes of 256 candidates", times(40, (i) => call(i, ADJUDICATE, wide))],
  ["15 episodes with a 450 KB trace", times(15, (i) => call(i, ADJUDICATE, traced))],
  ["verify 4,000 episodes", times(4000, (i) => call(i, "verify_episode_evidence", { evidence: sealed[i % 2000].evidence }))],
  ["verify 20 lineages of 2,000", times(20, (i) => call(i, "verify_immune_lineage", { entries }))],
].map(([name, requests, server = forge()]) => {
  const input = session(requests);
  const isComplete = (output) => output.trim().split("\n").length === requests.length && !/"isError":true|"error":\{|intact\\": ?false/.test(output);
  return [name, ...compare([server, input], [baseline, input], { isComplete, rounds: requests.length === 1 ? 51 : undefined })];
}));

function ledger(count) {
  let previousEntryHash = entries[0].previousEntryHash;
  return lines(times(count, (index) => {
    const { evidence, lineageEntry: { entryHash, ...entry } } = sealed[index % 2000];
    Object.assign(entry, { index, previousEntryHash });
    previousEntryHash = H(entry);
    return { evidence, lineageEntry: { ...entry, entryHash: previousEntryHash } };
  }));
}

/** A real report's rows, repeated up to `bytes`, each as a case of its own. */
function promptfoo(bytes) {
  const report = JSON.parse(readFileSync(path("examples/support-bot/1.4.0/promptfoo.json"), "utf8"));
  const rows = report.results.results, rowBytes = JSON.stringify(report, null, 2).length / rows.length;
  const row = (i) => {
    const copy = structuredClone(rows[i % rows.length]);
    copy.testCase.description += `-${i}`;
    copy.vars.message = copy.testCase.vars.message += ` ${i}`;
    return copy;
  };
  report.results.results = times(Math.ceil(bytes / rowBytes), row);
  while (JSON.stringify(report, null, 2).length < bytes) report.results.results.push(...times(500, (i) => row(report.results.results.length + i)));
  return JSON.stringify(report, null, 2);
}

const observe = forge("observe", "attack", "--of", "1");
const [largeJson, largeXml] = [promptfoo(100e6), junit(100_000)].map(inputFile);
table(["Report", "observe, ms", "Parsing alone, ms", "Times as fast"], [
  ["promptfoo, 100 MB, against Node's JSON.parse", largeJson, [process.execPath, "-e", "JSON.parse(fs.readFileSync(0, 'utf8'))"]],
  ["JUnit, 100,000 cases, against Python's ElementTree", largeXml, [execFileSync("python3", ["-c", "import sys; print(sys.executable)"]).toString().trim(), "-c", "import sys, xml.etree.ElementTree as x; x.parse(sys.stdin.buffer)"]],
].map(([name, input, parser]) => [name, ...compare([observe, input], [parser, input])]));

/** 256 fixes that each ran one case, against a baseline that ran `cases`. */
function manyFixes(cases) {
  const [incident, attack, regression] = measured(names(cases / 2), names(cases / 2));
  incident.candidates = times(256, (i) => (({ mutation, defense, impact }) => ({ mutation, defense: { ...defense, version: `fix-${i}` }, impact }))(candidate(`fix-${i}`)));
  const runs = incident.candidates.flatMap(({ defense }) => ["attack", "regression"].map((role) => runOf(role, defense.version, [{ name: "case-0", passed: 1 }])));
  return inputFile(lines([incident, attack, regression, ...runs]));
}

const decisions = inputFile(ledger(100_000));
table(["Input", "Full size, ms", "A tenth, ms", "Cost of ten times", "Peak, MB"], [
  ["a session of 10,000 small episodes", forge(), (share) => session(small(10_000 * share))],
  ["verify, 100,000 decisions", forge("verify"), (share) => (share === 1 ? decisions : inputFile(ledger(10_000)))],
  ["observe, 100 MB of promptfoo", observe, (share) => (share === 1 ? largeJson : inputFile(promptfoo(10e6)))],
  ["observe, 100,000 JUnit cases", observe, (share) => inputFile(junit(100_000 * share))],
  ["adjudicate, 400,000 cases in runs", forge("adjudicate"), (share) => inputFile(lines(measured(names(100_000 * share), names(100_000 * share))))],
  ["adjudicate, 256 fixes against 49,800 cases", forge("adjudicate"), (share) => manyFixes(49_800 * share), 1],
  ["adjudicate, 256 fixes against 498,000 cases", forge("adjudicate"), (share) => manyFixes(498_000 * share), 1],
  ["certify, 10 million points", forge("certify"), (share) => inputFile(lines([guard(10e6 * share)])), 1],
  ["certify, the whole counting budget, 2 atoms", forge("certify"), (share) => inputFile(lines([guard(66_666_650 * share)])), 1],
  ["certify, the whole counting budget, 1,000 atoms", forge("certify"), (share) => inputFile(lines([guard(398_000 * share, 999)])), 1],
].map(([name, command, make, status]) => {
  const full = make(1), [tenthMs, fullMs, ratio] = compare([command, make(0.1)], [command, full], { status });
  return [name, fullMs, tenthMs, ratio, peakMegabytes(command, full)];
}));

table(["Session", "Peak, MB"], [["idle, after tools/list", peakMegabytes(forge(), session([request(0, "tools/list")]))]]);

const html = printed(forge("report", "--format", "html"), readFileSync(decisions));
table(["Report", "Size, MB"], [["HTML of 100,000 decisions", (html.length / 1e6).toFixed(1)]]);

// Starting a program from this process has grown slow with its heap, so these get their own.
for (const part of ["ledger", "guards", "harness", "variants"]) execFileSync(process.execPath, [path(`benches/${part}.mjs`)], { stdio: "inherit" });
