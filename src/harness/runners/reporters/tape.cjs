// Runs tape's test files. Its own report names no file, and one exception ends it.
const tape = require("module").createRequire(path.join(top, "package.json"))("tape");

const words = process.argv.slice(2);
const only = /^--only=/.test(words[0]) ? new RegExp(words.shift().slice("--only=".length)) : undefined;
const FILE_MARK = "immune-harness: next file";
const show = (value) => require("util").inspect(value, { depth: 3, breakLength: Infinity }).slice(0, 200);

let file;
const running = [];

function follow(test) {
  let [passes, error] = [0, undefined];
  running.push(test);
  test.on("result", (result) => {
    if (typeof result === "string" || result.skip || result.todo) return;
    const compared = "expected" in result ? `: expected ${show(result.expected)}, found ${show(result.actual)}` : "";
    if (result.ok) passes += 1;
    else if (!error) error = result.operator === "error" ? result.error || result.actual || result.name : `${result.name}${compared}`;
  });
  // This must come before tape's own listener, which starts the next test.
  test.prependOnceListener("end", () => {
    // A test that only holds others has no result of its own.
    const outcome = error ? "failed" : passes > 0 ? "passed" : test._skip || test._todo ? "skipped" : undefined;
    if (outcome) record(file, running.map(({ name }) => name), [outcome], error);
    running.pop();
  });
}

function fail(test, error) {
  test.error(error);
  if (!test.calledEnd) test.end();
}

const { run } = tape.Test.prototype;
tape.Test.prototype.run = function () {
  if (this.name !== FILE_MARK) {
    if (only && running.length === 0 && !only.test(this.name)) this._skip = true;
    follow(this);
  }
  try {
    run.call(this);
  } catch (error) {
    fail(this, error);
  }
};

// What a callback throws is its test's failure too, unless the tests handle it themselves.
process.on("uncaughtException", (error) => {
  if (process.listenerCount("uncaughtException") > 1) return;
  if (running.length === 0) throw error;
  fail(running.at(-1), error);
});

async function main() {
  write({ start: {} });
  if (tape.wait) tape.wait();
  const { only: runOnly } = tape;
  for (const name of words) {
    // With `.only` no mark runs.
    tape.only = (...details) => ((file = name), runOnly(...details));
    tape(FILE_MARK, (mark) => {
      file = name;
      mark.end();
    });
    await load(name).catch((error) => record(name, [], ["erred"], error));
  }
  // Old versions have no `onFinish`.
  if (tape.onFinish) tape.onFinish(end);
  else tape(FILE_MARK, (mark) => (end(), mark.end()));
  if (tape.run) tape.run();
}

main();
