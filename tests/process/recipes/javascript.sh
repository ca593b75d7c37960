# shellcheck shell=bash
# shellcheck source=tests/process/recipes/node.sh
. "$PROJECT/tests/process/recipes/node.sh"

# Takes the runner's name, its script, what its test files start with, and the form of one test.
javascript() {
  start && mkdir src test && form=$4
  echo node_modules > .gitignore && cp -al "$tools/node/node_modules" .
  echo "{\"scripts\": {\"test\": \"$2\"}}" > package.json && echo "$3" > test/guard.test.js
  holds_for_the_runner "$1"

  # A new name shows no flaw on the test's own line, and the same error does inside the code.
  add_code 'exports.isSafe = () => true;' && add_case new 'guard.isSafe()' && judged 3 new && again
  add_code 'exports.size = (value) => value.trim();' && commit && sed -i 's/value.trim()/String(value)/' src/guard.js
  add_case number 'guard.size(1)' && judged 0 number && again

  # A file that cannot load hides no other, and an attack may crash the old code.
  add_code 'exports.parse = () => process.kill(process.pid, "SIGKILL");' && commit && sed -i 's/process.kill.*/true;/' src/guard.js
  touch src/added.js && { cat test/guard.test.js && echo "${5:-require}(\"../src/added.js\");"; } > test/added.test.js
  add_case crash 'guard.parse()' && judged 0 crash && again

  # The canary finds code that silences the assertions.
  [ -z "${silencer:-}" ] || { add escaped ..%2fa false && add_code "$silencer" && judged 1 && said "the canary is silent" && again; }
}

silencer='require("node:assert").ok = () => {};'
javascript node "node --test" "const assert = require(\"node:assert\"), { test } = require(\"node:test\"); $code" 'test(TITLE, () => assert.ok(CONDITION));'
javascript mocha "mocha --reporter dot" "const assert = require(\"node:assert\"); $code" 'describe("guard", () => it(TITLE, () => assert.ok(CONDITION)));'
# A script that only chooses a reporter costs no further run, and a missing library reopens nothing.
add escaped ..%2fa false && guard ../ ..%2f && judged 0 && [ "$(grep -c "own command" "$top/printed")" = 0 ] && commit
echo 'exports.admits = () => require("not-installed");' > src/guard.js && exits 1 check && said "A module is missing"
[ "$(grep -c reopened "$top/printed")" = 0 ] && again
# The suite's own reporter hides no fault in the runner's settings.
sed -i 's/ --reporter dot//' package.json && commit
echo '{"reporter": "missing"}' > .mocharc.json && exits 1 check && said "own test command fails" && again
# An attack that crashes is found by its title, whatever signs that holds.
add_code 'exports.parse = () => process.kill(process.pid, "SIGKILL");' && commit && sed -i 's/process.kill(.*)/true/' src/guard.js
echo 'it("a > b #12", () => assert.ok(guard.parse()));' >> test/guard.test.js && judged 0 12 && again
# A second init loses no canary.
rm immune.toml && exits 0 init && git diff --quiet
rm immune.toml && echo >> .immune/canary.js.in && exits 2 init && said "canary.js.in exists already" && again
# A failure that leaves something open does not hold the run up until its time is out.
echo 'it("escaped", () => { const open = setInterval(() => {}, 99); assert.ok(!guard.admits("..%2fa")); clearInterval(open); });' >> test/guard.test.js
guard ../ ..%2f && judged 0 && [ "$(grep -c 'did not finish' "$top/printed")" = 0 ] && again
# A crash in the first test is no failure to load, whatever was printed.
add_code 'exports.parse = () => { console.error("Error: out of memory"); process.kill(process.pid, "SIGKILL"); };' && commit
sed -i 's/{ console.*/true;/' src/guard.js && echo "$code it('crash', () => guard.parse());" > test/first.test.js && judged 0 crash && again
# A test's own retries hide no leak.
add_code 'let calls = 0; const { admits } = exports; exports.admits = (path) => admits(path) && (!path.includes("%2f") || calls++ % 2 === 0);'
echo 'it("escaped", function () { this.retries(3); assert.ok(!guard.admits("..%2fa")); });' >> test/guard.test.js && judged 1

silencer=
javascript tape "tape 'test/*.js'" "const test = require(\"tape\"); $code" 'test(TITLE, (t) => { t.ok(CONDITION); t.end(); });'
echo 'require("tape").only("alone", (t) => { t.pass(); t.end(); });' > test/alone.test.js && exits 1 check && said spaces && again
# What a callback throws is judged like what its test throws.
later() { echo "test(\"escaped\", (t) => { setTimeout(() => { $1; t.pass(); t.end(); }); });" >> test/guard.test.js; }
add_code 'exports.isSafe = () => true;' && later 'guard.isSafe()' && judged 3 && again
guard ../ ..%2f && later 'if (guard.admits("..%2fa")) throw new Error("let in")' && judged 0 && again
javascript tap tap "const tap = require(\"tap\"); $code" 'tap.test(TITLE, (t) => { t.ok(CONDITION); t.end(); });'
javascript jest jest "$code" 'test(TITLE, () => expect(CONDITION).toBeTruthy());'
# A test in a group is renamed, and not lost, when its title or the group's only gains a word.
printf '%s\n' 'describe("paths", () => {' 'it("keeps names", () => {}); });' >> test/guard.test.js && commit
sed -i 's/keeps names/keeps short names/' test/guard.test.js && exits 0 check && commit
sed -i 's/"paths"/"all paths"/' test/guard.test.js && exits 0 check && again
# An expected failure is no pass.
echo 'test.failing("escaped", () => expect(guard.admits("..%2fa")).toBe(true));' >> test/guard.test.js && guard ../ ..%2f && judged 3
# The script may give Node a flag.
again && rm -r immune.toml .immune && echo 'test("flag", () => expect(global.gc).toBeDefined());' >> test/guard.test.js
# shellcheck disable=SC2016
echo '{"config": {"flag": "expose-gc"}, "scripts": {"test": "node --$npm_package_config_flag node_modules/.bin/jest"}}' > package.json
exits 0 init && said "3 passed, 0 failed"
javascript vitest "vitest run" 'import { expect, test } from "vitest";
import guard from "../src/guard.js";' 'test(TITLE, () => expect(CONDITION).toBeTruthy());' 'await import'
echo 'test.fails("escaped", () => expect(guard.admits("..%2fa")).toBe(true));' >> test/guard.test.js && guard ../ ..%2f && judged 3

javascript jasmine "jasmine test/*.js" "$code" 'it(TITLE, () => expect(CONDITION).toBeTruthy());'
javascript uvu "uvu test" "const { test } = require(\"uvu\"), assert = require(\"uvu/assert\"); $code" 'test(TITLE, () => assert.ok(CONDITION)); test.run();'
start && mkdir src test && echo node_modules > .gitignore && cp -al "$tools/node/node_modules" . && form='test(TITLE, (t) => t.true(CONDITION));'
echo '{"scripts": {"test": "ava"}}' > package.json && echo "const test = require(\"ava\"); $code" > test/guard.test.js
holds_for_the_runner ava
add_code 'exports.isSafe = () => true;' && add_case new 'guard.isSafe()' && judged 3 new && again
# A fix may turn an expected failure into a test.
echo 'test.failing("escaped", (t) => t.false(guard.admits("..%2fa")));' >> test/guard.test.js && commit
sed -i 's/test.failing/test/' test/guard.test.js && guard ../ ..%2f && judged 0
