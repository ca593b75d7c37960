// The official TypeScript clients do the main job, in both protocol eras. They check each result
// against the tool's output schema. Usage: node clients.mjs BINARY
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as FirstTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { run } from "./session.mjs";

const command = process.argv[2];
const info = { name: "interop", version: "1" };
const negotiating = (mode) => new Client(info, { versionNegotiation: { mode } });

for (const [name, client, Transport, version] of [
  ["sdk 1.x", new FirstClient(info), FirstTransport],
  ["client 2.x, handshake", negotiating("legacy"), StdioClientTransport, "2025-11-25"],
  ["client 2.x, stateless", negotiating("auto"), StdioClientTransport, "2026-07-28"],
]) {
  await client.connect(new Transport({ command }));
  assert.equal(client.getNegotiatedProtocolVersion?.(), version);
  assert.equal((await client.listTools()).tools.length, 6);
  const use = async (tool, args) => {
    const result = await client.callTool({ name: tool, arguments: args });
    assert.ok(!result.isError, result.content[0].text);
    assert.deepEqual(result.structuredContent, JSON.parse(result.content[0].text));
    return result.structuredContent;
  };

  const ledger = [];
  for (const grade of ["reported", "measured", "proven"]) {
    const episode = JSON.parse(run([command, "example", grade]).stdout);
    const { scenarioId } = await use("describe_policy", { scenario: episode.scenario });
    const decision = await use("adjudicate_defensive_mutation", episode);
    const { evidence } = decision;
    assert.deepEqual([evidence.verdict, evidence.scenarioId, decision.explanation.grade], ["PROMOTED", scenarioId, grade]);
    assert.equal((await use("verify_episode_evidence", { evidence, expectedRoot: evidence.evidenceRoot })).intact, true);
    ledger.push(decision);
  }
  const expectedHeadHash = ledger.at(-1).lineageEntry.entryHash;
  const exported = await use("export_immune_lineage_report", {});
  assert.equal((await use("verify_immune_lineage", { ...exported, expectedHeadHash })).intact, true);
  assert.equal((await use("reset_state", { ledger })).headHash, expectedHeadHash);

  const refusal = await client.callTool({ name: "verify_immune_lineage", arguments: { entries: [], typo: 1 } });
  assert.match(refusal.content[0].text, /^Rejected: UNKNOWN_MEMBER/);
  await assert.rejects(client.callTool({ name: "promote", arguments: {} }), { code: -32602 });
  await client.close();
  console.log(`ok: TypeScript ${name}`);
}
