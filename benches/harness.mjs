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
  shell(root, `git init -q -b main; ${COMMIT}`);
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

table(COLUMNS, [[1000, 20], [20_000, 20], [1000, 200]].map(([files, testFiles]) =>
  costs(`${files} files, ${25 * testFiles} tests`, fix(project(files, testFiles), 0, 0), "node --test")));

// Each fix adds its test to one of five files, so nearly every attack's file has changed since it was sealed.
const aged = project(10, 20);
shell(aged, `"${harness}" init --no-trial; ${COMMIT}`);
for (const number of times(50, Number)) {
  if (number < 5) writeFileSync(join(aged, `test/fixes-${number}.test.js`), HEAD);
  timed(fix(aged, number, `fixes-${number % 5}`), [harness, "judge", "-m", `fix ${number}`, "--attack", `*attack ${number}`]);
  shell(aged, COMMIT);
}
appendFileSync(join(aged, "src/guard.js"), "// more\n");
const [plain, check] = [shell(aged, "node --test"), timed(aged, [harness, "check"])];
table(["After 50 promotions", "Plain run, s", "Ratio", "Runs"], [["check of a change to the code", plain.seconds.toFixed(1), (check.seconds / plain.seconds).toFixed(1), /(\d+) runs? in/.exec(check.stderr)[1]]]);

const rows = (count, label, text) => times(count, (n) => `${label},${text} ${n}\n`).join("");
const SCANNERS = {
  "a file for each sample": 'run = "grep -rilEf rules {folder}"',
  "JSON lines": `stdin = "jsonl"\nrun = """grep -iEf rules | cut -d '"' -f 4"""`,
};
const corpusCosts = ([name, scanner], count) => {
  const root = repository({
    rules: "ignore +rules\n",
    "samples.csv": `label,text\n${rows(count / 4, "attack", "ignore rules")}${rows(count / 4, "attack", "pretend that")}${rows(count / 2, "harmless", "hello")}`,
    "immune.toml": `defense = "d"\ncode = ["rules"]\n[[suite]]\neach = "samples.csv"\ncolumn = "text"\nlabel = "label"\nflag = ["attack"]\nallow = ["harmless"]\n${scanner}\n`,
  });
  appendFileSync(join(root, "rules"), "pretend +that\n");
  const { seconds, megabytes } = timed(root, [harness, "judge", "-m", "it holds"]);
  return [name, count, seconds.toFixed(1), megabytes, Math.round(statSync(join(root, ".immune/ledger.jsonl")).size / 1000)];
};
table(["The scanner reads", "Samples", "judge, s", "Peak, MB", "Decision, KB"],
  Object.entries(SCANNERS).flatMap((scanner) => [10_000, 100_000].map((count) => corpusCosts(scanner, count))));
