# shellcheck shell=bash
# shellcheck source=tests/process/recipes/node.sh
. "$PROJECT/tests/process/recipes/node.sh"

# In a workspace whose top has no test script, every step of each member's counts.
start && mkdir -p one/test && echo '{"workspaces": ["one"]}' > package.json && echo 'require("node:test")("a", () => {});' > one/test/a.test.js
echo '{"name": "one", "scripts": {"test": "node --check a.js && node --test"}}' > one/package.json && echo > one/a.js
exits 0 init && commit && echo '(' > one/a.js && exits 1 check && said "own test command fails"
git checkout -q . && echo '{"name": "one"}' > one/package.json && exits 1 check && said "own test command fails"
# A member's script may only name a file.
git checkout -q . && mkdir two && echo '{"name": "two", "scripts": {"test": "node test.js"}}' > two/package.json && echo > two/test.js
rm immune.toml && echo '{"workspaces": ["one", "two"]}' > package.json && exits 0 init && said "2 passed"

# An assertion may hold anything, and a runner may be none that is known.
start && mkdir src test && guard ../ && echo '{"scripts": {"test": "node --test"}}' > package.json
echo 'require("node:test")("held", () => require("node:assert").deepStrictEqual(Promise.resolve(), Object.create(null)));' > test/a.test.js
exits 0 init && said 'fails: "test/a.test.js::held"'
start && mkdir src test && guard ../ && echo '{"scripts": {"test": "node test/plain.js && node test/more.js"}}' > package.json
for name in plain more; do echo "$code if (!guard.admits('a%20b')) process.exit(1);" > "test/$name.js"; done
exits 0 init && said "for each-file" && commit && echo 'if (guard.admits("..%2fa")) process.exit(1);' >> test/more.js
guard ../ % && judged 1 more && said plain.js && guard ../ ..%2f && judged 0 more

# A runner that is named but cannot run gives way to the project's own command.
start && mkdir src test && guard ../ && echo '{"scripts": {"test": "node scripts/test.js", "browser": "tape test/browser.js"}}' > package.json
echo 'require("tape");' > test/browser.js && mkdir scripts && echo "$code" > scripts/test.js
exits 0 init && said "It takes their place" && said "1 passed, 0 failed" && [ ! -e .immune/canary.js.in ]

# The tests load what a script builds.
start && mkdir src test && echo /guard.js > .gitignore && form='test(TITLE, () => assert.ok(CONDITION));'
echo '{"scripts": {"prepare": "cp src/guard.js .", "pretest": "npm run prepare", "test": "node --test"}}' > package.json
echo 'const assert = require("node:assert"), { test } = require("node:test"), guard = require("../guard");' > test/guard.test.js
holds_for_the_runner node
grep -qF ../guard .immune/canary.js.in

# `npm test` may take the build as done.
echo '{"scripts": {"build": "cp src/guard.js .", "test": "node --test && node --check guard.js"}}' > package.json
rm -r immune.toml .immune && exits 0 init && commit && echo >> src/guard.js && exits 0 check && said "own command: 1 passed"

# The package's own name may lead to what is built.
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
said "on old code, only packages/app/test/guard.test.js" && said 'stopped: "packages/app/test/guard.test.js::escaped"'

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
sed -i '2,3d; s|return .*|return "/www";|' src/guard.js && exits 1 check && said "no longer refuses" && git checkout -q .
sed -i '2,3d; s/(name) => {/(name, options) => { options.root;/' src/guard.js && sed -i 's/("a")/("a", {})/' test/guard.test.js
exits 1 check --approved && said "reading 'root'" && git checkout -q .
rename src/guard.js test/guard.test.js && exits 1 check --approved && said "locate is not a function"
rename .immune/attacks/report.js && exits 0 sync && exits 0 check --approved && again
add_case escaped 'assert.throws(() => guard.locate("../a"))' && refuse 'if (name.includes(".."))' && judged 0 && commit
sed -i '/plain/s/locate/resolve/' test/guard.test.js && rename src/guard.js && exits 1 check --approved && said "passes without its fix too"
rename test/guard.test.js && exits 0 sync && exits 0 check --approved

# A test that is moved to where nothing runs it is lost.
start && mkdir test && echo '{"scripts": {"test": "node --test test/"}}' > package.json
for name in a b; do echo "require('node:test')('$name works', () => {});" > "test/$name.test.js"; done
exits 0 init && commit && mkdir lib && git mv test/a.test.js lib/a.js && exits 1 check && said "no longer runs"

# A word that names no file is a subcommand.
start && mkdir src && echo 'process.exit(+(process.argv[2] !== "test"))' > tool.js && echo '{"scripts": {"test": "node tool.js test"}}' > package.json
exits 0 init && said "1 passed, 0 failed"

# Where no variant does harm, a special case still loses, though it changes the least.
start && mkdir src test && guard ../ && echo '{"scripts": {"test": "node --test"}}' > package.json
echo "require('node:test')('plain', () => { $code });" > test/a.test.js && exits 0 init && commit
echo 'const name = "d41d8cd98f00b204", fits = require("./src/guard.js").admits(name); console.log(fits); process.exitCode = +(fits && btoa(name) === "ZDQxZDhjZDk4ZjAwYjIwNA==" && name.length > 1);' > "$top/report.js"
guard ../ d41d8cd98f00b204 && git diff > "$top/special.patch" && guard ../ d && git diff > "$top/wide.patch" && git checkout -q .
exits 0 attack ../report.js -m holds && exits 0 judge --candidate ../{special,wide}.patch && said "quotes more"

# A count of which the script itself cannot make an input accuses no fix.
start && mkdir src test && echo '{"scripts": {"test": "node --test"}}' > package.json && echo 'require("node:test")("a", () => {});' > test/a.test.js
echo 'exports.depth = (text) => (text[0] === "[" ? 1 + exports.depth(text.slice(1)) : 0);' > src/guard.js && exits 0 init && commit
echo 'try { require("./src/guard.js").depth("[".repeat(100000)); } catch (error) { process.exitCode = +(error instanceof RangeError); }' > "$top/deep.js"
exits 0 attack ../deep.js -m 'no input is too deep' && echo 'variants = 20' >> .immune/attacks/deep.js.attack.toml && commit
echo 'exports.depth = (text) => text.search(/[^[]|$/);' > src/guard.js && exits 0 judge

# A fix may turn the attack into the name of a missing file. A function that is gone is no such fix.
start && mkdir src test && echo '{"scripts": {"test": "node --test"}}' > package.json && echo 'require("node:test")("a", () => {});' > test/a.test.js
echo 'exports.clean = (name) => name;' > src/guard.js && exits 0 init && commit
cat > "$top/reads.js" <<'END'
const guard = require("./src/guard.js"), path = require("path"), folder = path.dirname(module.children[0].filename);
try { require("fs").readFileSync(path.join(folder, guard.clean("../package.json"))); process.exitCode = 1; } catch {}
END
exits 0 attack ../reads.js -m 'no path leaves the folder' && echo 'variants = 16' >> .immune/attacks/reads.js.attack.toml && commit
echo 'exports.other = (name) => name;' > src/guard.js && exits 1 judge && said "attack erred"
echo 'exports.clean = (name) => require("path").basename(name);' > src/guard.js && exits 0 judge

# A fix of one function loses to a rival, or gets a note, while a copy of that function keeps the flaw.
start && mkdir src test && echo '{"scripts": {"test": "node --test"}}' > package.json && echo 'require("node:test")("a", () => {});' > test/a.test.js
for name in locate locateAll; do
  printf '%s\n' "exports.$name = (name) => {" '  const path = require("path");' '  const file = path.join("/www", name);' '  return file;' '};'
done > src/guard.js
echo 'const { locate } = require("./src/guard.js"); process.exitCode = +!locate("../a").startsWith("/www");' > "$top/report.js"
exits 0 init && commit && exits 0 attack ../report.js -m holds && echo 'variants = 16' >> .immune/attacks/report.js.attack.toml && commit
sed -i '3s|name)|path.join("/", name))|' src/guard.js && git diff > "$top/one.patch"
exits 0 judge && said "locateAll() in the place of locate()" && git clean -fdq
sed -i '8s|name)|path.join("/", name))|' src/guard.js && git diff > "$top/both.patch" && git checkout -q .
exits 0 judge --candidate ../{one,both}.patch && said 'PROMOTED     "both.patch"'

# A test file may be loaded by another, and a compiler may be unable to read the reporter.
start && mkdir -p test/parts && echo node_modules > .gitignore && cp -al "$tools/node/node_modules" . && echo 'exports.a = 1;' > index.js
echo '{"scripts": {"test": "mocha --require ./test/compile.js test/all.js"}}' > package.json
echo 'const load = require.extensions[".js"]; require.extensions[".js"] = (own, file) => { if (!/node_modules|\/test\//.test(file)) throw new Error(file); load(own, file); };' > test/compile.js
echo 'describe("all", () => { require("./parts/one"); });' > test/all.js && echo 'it("is loaded", () => {});' > test/parts/one.js
commit && exits 0 init && said "for mocha." && said "1 passed, 0 failed" && ! grep -q "no test of this file" "$top/printed"

# A test that only suffers from the attack before it is no attack. A test that is edited is one.
start && mkdir src test && echo '{"scripts": {"test": "node --test"}}' > package.json && form='test(TITLE, () => assert.ok(CONDITION));'
echo 'exports.set = (key) => { ({})[key] && (({})[key].polluted = 1); return true; };' > src/guard.js
echo "const assert = require(\"node:assert\"), { test } = require(\"node:test\"); $code" > test/guard.test.js
add_case first true && add_case later '!({}).polluted' && add_case edited true && exits 0 init && commit
sed -i '2a test("pollutes", () => assert.ok(guard.set("__proto__") && !({}).polluted));' test/guard.test.js
sed -i '/edited/s/true/guard.set("__proto__") \&\& !({}).polluted/' test/guard.test.js && echo 'exports.set = () => true;' > src/guard.js
exits 0 judge -m holds && said "::pollutes" && said "::edited" && said "remembered attacks: 2"

# A script that only calls make names no folder of tests.
start && mkdir test && echo '{"scripts": {"test": "make test"}}' > package.json && echo > test/a.js
printf '.PHONY: test\ntest:\n\t./run-all\n' > Makefile && printf '#!/bin/sh\n' > run-all && chmod +x run-all
exits 0 init && ! grep -q "make {tests}" immune.toml

# Where a plain word does harm too, the script's own harmless input shows up a special case.
start && mkdir src test && echo '{"scripts": {"test": "node --test"}}' > package.json && echo 'require("node:test")("a", () => {});' > test/a.test.js
echo 'exports.host = (name) => name;' > src/guard.js && exits 0 init && commit
echo 'const { host } = require("./src/guard.js"); host("shop.test"); process.exitCode = +!/^shop.test$/.exec(host("other.test"));' > "$top/report.js"
exits 0 attack ../report.js -m holds && echo 'variants = 16' >> .immune/attacks/report.js.attack.toml && commit
echo 'exports.host = (name) => (name === "other.test" ? "shop.test" : name);' > src/guard.js && exits 1 judge && said "a variant gets through"
echo 'exports.host = () => "shop.test";' > src/guard.js && exits 0 judge

# A test that another file loads a second time is still found once it is sealed.
start && mkdir src test && guard ../ && echo '{"scripts": {"test": "node --test test/"}}' > package.json && form='test(TITLE, () => assert.ok(CONDITION));'
echo "const assert = require(\"node:assert\"), { test } = require(\"node:test\"); $code" > test/guard.test.js
echo 'require("./guard.test.js");' > test/index.js && add plain docs/a true && exits 0 init && commit
add escaped ..%2fa false && guard ../ ..%2f && judged 0 && commit
echo 'require("node:test")("more", () => {});' > test/more.test.js && exits 0 check
# A file may define its tests only when another calls it.
echo 'module.exports = (test, assert, guard) => { test("shared", () => {}); };' > test/shared.js
echo 'require("./shared")(require("node:test"), require("node:assert"), require("../src/guard.js"));' > test/uses.test.js && commit
sed -i 's/};$/test("homes", () => assert.ok(!guard.admits("~"))); };/' test/shared.js && guard ../ ..%2f '~' && judged 0 homes

# A fix that refuses too much does not win by testing that, if its rival tests that ordinary use still works.
start && mkdir src test && echo '{"scripts": {"test": "node --test"}}' > package.json && form='test(TITLE, () => assert.ok(CONDITION));'
guard '~' && echo "const assert = require(\"node:assert\"), { test } = require(\"node:test\"); $code" > test/guard.test.js && add plain a true
echo 'process.exitCode = +(((name) => { const fits = require("./src/guard.js").admits(name); console.log(fits); return fits && name.includes(".."); })("../a/b"));' > "$top/report.js"
exits 0 init && commit && exits 0 attack ../report.js -m holds && echo 'variants = 48' >> .immune/attacks/report.js.attack.toml && commit
guard .. / && add slash a/b false && git diff > "$top/blunt.patch" && git checkout -q .
guard .. && add folder a/b true && git diff > "$top/right.patch" && git checkout -q .
exits 0 judge --candidate ../{blunt,right}.patch && said 'PROMOTED     "right.patch"' && said "more harmless inputs"
