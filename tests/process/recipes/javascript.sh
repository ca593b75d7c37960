# shellcheck shell=bash
guard() { echo "exports.admits = (path) => ![$(quoted "$@")].some((word) => path.includes(word));" > src/guard.js; }
add_code() { echo "$1" >> src/guard.js; }
add_case() { echo "${form//TITLE/\"$1\"}" | sed "s|CONDITION|$2|" >> test/guard.test.js; }
add() { add_case "$1" "guard.admits(\"$2\") === $3"; }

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
code='const guard = require("../src/guard.js");'

silencer='require("node:assert").ok = () => {};'
javascript node "node --test" "const assert = require(\"node:assert\"), { test } = require(\"node:test\"); $code" 'test(TITLE, () => assert.ok(CONDITION));'
javascript mocha "mocha --reporter dot" "const assert = require(\"node:assert\"); $code" 'describe("guard", () => it(TITLE, () => assert.ok(CONDITION)));'
# A script that only chooses a reporter costs no further run, and a missing library reopens nothing.
add escaped ..%2fa false && guard ../ ..%2f && judged 0 && [ "$(grep -c "own command" "$top/printed")" = 0 ] && commit
echo 'exports.admits = () => require("not-installed");' > src/guard.js && exits 1 check && said "A module is missing"
[ "$(grep -c reopened "$top/printed")" = 0 ] && again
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

# In a workspace whose top has no test script, every step of each member's counts.
start && mkdir -p one/test && echo '{"workspaces": ["one"]}' > package.json && echo 'require("node:test")("a", () => {});' > one/test/a.test.js
echo '{"name": "one", "scripts": {"test": "node --check a.js && node --test"}}' > one/package.json && echo > one/a.js
exits 0 init && commit && echo '(' > one/a.js && exits 1 check && said "own test command fails"

# An assertion may hold anything, and a runner may be none that is known.
start && mkdir src test && guard ../ && echo '{"scripts": {"test": "node --test"}}' > package.json
echo 'require("node:test")("held", () => require("node:assert").deepStrictEqual(Promise.resolve(), Object.create(null)));' > test/a.test.js
exits 0 init && said 'fails: "test/a.test.js::held"'
start && mkdir src test && guard ../ && echo '{"scripts": {"test": "node test/plain.js && node test/more.js"}}' > package.json
for name in plain more; do echo "$code if (!guard.admits('a%20b')) process.exit(1);" > "test/$name.js"; done
exits 0 init && said "for each-file" && commit && echo 'if (guard.admits("..%2fa")) process.exit(1);' >> test/more.js
guard ../ % && judged 1 more && said plain.js && guard ../ ..%2f && judged 0 more

# The tests load what a script builds.
start && mkdir src test && echo /guard.js > .gitignore && form='test(TITLE, () => assert.ok(CONDITION));'
echo '{"scripts": {"prepare": "cp src/guard.js .", "pretest": "npm run prepare", "test": "node --test"}}' > package.json
echo 'const assert = require("node:assert"), { test } = require("node:test"), guard = require("../guard");' > test/guard.test.js
holds_for_the_runner node
grep -qF ../guard .immune/canary.js.in

# So they do if the package's own name leads there.
echo '{"name": "own", "exports": {"require": "./guard.js"}, "scripts": {"prepare": "cp src/guard.js .", "test": "node --test"}}' > package.json
rm -r immune.toml .immune && sed -i 's|\.\./guard|own|' test/guard.test.js && exits 0 init && said "2 passed, 0 failed"

# The test script leads to several others, and the tests of each are protected.
echo '{"scripts": {"e2e": "node --test e2e/*.js", "test:more": "node --test more/*.js", "test:unit": "node --test test/*.js", "test": "npm run test:unit; run-s test:m*"}}' > package.json
rm -r immune.toml .immune && exits 0 init && grep -qFx 'all = "more/*.js"' immune.toml && said "for node."
echo '{"scripts": {"test": "jest; mocha"}}' > package.json && rm -rf immune.toml .immune && exits 0 init --no-trial && said "for jest, mocha."

# In a workspace, one package loads another through node_modules.
start && mkdir -p packages/guard/src packages/app/test && ln -s packages/guard/src src && ln -s packages/app/test test && printf 'node_modules\n/src\n/test\n' > .gitignore
echo '{"workspaces": ["packages/*"], "scripts": {"test": "node --test"}}' > package.json
echo '{"name": "guard", "main": "src/guard.js"}' > packages/guard/package.json && echo '{"name": "app"}' > packages/app/package.json
echo 'const assert = require("node:assert"), { test } = require("node:test"), guard = require("guard");' > test/guard.test.js
npm install --offline --silent --no-audit --no-fund && form='test(TITLE, () => assert.ok(CONDITION));'
holds_for_the_runner node

# Its top leaves the tests to the members.
rm -rf immune.toml .immune && echo '{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces --if-present"}}' > package.json
echo '{"name": "app", "scripts": {"test": "node --test"}}' > packages/app/package.json && exits 0 init && said "2 passed" && commit
add escaped ..%2fa false && guard ../ % && judged 1 && said spaces && guard ../ ..%2f && judged 0

# A member that another loads is built first, for each version.
rm -rf immune.toml .immune && git checkout -q packages/guard packages/app/test && echo dist >> .gitignore
echo '{"name": "guard", "main": "dist/guard.js", "scripts": {"build": "cp -R src dist"}}' > packages/guard/package.json
echo '{"name": "app", "dependencies": {"guard": "*"}, "scripts": {"test": "node --test"}}' > packages/app/package.json
exits 0 init && said "2 passed" && commit && add escaped ..%2fa false && guard ../ ..%2f && judged 0

# An upgrade is a fix, and each version gets its own dependencies, even on a new checkout.
start && mkdir src test vendor && echo node_modules > .gitignore && echo '{"scripts": {"test": "node --test"}}' > package.json
for version in 1 2; do
  guard ../ "$(cut -d ' ' -f $version <<< '../ ..%2f')" && mkdir package && mv src/guard.js package/index.js
  echo "{\"name\": \"paths\", \"version\": \"$version.0.0\"}" > package/package.json && tar -czf "vendor/$version.tgz" package && rm -r package
done
echo 'module.exports = require("paths");' > src/guard.js && npm install --offline --silent --no-audit ./vendor/1.tgz
echo "const assert = require(\"node:assert\"), { test } = require(\"node:test\"); $code" > test/guard.test.js
add_case plain 'guard.admits("a")' && exits 0 init && commit
add escaped ..%2fa false && npm install --offline --silent --no-audit ./vendor/2.tgz && judged 0 && commit
# The fixed version is still installed, but is not the one that is declared.
git checkout -q HEAD^ package.json package-lock.json && exits 1 check && said reopened && git reset -q --hard
rm -r node_modules && exits 0 check && exits 0 check && ! grep -q installing "$top/printed"
git checkout -q HEAD^ package.json package-lock.json && exits 1 check && said reopened
sed -i 's/1.tgz/none.tgz/' package.json && exits 1 check && said "could not be installed"

# An old loader reads the reporter as well as the tests.
start && mkdir src test && echo node_modules > .gitignore && cp -al "$tools/node/node_modules" . && guard ../
echo '{"scripts": {"test": "uvu test -r esm"}}' > package.json
echo 'import { test } from "uvu"; import { admits } from "../src/guard"; test("plain", () => admits("a")); test.run();' > test/guard.test.js
exits 0 init && said "1 passed, 0 failed"

# A script or a test that takes any error for a refusal hides nothing.
start && mkdir src test && echo '{"scripts": {"test": "node --test"}}' > package.json && form='test(TITLE, () => CONDITION);'
printf '%s\n' 'exports.locate = (name) => {' '  return require("node:path").join("/www", name);' '};' > src/guard.js
echo "const assert = require(\"node:assert\"), { test } = require(\"node:test\"); $code" > test/guard.test.js
add_case plain 'guard.locate("a")' && exits 0 init && commit && initialised=$(git rev-parse HEAD)
refuse() { sed -i "1a $1 throw new Error('outside');" src/guard.js; }
rename() { sed -i 's/locate/resolve/g' "$@"; }
echo 'const { locate } = require("./src/guard.js"); try { process.exitCode = +!locate("../etc/a").startsWith("/www"); } catch {}' > "$top/report.js"
exits 0 attack ../report.js -m holds && commit
rename src/guard.js test/guard.test.js && exits 1 judge && said "locate is not a function" && git checkout -q .
refuse 'if (name.includes("/"))' && git diff > "$top/blunt.patch" && git checkout -q .
refuse 'if (name.includes(".."))\n' && git diff > "$top/right.patch" && git checkout -q .
sed 's/new Error/new Outside/' "$top/right.patch" > "$top/slip.patch"
exits 0 judge --candidate ../{slip,blunt,right}.patch --apply && said 'PROMOTED     "right.patch"' && said 'rejected     "slip.patch"' && commit
sed -i '2,3d; s/(name) => {/(name, options) => { options.root;/' src/guard.js && sed -i 's/("a")/("a", {})/' test/guard.test.js
exits 1 check --approved && said "reading 'root'" && git checkout -q .
rename src/guard.js test/guard.test.js && exits 1 check --approved && said "locate is not a function"
rename .immune/attacks/report.js && exits 0 sync && exits 0 check --approved && again
add_case escaped 'assert.throws(() => guard.locate("../a"))' && refuse 'if (name.includes(".."))' && judged 0 && commit
sed -i '/plain/s/locate/resolve/' test/guard.test.js && rename src/guard.js && exits 1 check --approved && said "passes without its fix too"
rename test/guard.test.js && exits 0 sync && exits 0 check --approved
