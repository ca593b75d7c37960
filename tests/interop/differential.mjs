// The binary against the Node implementation, on generated episodes. Usage: node differential.mjs BINARY
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { canon, randomEpisodes } from "./episodes.mjs";
import { callAll } from "./session.mjs";

const forge = [process.argv[2]];
const baseline = [process.execPath, fileURLToPath(new URL("baseline.mjs", import.meta.url))];
const EPISODES = 5000;

const calls = [...randomEpisodes(7, EPISODES)].map((episode) => ["adjudicate_defensive_mutation", episode]);
calls.push(["export_immune_lineage_report", {}]);
const [ours, theirs] = [forge, baseline].map((server) => callAll(server, calls));
ours.forEach(({ explanation, ...sealed }, i) => assert.equal(canon(sealed), canon(theirs[i]), `call ${i}`));
assert.ok(Object.values(ours.at(-1).counts).every((count) => count > 100), "every verdict is reached");

// Measured and proven decisions are plain CIF/0.3 too, so a verifier that knows no more accepts them.
const stored = readFileSync(new URL("../data/releases/0.1.0/ledger.jsonl", import.meta.url), "utf8");
const decisions = [...theirs.slice(0, EPISODES), ...stored.trim().split("\n").map((line) => JSON.parse(line))];
for (const server of [forge, baseline]) {
  const results = callAll(server, decisions.map(({ evidence }) => ["verify_episode_evidence", { evidence }]));
  results.forEach((result, i) => assert.equal(result.intact, true, `${server.at(-1)}: decision ${i}`));
}
console.log(`ok: ${EPISODES} episodes give the same bytes, and each side verifies all of them`);
