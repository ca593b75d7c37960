# shellcheck shell=bash
two_fixes() {
  project && printf '%s\n' first '~' '~~' '~~~' ../ > src/words && commit && git switch -qc topic
  echo ..%5c >> src/words && add_test refuses 'escaped backslash' ..%5ca tests/windows.test
  promote "backslashes are refused" "escaped backslash" && commit && git switch -q main
  sed -i s/first/..%2f/ src/words && add_test refuses 'escaped slash' ..%2fa && promote && commit && git switch -q topic
}

say In the middle of a merge.
two_fixes && { git merge -q main > /dev/null || true; }
brief check
brief sync
commit && exits 0 check
brief status
brief sync

say In the middle of a rebase.
two_fixes && { git rebase -q main > /dev/null 2>&1 || true; }
exits 0 sync && git add -A && GIT_EDITOR=true git rebase --continue > /dev/null 2>&1
exits 0 check && exits 0 status && said "escaped backslash"

say After a conflict was resolved by dropping a promotion.
two_fixes && { git merge -q main > /dev/null || true; } && git checkout -q main -- .immune && commit
exits 0 sync && commit && exits 0 check && exits 0 status && said "escaped backslash"

say A backport cannot carry the line of a fix that it lacks.
git switch -qc release/1.0 main~1 && git switch -qc backport
git checkout -q topic -- .immune tests/windows.test && echo ..%5c >> src/words
brief check
brief sync
exits 0 check
