// Times whole processes, with a file as stdin and a file as stdout.
import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROUNDS = Number(process.env.ROUNDS ?? 9);
export const folder = mkdtempSync(join(tmpdir(), "immune-forge-bench-"));
const output = join(folder, "output");
process.on("exit", () => rmSync(folder, { recursive: true }));

export const path = (relative) => fileURLToPath(new URL(`../${relative}`, import.meta.url));
export const forge = (...words) => [path("target/release/immune-forge"), ...words];
export const printed = ([program, ...words], input) => execFileSync(program, words, { input, maxBuffer: 1e9 });

let inputs = 0;
export function inputFile(content) {
  const file = join(folder, `input-${inputs++}`);
  writeFileSync(file, content);
  return file;
}

function execute([program, ...words], input) {
  const stdio = [openSync(input, "r"), openSync(output, "w"), "ignore"];
  const start = performance.now();
  const { status } = spawnSync(program, words, { stdio, env: { PATH: process.env.PATH } });
  const milliseconds = performance.now() - start;
  stdio.slice(0, 2).forEach((descriptor) => closeSync(descriptor));
  return { status, milliseconds };
}

const median = (list) => list.toSorted((a, b) => a - b)[list.length >> 1];

/** Runs two `[command, input]` in turn, so that both meet the same load. Gives each one's median
 * time, and the median of second / first. A run that fails is not a fast one. */
export function compare(first, second, { status = 0, rounds = ROUNDS, isComplete = () => true } = {}) {
  const time = ([command, input]) => {
    const done = execute(command, input);
    if (done.status !== status || !isComplete(readFileSync(output, "utf8"))) throw new Error(`${command.join(" ")} failed`);
    return done.milliseconds;
  };
  const pairs = Array.from({ length: rounds }, () => [first, second].map(time));
  return [([a]) => a, ([, b]) => b, ([a, b]) => b / a].map((pick) => median(pairs.map(pick)).toFixed(1));
}

export function peakMegabytes(command, input) {
  const report = join(folder, "peak");
  execute(["/usr/bin/time", "--quiet", "--format=%M", `--output=${report}`, ...command], input);
  return (Number(readFileSync(report, "utf8")) * 1024 / 1e6).toFixed(1);
}

export function table(columns, rows) {
  console.log([columns, columns.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |\n`).join(""));
}
