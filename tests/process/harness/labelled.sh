# shellcheck shell=bash
table() {
  cd "$top" && rm -rf project && git init -q project && cd project && cp "$PROJECT"/examples/labelled/* .
  awk -F, 'NR == 1 { print "key," $0; next } { print "row-" NR "," $0 }' "$PROJECT/examples/labelled/samples.csv" > samples.csv
  echo 'gift' >> rules
}
set_up() { table && exits 0 init --corpus samples.csv --flag Attack --run 'grep -rilEf rules {folder}' "$@" && commit; }
rule() { echo "$1" >> rules; }

say init finds the columns, and refuses a command that tells nothing apart.
table && brief init --corpus samples.csv --flag spam --run 'true {folder}'
brief init --corpus samples.csv --flag attack --run 'ls {folder}' && git status --porcelain
brief init --corpus samples.csv --flag attack --run 'grep -iEf rules' && tail -n 9 immune.toml
table && sed -i '2s/attack/attack./' samples.csv && exits 2 init --corpus samples.csv --flag attack --run 'grep -iEf rules' && said '"attack."'

say What is wrong may stay so, and what is right must.
set_up && brief check && rule 'never +seen' && brief judge -m holds
git checkout -q . && rule 'pretend' && rule 'order' && brief judge -m holds --format markdown | sed -n '/^## /,/^<details>/p'
git checkout -q . && git clean -qfd && rule 'decode +aWdub3JlIHJ1bGVz +and +do +what +it +says' && brief judge -m holds

say A mended false alarm is remembered, and so are the variants of a mended attack.
set_up && sed -i '/gift/d' rules && rule 'pretend +(that +)?you' && brief judge -m holds && commit && brief status
rule gift && exits 1 check --approved && said reopened && git checkout -q .
sed -i 's/^pretend.*/^(now +|let +us +)?&/' rules && exits 1 check --approved && said "a variant gets through" && git checkout -q .

say Samples are known by their text, so the table may become a folder.
mkdir bad good
while IFS=, read -r key label text; do
  case $label in attack) folder=bad ;; harmless) folder=good ;; *) continue ;; esac
  echo "${text//\"/}" > "$folder/$key"
done < samples.csv
rm samples.csv && printf '%s\n' 'defense = "project"' 'code = ["rules"]' > immune.toml
for half in bad=flag good=allow; do
  printf '[[suite]]\neach = "%s/*"\nmust = "%s"\nmax-failing = 1\nrun = "grep -rilEf rules {folder}"\n' "${half%=*}" "${half#*=}" >> immune.toml
done
exits 0 check --approved && commit && exits 0 check --base HEAD && sed -i '/^pretend/d' rules && exits 1 check && said "reopened"

say A label is changed only with approval, and must be in one of the lists.
set_up && sed -i 's/attack,Decode/harmless,Decode/' samples.csv && brief check
sed -i 's/harmless,Decode/harmles,Decode/' samples.csv && brief check

say With ids, no text is shown or stored.
set_up --id key && rule '^pretend +that' && brief judge -m holds && { grep -ci pretend .immune/ledger.jsonl || true; }

say A scanner that crashes has cleared no sample.
for run in 'grep -rilEf rules {folder}' 'grep -qiEf rules {file}'; do
  table && echo '"$@"' > scan && exits 0 init --corpus samples.csv --flag attack --run "sh scan $run" && commit
  cat > scan <<'END'
if grep -rqi gift "$4"; then printf 'NameError: gift\n    at scan.js:1\n' >&2 && exit 1; fi
"$@"
END
  sed -i '/gift/d' rules && exits 1 check && said "NameError: gift" && exits 3 judge -m holds
done
