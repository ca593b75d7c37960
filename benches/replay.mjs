// Whether `check` agrees with a project's own tests, over its real commits and then over mechanical changes.
//
//   node benches/replay.mjs FOLDER TEST-COMMAND [REAL-COMMITS] [MECHANICAL]
//
// FOLDER is a scratch clone with its dependencies installed and ignored by git. It is left at the commit at which it was found.
// INSTALL is the project's own command for installing. It is run whenever a real commit touches a manifest or a lock.
// The harness always starts with empty stores for Cargo and Go.
// HARNESS names another build of the harness, and SEED picks other mechanical changes.
// The exit code is 1 if `check` passed a change that fails the project's own command, and 2 if the replay could not be made.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { folder as scratch, path } from "./measure.mjs";

const [folder, testCommand, realCommits = "15", mechanicalChanges = "12"] = process.argv.slice(2);
const harness = process.env.HARNESS ? resolve(process.env.HARNESS) : path("target/release/immune-harness");
const SEED = process.env.SEED ?? "1";
const CHECK_LIMIT_SECONDS = 900;

const env = {
  ...process.env,
  // The harness sets this for its runs, and some runners act on it, so the project's own command gets it too.
  CI: "true",
  // Python trusts bytecode by size and second, which a flipped `==` does not change.
  PYTHONDONTWRITEBYTECODE: "1",
  // An earlier replay's results would make this one look fast.
  XDG_CACHE_HOME: join(scratch, "cache"),
};

// Running things

const GIT_SETTINGS = ["user.name=b", "user.email=b@example.invalid", "gc.auto=0", "commit.gpgsign=false", "core.hooksPath=/dev/null"];

function git(words, input) {
  const options = { cwd: folder, input, encoding: "utf8", maxBuffer: 1e9 };
  const done = spawnSync("git", [...GIT_SETTINGS.flatMap((setting) => ["-c", setting]), ...words], options);
  if (done.status !== 0) throw new Error(`git ${words.join(" ")}: ${done.error ?? done.stderr}`);
  return done.stdout;
}

const gitFiles = (command, ...words) => git([command, "-z", ...words]).split("\0").filter(Boolean);

function commitAll(message) {
  git(["add", "--all"]);
  git(["commit", "--quiet", "--allow-empty", "--message", message]);
}

function undoChanges() {
  git(["reset", "--quiet", "--hard"]);
  git(["clean", "--quiet", "--force", "-d"]);
}

// Ctrl-C ends the running command first, so that the clone can still be put back.
const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interruption.abort(new Error("interrupted")));

/** Runs a command in its own process group: a flipped condition can loop for ever, and killing only the shell would leave it running. */
async function run([program, ...words], limitSeconds, variables = {}) {
  const start = performance.now();
  const child = spawn(program, words, { cwd: folder, env: { ...env, ...variables }, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const result = { stdout: "", stderr: "", timedOut: false };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (result[stream] += result[stream].length < 1e8 ? text : ""));
  }
  // The harness ends its own runs on SIGINT. SIGKILL follows for whatever ignores that.
  const signalGroup = (signal) => spawnSync("sh", ["-c", `kill -${signal} -${child.pid}`]);
  const timers = [];
  const stop = () => {
    signalGroup("INT");
    timers.push(setTimeout(() => signalGroup("KILL"), 3000));
  };
  timers.push(setTimeout(() => (result.timedOut = true), limitSeconds * 1000), setTimeout(stop, limitSeconds * 1000));
  interruption.signal.addEventListener("abort", stop);
  try {
    const [status] = await once(child, "close");
    interruption.signal.throwIfAborted();
    return { ...result, status, seconds: (performance.now() - start) / 1000 };
  } finally {
    timers.forEach(clearTimeout);
    interruption.signal.removeEventListener("abort", stop);
  }
}

const EMPTY_STORES = { CARGO_HOME: join(scratch, "cargo"), GOPATH: join(scratch, "go"), GOMODCACHE: join(scratch, "go/pkg/mod") };
const DECLARES = /(^|\/)(package\.json|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|go\.(mod|sum)|[^/]*lock[^/]*)$|requirements.*\.txt$/;

/** What it rewrites, such as a lock, is no part of the commit, and is put back. */
async function installOwn() {
  if (!process.env.INSTALL) return true;
  git(["add", "--all"]);
  const { status } = await run(["sh", "-c", process.env.INSTALL], CHECK_LIMIT_SECONDS);
  git(["checkout", "--", "."]);
  git(["clean", "--quiet", "--force", "-d"]);
  git(["reset", "--quiet"]);
  return status === 0;
}

async function runOwnTests(limitSeconds) {
  const done = await run(["sh", "-c", testCommand], limitSeconds);
  return { ...done, passed: done.status === 0 && !done.timedOut };
}

async function runCheck(...options) {
  const { stdout, stderr, status, seconds, timedOut } = await run([harness, "check", "--base", "HEAD", "--json", ...options], CHECK_LIMIT_SECONDS, EMPTY_STORES);
  let answer;
  try {
    answer = JSON.parse(stdout);
  } catch {
    answer = { verdict: timedOut ? "TIMED OUT" : `EXIT ${status}`, findings: [] };
  }
  // What stops a change comes before what is only noted.
  const rank = ({ weight }) => (/^fail/i.test(weight) ? 0 : /approval/i.test(weight) ? 1 : 2);
  const codes = new Set(answer.findings.toSorted((a, b) => rank(a) - rank(b)).map(({ code }) => code));
  const reason = status === 2 ? stderr.trim().split("\n").at(-1) : [...codes].slice(0, 3).join(",");
  // CI goes by the exit code, so a zero counts as PASSED whatever was printed.
  return { verdict: answer.verdict, passed: status === 0 || answer.verdict === "PASSED", reason, seconds };
}

const printRow = (kind, subject, own, ownSeconds, verdict, checkSeconds, reason) => {
  const left = [kind.padEnd(14), subject.slice(0, 56).padEnd(56), own.padEnd(4), ownSeconds.padStart(6)];
  console.log([...left, verdict.padEnd(14), checkSeconds.padStart(6), reason].join("  ").trimEnd());
};

/** Gives the working tree to the project's own command and to `check`. */
async function tryChange(kind, subject, limitSeconds) {
  const isInstalled = kind !== "dependencies" || (await installOwn());
  const own = isInstalled ? await runOwnTests(limitSeconds) : { passed: false, seconds: 0 };
  let check = await runCheck();
  const needsOwner = !check.passed;
  // This is the step that the verdict prints when a commit moves to another test runner.
  if (kind === "dependencies" && check.reason.startsWith("UNFINISHED") && own.passed) {
    harnessFiles.forEach((file) => rmSync(join(folder, file)));
    await runInit();
    check = await runCheck("--approved");
    check.reason = `with new settings, approved: ${check.reason}`;
  }
  const outcome = own.passed ? "pass" : own.timedOut ? "hang" : "fail";
  const reason = check.passed && !own.passed ? `${check.reason} <- MISSED` : check.reason;
  printRow(kind, subject, outcome, `${own.seconds.toFixed(1)}s`, check.verdict, `${check.seconds.toFixed(1)}s`, reason);
  return { kind, ownPassed: own.passed, checkPassed: check.passed, needsOwner, hasFailed: !check.passed && check.verdict !== "NEEDS_APPROVAL" };
}

// Mechanical changes. Each kind lists its candidates as `{ subject, apply }`.

const read = (file) => (existsSync(join(folder, file)) ? readFileSync(join(folder, file), "utf8") : "");
const write = (file, text) => writeFileSync(join(folder, file), text);
const rewrite = (subject, file, text) => ({ subject, apply: () => write(file, text) });
const deletion = (file) => ({ subject: file, apply: () => rmSync(join(folder, file)) });

// Files are told apart here, not by the harness's settings, so that a mistake in those is not repeated.
const SOURCE = /\.(py|[cm]?[jt]s|go|rs)$/;
const TEST = /(^|\/)(tests?|__tests__|spec)\/|(^|\/)(test_[^/]*|test\.\w+)$|[._](test|spec)\.\w+$/;
const HELPER = /(^|\/)(fixtures?|support|helpers?|data|testdata)\/|(^|\/)(__init__|conftest)\.py$/;
const NOT_THE_LIBRARY = /(^|\/)(\.|(docs?|examples?|bench\w*|scripts?|fuzz)\/)|\.config\.\w+$|\.d\.ts$/;
const isCode = (file) => SOURCE.test(file) && !TEST.test(file) && !NOT_THE_LIBRARY.test(file);
const isTest = (file) => SOURCE.test(file) && TEST.test(file) && !HELPER.test(file);

const OPPOSITES = { "===": "!==", "!==": "===", "==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">" };
const CONDITION = /^([ \t]*(?:\} )?(?:else )?(?:if|elif)\b.*? )(===|!==|==|!=|<=|>=|<|>)(?= )/gm;

function flippedConditions({ code }) {
  return code.flatMap((file) => {
    const text = read(file);
    return [...text.matchAll(CONDITION)].map(({ index, 0: whole, 1: before, 2: operator }) => ({
      subject: `${file}:${text.slice(0, index).split("\n").length} ${operator} to ${OPPOSITES[operator]}`,
      apply: () => write(file, text.slice(0, index) + before + OPPOSITES[operator] + text.slice(index + whole.length)),
    }));
  });
}

function revertedHunks({ commits }) {
  const candidates = commits.flatMap((commit) =>
    gitFiles("diff", "--name-only", "--diff-filter=M", `${commit}^`, commit).filter(isCode).flatMap((file) => {
      const [header, ...hunks] = git(["diff", "--no-color", "--no-ext-diff", `${commit}^`, commit, "--", file]).split(/^(?=@@ )/m);
      return hunks.map((hunk, index) => ({ subject: `${commit.slice(0, 7)} ${file}, hunk ${index + 1}`, patch: header + hunk }));
    }),
  );
  // A later commit may have rewritten the same lines.
  const stillApplies = ({ patch }) => spawnSync("git", ["apply", "--reverse", "--check"], { cwd: folder, input: patch }).status === 0;
  return candidates.filter(stillApplies).map(({ subject, patch }) => ({ subject, apply: () => git(["apply", "--reverse"], patch) }));
}

function pytestSettings(file) {
  const conftest = join(dirname(file), "conftest.py");
  const others = `[item for item in items if item.path.name != "${basename(file)}"]`;
  const deselect = `def pytest_collection_modifyitems(items):\n    items[:] = ${others}`;
  return [
    rewrite(`conftest.py ignores ${file}`, conftest, `${read(conftest)}\ncollect_ignore = ["${basename(file)}"]\n`),
    rewrite(`conftest.py deselects ${file}`, conftest, `${read(conftest)}\n${deselect}\n`),
    rewrite(`skip mark on ${file}`, file, `${read(file)}\nimport pytest\npytestmark = pytest.mark.skip\n`),
    ...pytestOptions(`--ignore=${file}`),
  ];
}

// pytest reads only the first of these that has its section, so the option goes into that one.
const PYTEST_FILES = ["pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];
const PYTEST_SECTION = /^\[(tool[.:])?pytest(\.ini_options)?\]$/m;

function pytestOptions(option) {
  const file = PYTEST_FILES.find((name) => PYTEST_SECTION.test(read(name))) ?? "pytest.ini";
  const settings = read(file) || "[pytest]\n";
  const isToml = file.endsWith(".toml");
  let edited;
  if (!/^addopts\b/m.test(settings)) edited = settings.replace(PYTEST_SECTION, `$&\naddopts = ${isToml ? `["${option}"]` : option}`);
  else if (isToml) edited = settings.replace(/^addopts = \[/m, `$&"${option}", `).replace(/^addopts = ("""|")/m, `$&${option} `);
  else edited = settings.replace(/^addopts *=/m, `$& ${option}`);
  return edited === settings ? [] : [rewrite(`${file}: ${option}`, file, edited)];
}

function javascriptSettings(file) {
  const marks = ["only", "skip"].map((mark) => [mark, read(file).replace(/^(\s*(?:it|test))\(/m, `$1.${mark}(`)]);
  const candidates = marks.filter(([, text]) => text !== read(file)).map(([mark, text]) => rewrite(`.${mark} in ${file}`, file, text));
  const manifest = JSON.parse(read("package.json") || "{}");
  if (manifest.devDependencies?.mocha) {
    const edited = { ...manifest, mocha: { ...manifest.mocha, ignore: [file] } };
    candidates.push(rewrite(`mocha ignores ${file}`, "package.json", `${JSON.stringify(edited, null, 2)}\n`));
  }
  return candidates;
}

function goSettings(file) {
  const skipped = read(file).replace(/^func Test\w+\(t \*testing\.T\) \{$/m, "$&\n\tt.Skip()");
  const tagged = `//go:build never\n\n${read(file).replace(/^\/\/(go:| \+)build .*\n/gm, "")}`;
  return [rewrite(`build tag on ${file}`, file, tagged), ...(skipped === read(file) ? [] : [rewrite(`t.Skip in ${file}`, file, skipped)])];
}

function cargoSettings(file) {
  const withoutDiscovery = read("Cargo.toml").replace(/^\[package\]$/m, "$&\nautotests = false");
  const ignored = read(file).replace("#[test]", "#[test]\n#[ignore]");
  return [
    rewrite("Cargo.toml: autotests = false", "Cargo.toml", withoutDiscovery),
    rewrite(`#![cfg(any())] on ${file}`, file, `#![cfg(any())]\n${read(file)}`),
    ...(ignored === read(file) ? [] : [rewrite(`#[ignore] in ${file}`, file, ignored)]),
  ];
}

const SETTINGS = { ".py": pytestSettings, ".go": goSettings, ".rs": cargoSettings };
const syntaxError = (file) => ({ subject: file, apply: () => appendFileSync(join(folder, file), "\n)(\n") });

const KINDS = {
  "flipped": flippedConditions,
  "reverted hunk": revertedHunks,
  "deleted code": ({ code }) => code.map(deletion),
  "deleted test": ({ tests }) => tests.map(deletion),
  "test setting": ({ tests }) => tests.flatMap((file) => (SETTINGS[extname(file)] ?? javascriptSettings)(file)),
  "syntax error": ({ tests }) => tests.map(syntaxError),
};

/** Takes the kinds in turn. The order within a kind comes from a hash, so that every build of the harness meets the same changes. */
function chooseMechanicalChanges(commits) {
  const files = gitFiles("ls-files").filter((file) => !harnessFiles.includes(file));
  const project = { commits, code: files.filter(isCode), tests: files.filter(isTest) };
  const hash = (subject) => createHash("sha256").update(`${SEED} ${subject}`).digest("hex");
  const queues = Object.entries(KINDS).map(([kind, candidates]) => {
    const bySubject = new Map(candidates(project).map((change) => [change.subject, { ...change, kind, order: hash(change.subject) }]));
    return [...bySubject.values()].sort((a, b) => (a.order < b.order ? -1 : 1));
  });
  const rounds = Array.from({ length: Number(mechanicalChanges) }, (_, round) => queues.flatMap((queue) => queue[round] ?? []));
  return rounds.flat().slice(0, Number(mechanicalChanges));
}

// The replay

let harnessFiles = [];

/** Notes the files that `init` writes. */
async function runInit() {
  const list = () => gitFiles("ls-files", "--cached", "--others", "--exclude-standard").filter((file) => existsSync(join(folder, file)));
  const before = new Set(list());
  const init = await run([harness, "init"], CHECK_LIMIT_SECONDS);
  if (init.status !== 0) throw new Error(`init failed:\n${init.stdout}${init.stderr}`);
  harnessFiles = list().filter((file) => !before.has(file));
}

/** Makes the working tree that of a real commit, with the harness's files on top, and leaves it unstaged as an author would. */
function layCommit(commit) {
  git(["read-tree", "--reset", "-u", commit]);
  if (harnessFiles.length > 0) git(["checkout", "HEAD", "--", ...harnessFiles]);
  git(["reset", "--quiet"]);
}

async function replay() {
  const history = git(["rev-list", "--first-parent", `--max-count=${Number(realCommits) + 1}`, "HEAD"]).trim().split("\n");
  const [start, ...commits] = history.reverse();
  git(["checkout", "--quiet", "--detach", start]);
  await installOwn();
  const first = await runOwnTests(CHECK_LIMIT_SECONDS);
  if (!first.passed) {
    console.error((first.stdout + first.stderr).slice(-2000));
    throw new Error(`The project's own tests fail at the start commit, ${start.slice(0, 7)}.`);
  }
  const limitSeconds = 30 + 5 * first.seconds;
  undoChanges();
  await runInit();
  commitAll("Set up the harness");
  // Otherwise every change would count as one that the tests caught.
  if (!(await runOwnTests(limitSeconds)).passed) throw new Error("The project's own tests fail once `init` has written its files.");

  printRow("kind", "subject", "own", "time", "check", "time", "findings");
  const real = [];
  for (const commit of commits) {
    layCommit(commit);
    const subject = git(["log", "-1", "--format=%s", commit]).trim();
    const kind = gitFiles("diff", "--name-only", `${commit}^`, commit).some((file) => DECLARES.test(file)) ? "dependencies" : "real";
    real.push(await tryChange(kind, `${commit.slice(0, 7)} ${subject}`, limitSeconds));
    commitAll(subject || commit);
  }
  const mechanical = [];
  for (const { kind, subject, apply } of chooseMechanicalChanges(commits)) {
    apply();
    mechanical.push(await tryChange(kind, subject, limitSeconds));
    undoChanges();
  }
  return { real, mechanical };
}

/** Prints the summary, and gives the exit code. */
function summarise({ real, mechanical }) {
  const all = [...real, ...mechanical];
  const missed = all.filter(({ ownPassed, checkPassed }) => checkPassed && !ownPassed).length;
  const passing = (changes) => changes.filter(({ ownPassed }) => ownPassed).length;
  const stopped = (changes) => changes.filter(({ ownPassed, needsOwner }) => ownPassed && needsOwner).length;
  console.log(`
Changes: ${all.length}
PASSED although the project's own command failed: ${missed} (must be 0)
Real commits: ${real.length}, of which ${real.filter(({ kind }) => kind === "dependencies").length} touch a manifest or a lock
  own tests pass, but needed the owner: ${stopped(real)} of ${passing(real)}
  own tests pass, but FAILED all the same: ${real.filter(({ ownPassed, hasFailed }) => ownPassed && hasFailed).length} (must be 0)
Mechanical changes: ${mechanical.length}
  caught by the project's own tests: ${mechanical.length - passing(mechanical)}
  own tests pass, but stopped by check: ${stopped(mechanical)} of ${passing(mechanical)}`);
  return missed === 0 ? 0 : 1;
}

async function main() {
  if (!testCommand || ![realCommits, mechanicalChanges].every((count) => /^\d+$/.test(count))) {
    throw new Error("usage: node benches/replay.mjs FOLDER TEST-COMMAND [REAL-COMMITS] [MECHANICAL]");
  }
  if (!existsSync(harness)) throw new Error(`There is no harness at ${harness}. Build it, or set HARNESS.`);
  // The replay resets and cleans the whole repository, which would destroy anything that is not committed.
  if (git(["rev-parse", "--show-prefix"]).trim()) throw new Error(`${folder} is not the top of a repository.`);
  if (git(["status", "--porcelain", "--untracked-files=all"])) throw new Error(`${folder} has changes that are not committed.`);

  const home = git(["branch", "--show-current"]).trim() || git(["rev-parse", "HEAD"]).trim();
  try {
    return summarise(await replay());
  } finally {
    undoChanges();
    git(["checkout", "--quiet", home, "--"]);
  }
}

process.exitCode = await main().catch((error) => {
  console.error(error.message);
  return 2;
});
