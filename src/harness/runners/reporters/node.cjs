// A reporter for node:test. It gives the same names on every version of Node.
const OWN_FAILURES = ["testCodeFailure", "testTimeoutFailure", "subtestsFailed", "uncaughtException", "unhandledRejection"];

module.exports = async function* (events) {
  const titles = [];
  const stderr = new Map();
  for await (const { type, data } of events) {
    if (type === "test:stderr") {
      stderr.set(relative(data.file), `${stderr.get(relative(data.file)) ?? ""}${data.message}\n`.slice(-20000));
    } else if (type === "test:start") {
      titles.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:pass" || type === "test:fail") {
      const { error, type: kind } = data.details;
      const file = data.file ?? data.name;
      const own = [...titles.slice(0, data.nesting), data.name];
      if (data.nesting === 0 && relative(data.name) === relative(file)) {
        // This stands for a file that defined no test, or that ended badly outside any.
        const said = stderr.get(relative(file))?.split("\n").find((line) => /^\w*Error\b|FATAL/.test(line));
        record(file, [], [error ? "erred" : "passed"], error && (said ?? `${error.message} ${error.signal ?? ""}`));
      } else if (kind === "suite") {
        if (error && error.failureType !== "subtestsFailed") record(file, own, ["erred"], error.cause ?? error);
      } else if ([data.skip, data.todo, data.expectFailure].some((flag) => flag !== undefined && flag !== false)) {
        record(file, own, ["skipped"]);
      } else if (error) {
        record(file, own, [OWN_FAILURES.includes(error.failureType) ? "failed" : "erred"], error.cause ?? error);
      } else {
        record(file, own, ["passed"]);
      }
    }
  }
  end();
};
