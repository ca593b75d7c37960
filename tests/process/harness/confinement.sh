# shellcheck shell=bash
say Unconfined, a run that changes the working tree is refused.
TOP_SETTINGS='confine = false' project && add_test holds writes "echo x >> '$PWD/left'" && commit && fix
brief judge -m holds
TOP_SETTINGS='confine = false' project && fix && promote && said "the runs were not confined"
grep -c '"confined":false' .immune/ledger.jsonl

# Where the system has no confinement, the above is all that there is to see.
project && fix && promote
if grep -q '"confined":false' .immune/ledger.jsonl; then exit; fi

mkdir "$top/secret" && echo "refuses zebra ..%2fzebra" > "$top/secret/more.test"
TOP_SETTINGS='link = ["vendor"]' project '[[suite]]' 'held-out = true' 'run = "cp {held-out}/more.test . && sh tests/run.sh more.test > {report}"'
echo vendor > .gitignore && mkdir vendor && echo kept > vendor/kept
for denied in "cat $PWD/src/words" "cat $PWD/.git/config" "touch $PWD/left" "touch $PWD/.git/left" "touch vendor/left" "touch $top/left" \
  "cat $top/secret/more.test" "ls $top/secret" "touch $XDG_CACHE_HOME/immune-harness/results/left"; do
  add_test holds "denied ${denied//$top/}" "! $denied"
done
add_test holds allowed 'cat vendor/kept > here && echo > /dev/null' && commit && fix
exits 0 judge -m holds --held-out ../secret && said "protected tests: 13"

project '[[suite]]' "run = \"touch $top/left\"" && fix
exits 1 judge -m holds && said "writable = [\"$top/left\"]"

# Only a namespace lets the user's files be mounted read-only.
project && fix && promote
if ! grep -q '"isolated":true' .immune/ledger.jsonl; then exit; fi
# shellcheck disable=SC2016
project && add_test holds mode "! chmod 777 $PWD/src/words" && add_test holds terminals '[ "`ls /dev/pts`" = ptmx ]' && exits 0 check
