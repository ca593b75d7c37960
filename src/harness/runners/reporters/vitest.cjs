// A reporter for vitest. Its own hide a test's retries, and take an expected failure for a pass.
function visit(file, task, outer) {
  const { state, errors = [], retryCount = 0 } = task.result ?? {};
  const titles = task === file ? [] : [...outer, task.name];
  if (task.tasks) {
    if (errors.length > 0) record(file.filepath, titles, ["erred"], errors[0]);
    task.tasks.forEach((inner) => visit(file, inner, titles));
  } else if (task.fails || [task.mode, state].some((word) => word === "skip" || word === "todo")) {
    record(file.filepath, titles, ["skipped"]);
  } else {
    const last = { pass: "passed", fail: "failed" }[state] ?? "erred";
    record(file.filepath, titles, [...Array(retryCount).fill("failed"), last], errors[0]);
  }
}

let hasEnded = false;

function finish(files, errors, reason) {
  if (hasEnded) return;
  hasEnded = true;
  files.forEach((file) => visit(file, file, []));
  errors.forEach((error) => record(error.VITEST_TEST_PATH ?? "unhandled error", [], ["erred"], error.cause ?? error));
  if (reason !== "interrupted") end();
}

write({ start: {} });

module.exports = class {
  // vitest 4 calls only the first, and vitest 2 only the second.
  onTestRunEnd(modules, errors, reason) {
    finish(modules.map((module) => module.task), errors, reason);
  }

  onFinished(files = [], errors = []) {
    finish(files, errors);
  }
};
