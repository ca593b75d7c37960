// Each large limit, just under and just over, with memory capped and a timeout against hangs.
// The small ones are in `cargo test`. Usage: node limits.mjs RELEASE_BINARY
import assert from "node:assert/strict";
import { episode } from "./episodes.mjs";
import { guard, junit, lines, measured, runOf, smallEpisode, times } from "./inputs.mjs";
import { call, callAll, request, run } from "./session.mjs";

const forge = [process.argv[2]];
const ADJUDICATE = "adjudicate_defensive_mutation";
const [policy] = callAll(forge, [["describe_policy", {}]]);
const capped = (mebibytes, command, input) =>
  run(["bash", "-c", `ulimit -v ${mebibytes * 1024}; exec "$0" ${command}`, ...forge], input, { timeout: 120_000 });
const names = (count, prefix = "c") => times(count, (i) => prefix + i);

function passes(name, mebibytes, command, input, status = 0) {
  const done = capped(mebibytes, command, input);
  assert.equal(done.status, status, `${name}: ${done.stderr}`);
  console.log(`ok in ${mebibytes} MiB: ${name}`);
  return done.stdout;
}
function refuses(name, mebibytes, command, input, cause) {
  const done = capped(mebibytes, command, input);
  assert.deepEqual([done.status, done.stdout], [2, ""], name);
  assert.match(done.stderr, cause);
  console.log(`refused in ${mebibytes} MiB: ${name}`);
}
function bounds(limit, mebibytes, command, make) {
  const printed = passes(limit, mebibytes, command, make(policy[limit]));
  refuses(`${limit} + 1`, mebibytes, command, make(policy[limit] + 1), /TOO_LARGE/);
  return printed;
}
const replies = (stdout) => stdout.trim().split("\n").map((line) => JSON.parse(line));

const reset = call(1, "reset_state", {});
const padded = (bytes) => `${reset.padStart(bytes)}\n`;
const sizes = [policy.maxLargeRequestBytes, policy.maxLargeRequestBytes + 1, 200e6];
const answered = passes("lines of 16 MiB, one byte more and 200 MB", 64, "", sizes.map(padded).join("") + request(2, "ping"));
assert.deepEqual(replies(answered).map((reply) => [reply.id, reply.error?.code]), [[1, undefined], [1, -32600], [1, -32600], [2, undefined]]);

bounds("maxDocumentBytes", 512, "seal", (bytes) => `"${"x".repeat(bytes - 2)}"`);
bounds("maxDocumentValues", 256, "seal", (values) => `[${"0,".repeat(values - 2)}0]`);
refuses("a 200 MB document", 256, "verify", `"${"x".repeat(200e6)}"`, /TOO_LARGE/);
refuses("JSON nested 100,000 deep", 32, "verify", "[".repeat(100_000), /TOO_DEEP/);
refuses("XML nested 100,000 deep", 32, "observe attack --of 1", "<testsuite>".repeat(100_000), /TOO_DEEP/);
refuses("a report nested a million deep", 32, "observe attack --of 1", `{"unread":${"[".repeat(1e6)}`, /TOO_DEEP/);
refuses("an XML tag of 200 MB", 256, "observe attack --of 1", `<testsuite name="${"x".repeat(200e6)}"/>`, /TOO_LARGE/);
const entities = times(30, (i) => `<!ENTITY e${i + 1} "&e${i};&e${i};">`).join("");
refuses("an entity bomb", 32, "observe attack --of 1", `<!DOCTYPE t [<!ENTITY e0 "x">${entities}]><testsuite name="&e30;"/>`, /never expanded/);

const withDiagnosis = (length) => lines([episode({ diagnosis: "x".repeat(length) })]);
const overhead = JSON.stringify(JSON.parse(run([...forge, "adjudicate"], withDiagnosis(0)).stdout).evidence).length;
const largest = bounds("maxEvidenceBytes", 256, "adjudicate", (bytes) => withDiagnosis(bytes - overhead));
assert.equal(callAll(forge, [["verify_episode_evidence", { evidence: JSON.parse(largest) }]])[0].intact, true);
const crowded = (values) => lines([episode({ diagnosis: Array(values).fill(0) })]);
passes("evidence with nearly the most values, read back", 256, "verify", passes("sealing it", 512, "adjudicate", crowded(1_989_000)));
refuses("evidence with too many values to read back", 512, "adjudicate", crowded(1_991_000), /TOO_LARGE/);

bounds("maxCasesPerRun", 256, "observe regression --of 1", junit);
refuses("a report of a million cases", 256, "observe regression --of 1", junit(1e6), /TOO_LARGE/);
bounds("maxCasesPerEpisode", 1024, "adjudicate", (cases) => {
  const shard = (of, prefix, count) => runOf("regression", of, names(count, prefix).map((name) => ({ name, passed: 1 })));
  const [incident, ...runs] = measured(["a"], names(250_000));
  return lines([incident, ...runs, shard(runs[0].of, "d", 249_999), shard(runs[2].of, "d", cases - 750_001)]);
});
bounds("maxRunsPerEpisode", 64, "adjudicate", (count) => {
  const documents = measured(["a"], ["r"]);
  return lines([...documents, ...names(count - 4).map((name) => runOf("regression", documents[3].of, [{ name, passed: 1 }]))]);
});

const [crowdedFix, ...smallRuns] = measured(["a"], ["r"]);
const stoppedRuns = ["x", "y", "z"].map((prefix) => runOf("attack", smallRuns[2].of, names(230_000, prefix).map((name) => ({ name, passed: 1 }))));
refuses("a winner with more attacks than its evidence can hold", 2048, "adjudicate", lines([crowdedFix, ...smallRuns, ...stoppedRuns]), /TOO_LARGE/);

let ledger = "";
const promotionOf = (id, attacks) => {
  const [incident, ...runs] = measured(names(attacks), ["r"]);
  incident.baseline.id = `old-${id}`;
  incident.candidates[0].defense.id = `new-${id}`;
  return ledger + lines([incident, ...runs]);
};
// A promotion is remembered for the baseline's id and for the winner's.
for (const id of times(4, String)) ledger += passes(`remembering 250,000 more attacks`, 1024, "adjudicate", promotionOf(id, policy.maxRememberedAttacks / 8));
refuses("maxRememberedAttacks + 2", 1024, "adjudicate", promotionOf("last", 1), /TOO_LARGE/);

const nearMisses = times(policy.maxWildcardTargets, (i) => `${"*a".repeat(1900 + i)}*b`);
const longNames = [...times(500, (i) => `${"a".repeat(4000)}${i}`), `${"a".repeat(4000)}b`];
passes("patterns that would backtrack", 128, "adjudicate", lines(measured(longNames, ["r"], { targets: nearMisses })));

passes("maxGuardWork", 32, "certify", lines([guard(Math.floor(policy.maxGuardWork / 6) - 8)]), 1);
const uncounted = passes("more than maxGuardWork is decided with no count", 32, "certify", lines([guard(Math.floor(policy.maxGuardWork / 6) - 7)]), 1);
assert.equal(JSON.parse(uncounted).detail.over_acceptance, undefined);
const huge = { ...guard(10), guard: [{ coeff: { payload: "9".repeat(1e6) } }] };
passes("a coefficient of a million digits is out of scope", 32, "certify", lines([huge]), 3);

const full = times(policy.maxLineageEntries + 1, (i) => call(i, ADJUDICATE, smallEpisode(i)));
const [over, exported] = replies(passes("a full session", 64, "", [...full, call(0, "export_immune_lineage_report", {})].join("\n"))).slice(-2);
assert.match(over.result.content[0].text, /LINEAGE_LIMIT_EXCEEDED.*previousHeadHash/);
const { entries } = exported.result.structuredContent, last = entries.at(-1);
const [whole, tooMany, , next] = callAll(forge, [
  ["verify_immune_lineage", exported.result.structuredContent],
  ["verify_immune_lineage", { entries: [...entries, last] }],
  ["reset_state", { ledger: [last], previousHeadHash: last.previousEntryHash }],
  [ADJUDICATE, episode()],
]);
assert.deepEqual([whole.intact, whole.entryCount, next.lineageEntry.index], [true, 10_000, 10_000]);
assert.match(tooMany.refused, /LINEAGE_LIMIT_EXCEEDED/);
