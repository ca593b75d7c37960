// The harness's own cost on a large repository.
import { mkdirSync, writeFileSync } from "node:fs";
import { times } from "../tests/interop/inputs.mjs";
import { compare, folder, inputFile, path, printed, table } from "./measure.mjs";

const repository = `${folder}/repository`, shell = (script) => ["sh", "-ec", `cd "$0"; ${script}`, repository];
mkdirSync(`${repository}/src`, { recursive: true });
for (const i of times(200, String)) {
  mkdirSync(`${repository}/src/${i}`);
  for (const name of times(100, String)) writeFileSync(`${repository}/src/${i}/${name}`, `${i} ${name}\n`.repeat(50));
}
writeFileSync(`${repository}/immune.toml`, `defense = "d"\ncode = ["src"]\n[[suite]]\nrun = "true"\n[[suite]]\neach = "bad/*"\nrun = "test -e src/{file}"\n`);
printed(shell("git init -q -b main; git add -A; git -c user.name=b -c user.email=b@example.invalid -c gc.auto=0 commit -qm old; mkdir bad src/bad; touch bad/a src/bad/a"));
const nothing = inputFile("");
table(["20,000 files", "git worktree add, ms", "judge, ms", "Ratio"], [["four runs of suites that do nothing", ...compare(
  [shell('git worktree add -q --detach "$(mktemp -d "$0.XXXXXX")"'), nothing],
  [shell(`rm -rf .immune; "${path("target/release/immune-harness")}" judge -m holds`), nothing],
)]]);
