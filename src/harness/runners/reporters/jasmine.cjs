// A reporter for jasmine. Only its latest versions say which file a spec is in.
const specs = new Map();
for (const name of ["it", "fit", "xit"]) {
  const define = globalThis[name];
  globalThis[name] = (...details) => {
    const spec = define(...details);
    // The outermost frame in the project is the spec's own file, even if a helper defines it.
    const frames = [...new Error().stack.matchAll(/((?:file:\/\/)?\/[^()\n]+):\d+:\d+/g)].map(([, file]) => file);
    specs.set(spec.id, frames.filter((file) => !/^\.\.\/|node_modules\//.test(relative(file))).at(-1));
    return spec;
  };
}

const thrown = ({ message, stack, matcherName }) => ({ toString: () => (matcherName ? `AssertionError: ${message}` : message), stack });

module.exports = class {
  constructor() {
    this.titles = [];
  }

  jasmineStarted() {
    write({ start: {} });
  }

  suiteStarted({ description }) {
    this.titles.push(description);
  }

  specDone({ id, description, status, failedExpectations: [failure] }) {
    const outcome = status === "pending" ? "skipped" : status;
    if (status !== "excluded") record(specs.get(id) || "spec", [...this.titles, description], [outcome], failure && thrown(failure));
  }

  suiteDone({ failedExpectations: [failure] }) {
    if (failure) record("hook", this.titles, ["erred"], thrown(failure));
    this.titles.pop();
  }

  jasmineDone({ failedExpectations: [failure] }) {
    if (failure) record("hook", [], ["erred"], thrown(failure));
    end();
  }
};
