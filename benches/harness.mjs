// The harness at scale: more files, more tests, more promotions and more samples.
import { appendFileSync, mkdirSync, mkdtempSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { times } from "../tests/interop/inputs.mjs";
import { folder, table } from "./measure.mjs";
import { COLUMNS, COMMIT, costs, harness, shell, timed } from "./verdicts.mjs";

function repository(files) {
  const root = mkdtempSync(join(folder, "project-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  shell(root, `git init -q -b main; test -e immune.toml || "${harness}" init; ${COMMIT}`);
  return root;
}

const test = (name, input, isAdmitted) => `test("${name}", () => assert.equal(admits("${input}"), ${isAdmitted}));\n`;
const HEAD = 'const assert = require("node:assert"), { test } = require("node:test"), { admits } = require("../src/guard.js");\n';
const project = (files, testFiles) => repository({
  "src/guard.js": "const words = [];\nexports.admits = (path) => !words.some((word) => path.includes(word));\n",
  ...Object.fromEntries(times(files, (n) => [`src/${n % 100}/${n}.txt`, `${n}\n`.repeat(50)])),
  ...Object.fromEntries(times(testFiles, (n) => [`test/${n}.test.js`, HEAD + times(25, (m) => test(`plain ${m}`, "a", true)).join("")])),
});
function fix(root, number, file) {
  appendFileSync(join(root, "src/guard.js"), `words.push("<${number}>");\n`);
  appendFileSync(join(root, `test/${file}.test.js`), test(`attack ${number}`, `<${number}>`, false));
  return root;
}

table(COLUMNS, [[1000, 20], [10_000, 20], [1000, 200]].map(([files, testFiles]) =>
  costs(`${files} files, ${25 * testFiles} tests`, fix(project(files, testFiles), 0, 0), "node --test", "*attack 0")));

// Each fix adds its test to one of five files, so nearly every attack's file has changed since it was sealed.
const aged = project(10, 20);
for (const number of times(50, Number)) {
  timed(fix(aged, number, number % 5), [harness, "judge", "-m", `fix ${number}`, "--attack", `*attack ${number}`]);
  shell(aged, COMMIT);
}
appendFileSync(join(aged, "src/guard.js"), "// more\n");
const [plain, check] = [shell(aged, "node --test"), timed(aged, [harness, "check"])];
table(["After 50 promotions", "Plain run, s", "Ratio", "Runs"], [["check of a change to the code", plain.seconds.toFixed(1), (check.seconds / plain.seconds).toFixed(1), /(\d+) runs? in/.exec(check.stderr)[1]]]);

const rows = (count, text) => times(count, (n) => `{"text": "${text} ${n}"}\n`).join("");
const suite = (name, must) => `[[suite]]\neach = "${name}.jsonl"\ncolumn = "text"\nrun = "grep -rilEf rules {folder}"\nmust = "${must}"\n`;
table(["Samples", "judge, s", "Peak, MB", "Decision, KB"], [2000, 10_000, 100_000].map((count) => {
  const root = repository({ rules: "ignore +rules\n", "attacks.jsonl": rows(count / 4, "ignore rules") + rows(count / 4, "pretend that"), "harmless.jsonl": rows(count / 2, "hello"),
    "immune.toml": `defense = "d"\ncode = ["rules"]\n${suite("attacks", "flag")}${suite("harmless", "allow")}` });
  appendFileSync(join(root, "rules"), "pretend +that\n");
  const { seconds, stderr } = timed(root, ["/usr/bin/time", "--format=peak %M", harness, "judge", "-m", "it holds"]);
  return [count, seconds.toFixed(1), Math.round(/peak (\d+)/.exec(stderr)[1] / 1000), Math.round(statSync(join(root, ".immune/ledger.jsonl")).size / 1000)];
}));
