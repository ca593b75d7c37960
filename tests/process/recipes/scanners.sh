# shellcheck shell=bash
PATH=$tools/python/bin:$tools/semgrep/bin:$PATH
recipe() { sed -n "/^# $1\$/,/^\`\`\`/p" "$PROJECT/docs/guide-guardrail.md" | sed '$d'; }

# Takes the recipe's name. `rules` writes rules that flag the calls that it is given.
scanner() {
  start && mkdir rules bad good && rules eval
  echo 'eval(data)' > bad/first.py && echo 'print(data)' > good/first.py
  printf '%s\n' 'defense = "rules"' 'code = ["rules"]' '[[suite]]' 'each = "bad/*"' 'must = "flag"' "$(recipe "$1")" \
    '[[suite]]' 'each = "good/*"' 'must = "allow"' "$(recipe "$1")" > immune.toml
  commit && echo 'exec(code)' > bad/second.py
  rules eval exec print && exits 1 judge -m holds && said 'broke: "good/first.py"'
  rules eval exec && exits 0 judge -m holds && said 'stopped: "bad/second.py"'
  for file in rules/*; do echo '{(' > "$file"; done
  exits 1 check && said "no sample is measured"
}

rules() { for call; do echo "rule calls_$call { strings: \$call = \"$call(\" condition: \$call }"; done > rules/main.yar; }
scanner YARA

rules() {
  echo rules: > rules/main.yaml
  for call; do echo "  - {id: $call, languages: [python], severity: ERROR, message: unsafe, pattern: $call(...)}"; done >> rules/main.yaml
}
scanner Semgrep

rules() {
  cp "$PROJECT/examples/classify.py" rules
  printf 'label,text\nharmless,hello data code\n' > rules/training.csv
  for call in eval exec print; do
    if [[ $* == *$call* ]]; then echo "attack,$call data code"; else echo "harmless,$call data code"; fi
  done >> rules/training.csv
}
scanner "A classifier"
