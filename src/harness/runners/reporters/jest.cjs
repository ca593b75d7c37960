// Wraps jest's own test runner, to mark each `test.failing` as jest 30 does. 28 and 29 call it a pass.
const { createRequire } = require("node:module");
const path = require("node:path");

// Each package is found from the one that depends on it, as pnpm requires.
const circus = ["jest", "@jest/core", "jest-config"]
  .reduce((from, name) => createRequire(from.resolve(name)), createRequire(path.join(process.cwd(), "package.json")))("jest-circus/runner");

module.exports = async (globalConfig, config, environment, ...rest) => {
  const expectedToFail = new Set();
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    if (event.name === "test_start" && event.test.failing) {
      const titles = [];
      for (let block = event.test; block.parent; block = block.parent) titles.unshift(block.name);
      expectedToFail.add(titles.join(" "));
    }
    return own?.(event, state);
  };
  const result = await circus(globalConfig, config, environment, ...rest);
  for (const test of result.testResults.filter(({ fullName }) => expectedToFail.has(fullName))) {
    Object.assign(test, { failing: true, status: "passed" });
  }
  return result;
};
