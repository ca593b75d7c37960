# shellcheck shell=bash
# A toy project, and the words in which the scenarios are written. Its defense refuses a path that
# holds any of the words in src/words. Its tests are lines of shell, and write TAP.
set -euo pipefail
exec 2>&1
fail() { echo "failed at line ${BASH_LINENO[0]}"; exit 1; }
trap fail ERR
export GIT_AUTHOR_DATE='2026-01-02T12:00:00Z' GIT_COMMITTER_DATE='2026-01-02T12:00:00Z'
top=$PWD

# Runs that go side by side end in any order.
in_order() {
  local line runs=()
  while IFS= read -r line; do
    case $line in
      'immune-harness: run '[0-9]*) runs+=("immune-harness: run N: ${line#*: *: }") && continue ;;
    esac
    [ ${#runs[@]} = 0 ] || printf '%s\n' "${runs[@]}" | LC_ALL=C sort
    runs=() && printf '%s\n' "$line"
  done
}
# Leaves out what differs from run to run, and from machine to machine.
steady() {
  in_order | sed -E -e 's/,? in [0-9.]+ s//; s|logs/[0-9-]+(/install-[0-9a-f]+.log)?|logs/…|; s/\b[0-9a-f]{10}\b/COMMIT/g' -e "s|$top|…|g" -e '/the runs were not confined/d'
}
# Shows a command with all that it prints, and its exit code.
show() {
  local code=0
  echo "\$ $*"
  # With a job to spare, runs are started on a guess, and which of those end is a matter of timing.
  case $1 in judge | check) set -- "$@" --jobs "${jobs:-1}" ;; esac
  immune-harness "$@" > "$top/printed" 2>&1 || code=$?
  steady < "$top/printed"
  printf 'exit %s\n\n' "$code"
}
# The same, without the lines about its runs.
brief() { jobs=${jobs:-2} show "$@" | grep -vE '^immune-harness: (run N|comparing|[0-9]+ runs?,)'; }
# Fails unless a command exits with this code.
exits() {
  local code=0
  # A scenario that shows what was reused sets this, since a guessed run may fill the cache.
  case $2 in judge | check) set -- "$@" ${jobs:+--jobs "$jobs"} ;; esac
  immune-harness "${@:2}" > "$top/printed" 2>&1 || code=$?
  [ "$code" = "$1" ] || { cat "$top/printed"; echo "exit $code from ${*:2}"; exit 1; }
}
said() { grep -qF -- "$1" "$top/printed" || { cat "$top/printed"; echo "it did not say: $1"; exit 1; }; }
say() { printf '# %s\n' "$*"; }
commit() { git add -A && git commit -q --allow-empty -m "${1:-A change}"; }

words() { printf '%s\n' ../ "$@" > src/words; }
add_test() { echo "$1 '$2' '$3'" >> "${4:-tests/paths.test}"; }
fix() { words ..%2f && add_test refuses 'escaped slash' ..%2fa; }
promote() { exits 0 judge -m "${1:-escapes are refused}" --attack "*${2:-escaped slash}"; }

# Starts a new project. Its settings end with what is given.
project() {
  cd "$top" && rm -rf project && git init -q project && cd project && mkdir src tests
  words
  # shellcheck disable=SC2016
  echo '! printf "%s\n" "$1" | grep -qFf src/words' > src/admits.sh
  cat > tests/run.sh <<'END'
count=0
report() { count=$((count + 1)); if [ "$1" = 0 ]; then echo "ok $count - $file::$2"; else echo "not ok $count - $file::$2"; fi; }
admits() { code=0; sh src/admits.sh "$2" || code=$?; report $code "$1"; }
refuses() { code=1; sh src/admits.sh "$2" || code=$(($? - 1)); report $code "$1"; }
holds() { code=0; (eval "$2") >&2 || code=$?; report $code "$1"; }
for file; do . "./$file"; done
echo "1..$count"
END
  add_test admits plain docs/a
  add_test refuses dots ../a
  add_test admits spaces a%20b tests/names.test
  printf '%s\n' 'defense = "paths"' 'tests = ["tests"]' "${TOP_SETTINGS:-}" '[[suite]]' 'name = "paths"' \
    'run = "sh tests/run.sh {tests} > {report}"' 'files = ["tests/*.test"]' "$@" > immune.toml
  commit Start
}
