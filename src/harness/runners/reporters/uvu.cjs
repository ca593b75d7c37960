// Runs uvu's test files. Its own report names only the tests that fail.
const words = process.argv.slice(2);
const only = /^--only=/.test(words[0]) ? words.shift().slice("--only=".length) : undefined;
const { bind } = Function.prototype;

// uvu keeps a suite to itself, but binds its runner to it when the suite is queued.
function follow(file, suite, name) {
  const titles = (test) => [name, test.name].filter(Boolean);
  const wrap = (test) => ({
    ...test,
    async handler(state) {
      try {
        await test.handler(state);
      } catch (error) {
        record(file, titles(test), ["failed"], error);
        throw error;
      }
      record(file, titles(test), ["passed"]);
    },
  });
  const isChosen = (test) => only === undefined || [only, only.replace(/ #\d+$/, "")].includes(titles(test).join(" > "));
  Object.assign(suite, { tests: suite.tests.filter(isChosen).map(wrap), only: suite.only.filter(isChosen).map(wrap) });
}

async function main() {
  write({ start: {} });
  Object.assign(globalThis, { UVU_DEFER: 1, UVU_INDEX: 0, UVU_QUEUE: [[]] });
  const queue = [];
  for (const file of words) {
    Function.prototype.bind = function (...bound) {
      if (!bound[1] || !Array.isArray(bound[1].bEach)) return bind.apply(this, bound);
      follow(file, bound[1], bound[2]);
      queue.push(bind.apply(this, bound));
      // Some versions run their own queue as well, so that gets nothing to do.
      return async () => [true, 0, 0, 0];
    };
    await load(file).catch((error) => record(file, [], ["erred"], error));
    Function.prototype.bind = bind;
  }
  let hasFailed = false;
  for (const run of queue) {
    const [errors] = await run();
    if (errors !== true) hasFailed = true;
  }
  end();
  process.exit(hasFailed ? 1 : 0);
}

main();
