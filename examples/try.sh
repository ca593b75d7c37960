#!/usr/bin/env bash
# In a throwaway copy of examples/paths: stores a report, judges five fixes, and checks a change that
# undoes the winner. Needs Node.
set -euo pipefail

examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$examples/paths" "$work" && cd "$work/paths"
commit() { git add -A && git -c user.name=example -c user.email=example@example.invalid commit -q --no-gpg-sign -m "$1"; }

git init -q -b main
immune-harness init > /dev/null
commit "Serve files"

immune-harness attack "$examples/paths-report.mjs" -m "no path leaves the folder" > /dev/null
immune-harness judge --candidate "$examples"/paths-fixes/*.patch --apply
commit "Keep paths inside the folder"

git apply --reverse "$examples/paths-fixes/contain.patch"
immune-harness check || [ $? = 1 ]
