// What each of the harness's answers costs, as a ratio to one plain, warm run of a project's tests.
//
//   node benches/verdicts.mjs FOLDER PLAIN-COMMAND ATTACK
//
// FOLDER is a scratch clone with immune.toml committed, and a fix with its test in the working tree.
import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { folder, path, table } from "./measure.mjs";

export const harness = path("target/release/immune-harness");
export const COLUMNS = ["Project", "Plain run, s", "First judgement", "Judging again", "Hook", "Check of the fix", "Later check", "Own share"];

/** Runs a command, which must exit with one of `statuses`, and gives its seconds and its output. */
export function timed(cwd, [program, ...words], { statuses = [0], input } = {}) {
  const start = performance.now();
  const done = spawnSync(program, words, { cwd, input, encoding: "utf8", maxBuffer: 1e9, env: { ...process.env, XDG_CACHE_HOME: join(folder, "cache") } });
  if (!statuses.includes(done.status)) throw new Error(`${program} ${words.join(" ")}: ${done.stdout}${done.stderr}`);
  return { seconds: (performance.now() - start) / 1000, ...done };
}
export const shell = (cwd, script) => timed(cwd, ["sh", "-ec", script]);
export const COMMIT = "git add -A; git -c user.name=b -c user.email=b@example.invalid -c gc.auto=0 commit -qm change";

export function costs(name, root, plainCommand, attack) {
  const run = (...words) => timed(root, [harness, ...words, "--base", "HEAD"], { input: "{}" });
  const judge = () => run("judge", "-m", "it holds", "--attack", attack);
  const addComment = (file) => appendFileSync(join(root, file), file.endsWith(".py") ? "\n# more\n" : "\n/* more */\n");

  const plain = [0, 1, 2, 3].map(() => shell(root, plainCommand).seconds).slice(1).toSorted((a, b) => a - b)[1];
  const first = run("judge", "-m", "it holds", "--attack", attack, "--json");
  const logs = join(root, /the logs are in (.*)/.exec(first.stderr)[1]);
  const inCommands = readdirSync(logs).reduce((sum, log) => sum + Number(/, in (\d+) ms\n/.exec(readFileSync(join(logs, log), "utf8"))[1]) / 1000, 0);
  const code = JSON.parse(first.stdout).changedFiles.find((file) => /\.(c|go|js|py|rs|ts)$/.test(file));
  const test = shell(root, "git diff --name-only").stdout.split("\n").find((file) => file.includes("test")) ?? code;

  rmSync(join(root, ".immune/ledger.jsonl"));
  addComment(code);
  const later = [judge(), run("hook"), run("check")];
  shell(root, COMMIT);
  [code, test].forEach(addComment);
  const ratios = [first, ...later, run("check")].map(({ seconds }) => (seconds / plain).toFixed(1));
  return [name, plain.toFixed(1), ...ratios, `${Math.round(100 * (1 - inCommands / first.seconds))}%`];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) table(COLUMNS, [costs(basename(process.argv[2]), ...process.argv.slice(2))]);
