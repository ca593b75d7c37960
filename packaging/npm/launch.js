#!/usr/bin/env node
// Starts the program of this file's name, from the package for this system.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { basename } = require("node:path");

const [name, system] = [basename(__filename, ".js"), `${process.platform}-${process.arch}`];
const fail = (cause) => {
  console.error(`${name}: ${cause}`);
  process.exit(2);
};

let program;
try {
  program = require.resolve(`immune-forge-${system}/${name}`);
} catch {
  fail(`the package immune-forge-${system} is not installed. Install its file from the same release as this one.`);
}
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"]) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
