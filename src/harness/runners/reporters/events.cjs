// Each reporter starts with this. It writes one line for each test, as events.rs reads them.
// A loader such as `esm` reads a reporter too, and knows neither `?.` nor the prefix `node:`.
const fs = require("fs");
const path = require("path");
const url = require("url");

// Tests may stub these or change the folder, so they are taken before any test runs.
const { writeSync } = fs;
const { stringify } = JSON;
const top = process.cwd();
const reportPath = process.env.IMMUNE_REPORT;
const report = fs.openSync(reportPath, "a");

const write = (event) => writeSync(report, `${stringify(event)}\n`);
const relative = (file) => path.relative(top, file.startsWith("file:") ? url.fileURLToPath(file) : file);
const orEmpty = (read) => {
  try {
    return String(read() || "");
  } catch {
    // Anything can be thrown, and not everything can be turned into text.
    return "";
  }
};
const describe = (error) => (!error || error.message === undefined ? error : `${error.name || "Error"}: ${error.message}`);
// Half of a surrogate pair is not JSON that can be read back.
const wellFormed = (text) => String(text).replace(/\p{Surrogate}/gu, "\ufffd");

/** `attempts` holds "passed", "failed", "erred" or "skipped" for each time that the test was tried. */
function record(file, titles, attempts, error) {
  // A test that expected some error, and got this kind instead, has called a name that is missing.
  const isMistaken = ["TypeError", "ReferenceError"].includes(orEmpty(() => error.actual.name));
  const cause = isMistaken ? error.actual : error;
  const [message, stack] = [orEmpty(() => describe(cause)), orEmpty(() => cause.stack)].map((text) => wellFormed(text.slice(0, 20000)));
  write({ test: { file: relative(file), titles: titles.map(wellFormed), attempts, message, stack } });
}

async function load(name) {
  try {
    require(path.resolve(top, name));
  } catch (error) {
    if (!["ERR_REQUIRE_ESM", "ERR_REQUIRE_ASYNC_MODULE"].includes(orEmpty(() => error.code))) throw error;
    await import(url.pathToFileURL(path.resolve(top, name)));
  }
}

const end = () => write({ end: {} });

