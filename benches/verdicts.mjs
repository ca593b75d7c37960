// What each of the harness's answers costs, as a ratio to one plain, warm run of a project's tests.
//
//   node benches/verdicts.mjs FOLDER PLAIN-COMMAND [ATTACK]
//
// FOLDER is a scratch clone with immune.toml committed, and a fix with its test in the working tree.
// It needs GNU time. HARNESS names another build than the release one.
import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { folder, path, table } from "./measure.mjs";

export const harness = process.env.HARNESS ?? path("target/release/immune-harness");
export const COLUMNS = ["Project", "Plain run, s", "First judgement", "Judging again", "Hook", "Check of the fix", "Later check"];

/** Runs a command, which must exit with one of `statuses`. Gives its output, its wall and CPU seconds and its peak memory. */
export function timed(cwd, command, { statuses = [0], input } = {}) {
  const [usage, env] = [join(folder, "usage"), { ...process.env, XDG_CACHE_HOME: join(folder, "cache") }];
  const start = performance.now();
  const done = spawnSync("/usr/bin/time", ["--quiet", "--format=%U %S %M", `--output=${usage}`, ...command], { cwd, input, env, encoding: "utf8", maxBuffer: 1e9 });
  const seconds = (performance.now() - start) / 1000;
  if (!statuses.includes(done.status)) throw new Error(`${command.join(" ")}: ${done.stdout}${done.stderr}`);
  const [user, system, kilobytes] = readFileSync(usage, "utf8").split(" ").map(Number);
  return { ...done, seconds, cpuSeconds: user + system, megabytes: Math.round(kilobytes / 1000) };
}
export const shell = (cwd, script) => timed(cwd, ["sh", "-ec", script]);
export const COMMIT = "git add -A; git -c user.name=b -c user.email=b@example.invalid -c gc.auto=0 commit -qm change";

/** Each cell has the wall time, and the CPU time in brackets. */
export function costs(name, root, plainCommand, attack) {
  const run = (...words) => timed(root, [harness, ...words, "--base", "HEAD"], { input: "{}" });
  const judge = () => run("judge", "-m", "it holds", "--json", ...(attack ? ["--attack", attack] : []));
  const addComment = (file) => appendFileSync(join(root, file), /\.(py|rb)$/.test(file) ? "\n# more\n" : "\n/* more */\n");

  const plain = [0, 1, 2, 3].map(() => shell(root, plainCommand)).slice(1).toSorted((a, b) => a.seconds - b.seconds)[1];
  const first = judge();
  const isSource = (file) => /\.(c|go|js|py|rb|rs|ts)$/.test(file);
  const code = JSON.parse(first.stdout).changedFiles.find(isSource);
  const test = shell(root, "git diff --name-only").stdout.split("\n").filter(isSource).find((file) => file.includes("test")) ?? code;

  rmSync(join(root, ".immune/ledger.jsonl"));
  rmSync(join(root, ".immune/seals.jsonl"), { force: true });
  addComment(code);
  const later = [judge(), run("hook"), run("check")];
  shell(root, COMMIT);
  [code, test].forEach(addComment);
  const cell = (wall, cpu) => `${wall.toFixed(1)} (${cpu.toFixed(1)})`;
  const ratios = [first, ...later, run("check")].map((done) => cell(done.seconds / plain.seconds, done.cpuSeconds / plain.cpuSeconds));
  return [name, cell(plain.seconds, plain.cpuSeconds), ...ratios];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) table(COLUMNS, [costs(basename(process.argv[2]), ...process.argv.slice(2))]);
