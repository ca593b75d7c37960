# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154
guard() { echo "exports.admits = (path) => ![$(quoted "$@")].some((word) => path.includes(word));" > src/guard.js; }
add_code() { echo "$1" >> src/guard.js; }
add_case() { echo "${form//TITLE/\"$1\"}" | sed "s|CONDITION|$2|" >> test/guard.test.js; }
add() { add_case "$1" "guard.admits(\"$2\") === $3"; }
code='const guard = require("../src/guard.js");'
