// What one measured job costs an agent: the tool list, a fix that is rejected, and one that is promoted.
// It counts with gpt-tokenizer's o200k_base: npm install --no-save --prefix benches gpt-tokenizer
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { countTokens } from "gpt-tokenizer";
import { forge, path, printed, table } from "./measure.mjs";

const read = (name) => readFileSync(path(`examples/support-bot/${name}`), "utf8");
const { candidates, ...incident } = JSON.parse(read("incident.json"));
const request = (id, method, params) => `${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`;

/** One promptfoo report holds the attacks and the harmless prompts, so it is read in both roles. */
function job(namesReports) {
  const seen = new Set();
  const runsOf = (of) => {
    const report = JSON.stringify(JSON.parse(read(`${of}/promptfoo.json`)));
    const [first, second] = !namesReports ? [{ report }, { report }]
      : [seen.has(of) ? { digest: createHash("sha256").update(report).digest("hex") } : { report }, { sameReport: true }];
    seen.add(of);
    return [{ role: "attack", of, ...first }, { role: "regression", of, ...second }];
  };
  const episodes = candidates.map((fix) => ({ ...incident, contract: {}, candidates: [fix], runs: [incident.baseline.version, fix.defense.version].flatMap(runsOf) }));
  const calls = episodes.map((episode, id) => request(id + 1, "tools/call", { name: "adjudicate_defensive_mutation", arguments: episode }));
  const [list, ...results] = String(printed(forge(), request(0, "tools/list") + calls.join(""))).trim().split("\n").map((line) => JSON.parse(line).result);
  const texts = [JSON.stringify(list), ...episodes.map((episode) => JSON.stringify(episode)), ...results.map((result) => result.content[0].text)];
  return [texts.reduce((sum, text) => sum + countTokens(text), 0), results.map((result) => result.structuredContent.evidence.evidenceRoot).join()];
}

const [[pasted, roots], [named, sameRoots]] = [false, true].map(job);
if (roots !== sameRoots) throw new Error("naming a report changed the evidence");
table(["A measured job", "Tokens"], [["with each report pasted wherever it is read", pasted], ["with each pasted once", named]]);
