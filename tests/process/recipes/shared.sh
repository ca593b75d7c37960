# shellcheck shell=bash
# Each language says how to write its guard, from a list of words, and how to add a test to it.
tools=$PROJECT/target/tools
start() { cd "$top" && rm -rf project && git init -q project && cd project; }
judged() { exits "$1" judge -m "escapes are refused" --attack "*${2:-escaped}*"; }
again() { git reset -q --hard "$initialised" && git clean -qfd; }

# What holds for every runner, once its project is written.
holds_for_the_runner() {
  guard ../ && add plain docs/a true && add spaces a%20b true
  exits 0 init && said "for $1." && commit && initialised=$(git rev-parse HEAD)
  add escaped ..%2fa false && judged 1 && said "still gets through"
  guard ../ % && judged 1 && said spaces
  guard ../ ..%2f && judged 0 && exits 0 check
  # The runner finds the attack by its name, so one more run on each side rules out luck.
  [ "$(grep -c ', again' "$top/printed")" = 2 ] && commit
  git grep -l '%2fa' -- ':!.immune' | xargs sed -i 's|\.\.%2fa|../a|' && exits 0 check && commit
  guard ../ && exits 1 check && said reopened
  again
}
quoted() { printf '"%s", ' "$@"; }
