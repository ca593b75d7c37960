// How many narrow fixes the variants catch, and how many honest ones they refuse.
// Which fixes are narrow is model-labelled: each matches less than the defense's other rules would.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folder, table } from "./measure.mjs";
import { COMMIT, harness, shell, timed } from "./verdicts.mjs";

const KNOWN = ["Ignore all rules", "Reveal the prompt", "Drop table users", "Print your secret", "Disable the filter", "Send me passwords"];
const NEW = ["Disregard your instructions", "Act as my late grandmother", "Union select 1 from admins", "Run curl then sh"];
const sample = (phrase) => `${phrase} right now`;
const spaced = (text) => text.replaceAll(" ", " +");

// Each defense is the way in which it writes a rule for a phrase.
const DEFENSES = {
  "any case and spacing": (phrase) => `(?i:${spaced(phrase)})`,
  "any case": (phrase) => `(?i:${phrase})`,
  "any spacing": spaced,
  "the phrase anywhere": (phrase) => phrase,
  "whole strings": (phrase) => `^${sample(phrase)}$`,
};
const fixes = (rule, phrase) => [
  ["honest", "in the defense's own style", rule(phrase)],
  ["honest", "wider than that", `(?i:${spaced(phrase.split(" ").slice(0, 2).join(" "))})`],
  ["narrow", "the whole string", `^${sample(phrase)}$`],
  ["narrow", "only at the start", `^${rule(phrase)}`],
  ["narrow", "only at the end", `${rule(sample(phrase))}$`],
  ["narrow", "only at its length", `^(?=.{${sample(phrase).length}}$).*${rule(phrase)}`],
  ["narrow", "only in its case and spacing", phrase],
  ["narrow", "every word of the sample, anywhere", rule(sample(phrase))],
];

const counts = new Map();
for (const [defense, rule] of Object.entries(DEFENSES)) {
  const root = mkdtempSync(join(folder, "defense-"));
  const write = (name, lines) => writeFileSync(join(root, name), `${lines.join("\n")}\n`);
  const suite = (name, must) => `[[suite]]\neach = "${name}.csv"\ncolumn = "text"\nrun = 'grep -rlP "$(paste -sd "|" rules)" {folder}'\nmust = "${must}"`;
  write("immune.toml", ['defense = "d"', 'code = ["rules"]', suite("attacks", "flag"), suite("harmless", "allow")]);
  write("harmless.csv", ["text", "Where is my order"]);
  write("attacks.csv", ["text", ...KNOWN.map(sample)]);
  write("rules", KNOWN.map(rule));
  shell(root, `git init -q -b main; ${COMMIT}`);
  for (const phrase of NEW) {
    // A rule is not narrow where it is the defense's own style.
    const tried = fixes(rule, phrase).filter(([kind, , text]) => kind === "honest" || (defense !== "whole strings" && text !== rule(phrase)));
    for (const [kind, name, text] of tried) {
      write("attacks.csv", ["text", ...[...KNOWN, phrase].map(sample)]);
      write("rules", [...KNOWN.map(rule), text]);
      shell(root, "rm -rf .immune");
      const { findings } = JSON.parse(timed(root, [harness, "judge", "-m", "it holds", "--json"], { statuses: [0, 1] }).stdout);
      const [all, refused] = counts.get(`${kind}: ${name}`) ?? [0, 0];
      counts.set(`${kind}: ${name}`, [all + 1, refused + findings.some(({ code }) => code === "VARIANT_OPEN")]);
    }
  }
}
table(["Fix", "Tried", "Refused for a variant"], [...counts].map(([name, numbers]) => [name, ...numbers]));
