// What each of the harness's answers costs, as a ratio to one plain run of a project's tests.
//
//   node benches/verdicts.mjs FOLDER PLAIN-COMMAND [JUDGE-OPTION...]
//
// FOLDER is a scratch clone with its dependencies installed, and a fix with its test in the working tree. It is left so.
// Each plain run follows a one-line edit of the code, so that it compiles too. Each round starts with an empty cache and `init`.
// It needs GNU time. HARNESS names another build than the release one, and ROUNDS the number of rounds.
import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { folder, path, table } from "./measure.mjs";

export const harness = process.env.HARNESS ?? path("target/release/immune-harness");
export const COLUMNS = ["Project", "Plain run, s", "First judgement", "Judging again", "Hook", "Later check"];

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

const ROUNDS = Number(process.env.ROUNDS ?? 3);
const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** Gives the plain runs, and then one run for each of the other columns. */
function round(root, plainCommand, options, patch) {
  const run = (...words) => timed(root, [harness, ...words, "--base", "HEAD"], { input: "{}" });
  const judge = () => run("judge", "-m", "it holds", "--json", ...options);
  rmSync(join(folder, "cache"), { recursive: true, force: true });
  shell(root, `"${harness}" init; ${COMMIT}; (cd "$(git rev-parse --show-toplevel)"; git apply "${patch}")`);
  const first = judge();
  const code = JSON.parse(first.stdout).changedFiles.find((file) => /\.(c|cpp|go|js|py|rb|rs|ts)$/.test(file));
  const top = shell(root, "git rev-parse --show-toplevel").stdout.trim();
  let edits = 0;
  const edit = () => appendFileSync([root, top].map((start) => join(start, code)).find(existsSync), (/\.(py|rb)$/.test(code) ? "# edit N\n" : "/* edit N */\n").replace("N", (edits += 1)));
  const plainRun = () => (edit(), shell(root, plainCommand));

  // The first one builds all that the fix has changed.
  const plain = [0, 1].map(plainRun).slice(1);
  shell(root, "rm -f .immune/ledger.jsonl .immune/seals.jsonl");
  const again = [judge(), run("hook")];
  shell(root, COMMIT);
  plain.push(plainRun());
  return [plain, first, ...again, run("check")];
}

/** Each cell has the median wall time, and the CPU time in brackets. */
export function costs(name, root, plainCommand, ...options) {
  const [patch, base] = [join(folder, "fix.patch"), shell(root, "git rev-parse HEAD").stdout.trim()];
  const reset = `git add -A; git reset -q --hard ${base}`;
  shell(root, `git add -A; git diff --cached --binary > "${patch}"`);
  try {
    const rounds = Array.from({ length: ROUNDS }, () => (shell(root, reset), round(root, plainCommand, options, patch)));
    const columns = rounds[0].map((_, column) => rounds.flatMap((runs) => runs[column]));
    const [plain, ...others] = columns.map((runs) => [median(runs.map((done) => done.seconds)), median(runs.map((done) => done.cpuSeconds))]);
    const cell = ([wall, cpu]) => `${wall.toFixed(1)} (${cpu.toFixed(1)})`;
    return [name, cell(plain), ...others.map(([wall, cpu]) => cell([wall / plain[0], cpu / plain[1]]))];
  } finally {
    shell(root, `${reset}; (cd "$(git rev-parse --show-toplevel)"; git apply "${patch}")`);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) table(COLUMNS, [costs(basename(resolve(process.argv[2])), ...process.argv.slice(2))]);
