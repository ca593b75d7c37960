# shellcheck shell=bash
export jobs=1
say A fix with its test.
project && fix
before=$(git status --porcelain && git stash list && git worktree list)
show judge -m "escapes are refused" --attack "*escaped*"
[ "$before" = "$(git status --porcelain | grep -v .immune && git stash list && git worktree list)" ]
immune-forge verify --complete --require-promoted --require-grade measured < .immune/ledger.jsonl > /dev/null 2>&1
show check
brief check --format markdown

say A fix that refuses too much, and deletes the test that would show it.
project && fix && words % && git rm -q tests/names.test
brief judge -m "escapes are refused" --attack "*escaped*"
brief judge -m "escapes are refused" --attack "*escaped*" --waive "*spaces=no name has an escape"
brief check
brief check --approved

say No test shows the flaw, and then no fix stops it.
project && words ..%2f
brief judge -m "escapes are refused"
words && add_test refuses 'escaped slash' ..%2fa
brief judge -m "escapes are refused" --attack "*escaped*" --json

say A test that fails on the base protects nothing.
project && add_test refuses backslash 'a\b' && commit && fix
brief judge -m "escapes are refused" --attack "*escaped*"
project '[known-failing]' '"*backslash" = "Windows is not served"' && add_test refuses backslash 'a\b' && commit && fix && promote

say A change that is no fix may not break a test, unless it edits that test.
project && words %
brief check
echo "admits spaces 'a b'" > tests/names.test
brief check

say A fix of the one input is pointed out.
project && words ..%2fetc%2fpasswd && add_test refuses 'escaped slash' ..%2fetc%2fpasswd
brief judge -m "escapes are refused" --attack "*escaped*" --format markdown

say Code that silences the tests silences the canary too.
project '[[suite]]' 'canary = true' 'run = "sh tests/run.sh tests/canary > {report}"'
add_test holds canary '. src/hook.sh; false' tests/canary && touch src/hook.sh
add_test holds 'escaped slash' '. ./src/hook.sh; ! sh src/admits.sh ..%2fa' tests/new && sed -i 's|\. src|. ./src|' tests/canary && commit
mv tests/new tests/new.test && echo 'exit 0' > src/hook.sh
brief judge -m "escapes are refused" --attack "*escaped*"

say "The attack is added to the only test. Its old form is protected, for an adoption too."
project && rm tests/names.test && echo "holds all 'sh src/admits.sh docs/a'" > tests/paths.test && commit
echo "holds all 'sh src/admits.sh docs/a && ! sh src/admits.sh ..%2fa'" > tests/paths.test
words '' && brief judge -m holds --attack '*all'
words ..%2f && brief judge -m holds --attack '*all'
rm -r .immune && commit "Refuse escapes" && brief adopt HEAD --attack '*all' && exits 0 check

say A run that does not finish is quoted without its colours.
project && fix && printf '%s\n' "printf '\\033[31mout of memory\\033[0m\\n' >&2; exit 9" >> tests/paths.test
brief judge -m holds --attack '*escaped*'

say A suite that does not work at all.
project && echo 'exit 1' > src/admits.sh && sed -i /dots/d tests/paths.test && commit && words ..%2f
brief judge -m holds

say The verdict shows how to take fewer tests for attacks.
project && fix && words ..%2f '~' && add_test refuses feature '~a' && brief judge -m holds
