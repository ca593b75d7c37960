// Each reporter starts with this. It writes one line for each test, as events.rs reads them.
const fs = require("node:fs");
const path = require("node:path");
const url = require("node:url");

// Tests may stub these or change the folder, so they are taken before any test runs.
const { writeSync } = fs;
const { stringify } = JSON;
const top = process.cwd();
const reportPath = process.env.IMMUNE_REPORT;
const report = fs.openSync(reportPath, "a");

const write = (event) => writeSync(report, `${stringify(event)}\n`);
const relative = (file) => path.relative(top, file.startsWith("file:") ? url.fileURLToPath(file) : file);
const describe = (error) => (error?.message === undefined ? String(error ?? "") : `${error.name ?? "Error"}: ${error.message}`);

/** `attempts` holds "passed", "failed", "erred" or "skipped" for each time that the test was tried. */
function record(file, titles, attempts, error) {
  const [message, stack] = [describe(error), String(error?.stack ?? "")].map((text) => text.slice(0, 20000).toWellFormed?.() ?? text);
  write({ test: { file: relative(file), titles: titles.map((title) => String(title).toWellFormed?.() ?? title), attempts, message, stack } });
}

const end = () => write({ end: {} });

