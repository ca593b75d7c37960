// A reporter for mocha. Its own hide a test's retries.
const { setTimeout } = require("timers");
const TEARDOWN_MS = 5000;
// Old versions have no `titlePath`.
const titlesOf = (test) => (test.root || !test.parent ? [] : [...titlesOf(test.parent), test.title]);

module.exports = function (runner) {
  write({ start: {} });
  let retries = [];
  const finish = (test, outcome, error) => {
    const file = test.file || (test.parent && test.parent.file) || "root hook";
    record(file, titlesOf(test), [...retries.map(() => "failed"), outcome], error || retries[0]);
    retries = [];
  };
  runner.on("retry", (_, error) => retries.push(error));
  runner.on("pass", (test) => finish(test, "passed"));
  runner.on("pending", (test) => finish(test, "skipped"));
  runner.on("fail", (test, error) => finish(test, test.type === "test" ? "failed" : "erred", error));
  runner.once("end", () => {
    end();
    // A test that fails often leaves its server open, and mocha would wait for that for ever.
    if (runner.failures > 0) setTimeout(() => process.exit(1), TEARDOWN_MS).unref();
  });
};
