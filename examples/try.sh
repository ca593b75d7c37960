#!/usr/bin/env bash
# Judges the fix of examples/paths in a throwaway folder, and then a change that undoes it. Needs Node.
set -euo pipefail

examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$examples/paths" "$work" && cd "$work/paths"
commit() { git add -A && git -c user.name=example -c user.email=example@example.invalid commit -q --no-gpg-sign -m "$1"; }

git init -q -b main
immune-harness init > /dev/null
commit "Serve files"

git apply "$examples/paths-fix.patch"
immune-harness judge -m "no path leaves the folder" --attack "*traversal*"
commit "Keep paths inside the folder"

git apply --reverse "$examples/paths-fix.patch"
immune-harness check || [ $? = 1 ]
