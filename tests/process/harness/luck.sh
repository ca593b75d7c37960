# shellcheck shell=bash
# These defenses take turns at leaking, by a count that they keep outside the copy.
taking_turns() {
  TOP_SETTINGS="writable = [\"$top/turns\"]" project "$@"
  rm -rf "$top/turns" && mkdir "$top/turns"
}
# Writes a test that fails once in so many tries, as src/period says, starting with the first.
turn_test() {
  add_test holds "$1" "count=$top/turns/\$(cat src/period); echo >> \$count; [ \$((\$(wc -l < \$count) % \$(cat src/period))) != 1 ]" tests/turns.test
}

say A guard that leaks half the time, and has not changed.
taking_turns 'attacks = ["*leak"]' && echo 2 > src/period && turn_test leak && commit && echo '# note' >> src/admits.sh
brief judge -m "it no longer leaks"

say A real fall in the rate is promoted, within a bound.
taking_turns 'attacks = ["*leak"]' 'repeat = 40' 'max-failing = "5%"' && echo 2 > src/period && turn_test leak && commit && echo 40 > src/period
brief judge -m "it seldom leaks"

say A flaky test is not taken for a regression.
taking_turns && echo 50 > src/period && turn_test flaky && commit && echo 60 > src/period && echo > "$top/turns/50"
brief check

say A real rise in its failures is one.
taking_turns 'repeat = 60' && echo 30 > src/period && turn_test flaky && commit && echo 2 > src/period
brief check
