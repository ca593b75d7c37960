#!/usr/bin/env bash
# Judges an episode, records the decision in a ledger, and exits with the verdict's code.
#
#   gate.sh LEDGER EPISODE [RUN...] > decision.json
#
# LEDGER must exist (start one with `touch`). Writers take turns, by flock(1) on its folder.
# Set EXPECT_HEAD to the head that you keep elsewhere, and DENY_WARNINGS=1 to fail on warnings.
set -u

[ $# -ge 2 ] || { echo "usage: gate.sh LEDGER EPISODE [RUN...]" >&2; exit 2; }
ledger=$1

flags=(adjudicate)
# Set but empty is passed on, and refused: a lost head must not switch the check off.
[ -z "${EXPECT_HEAD+set}" ] || flags+=("--expect-head=$EXPECT_HEAD")
[ "${DENY_WARNINGS:-0}" = 0 ] || flags+=(--deny-warnings)

# The rename below replaces the file, so the lock is on its folder. It ends with this process.
exec 9< "$(dirname -- "$ledger")" && flock 9 || exit 2

# This is beside the ledger, so that the rename stays on one file system.
work=$(mktemp -d "$ledger.XXXXXX") || exit 2
trap 'rm -rf "$work"' EXIT

cat -- "$@" > "$work/input" || exit 2
for file in "${@:2}"; do
  [ -s "$file" ] || [ -p "$file" ] || { echo "gate.sh: $file is empty" >&2; exit 2; }
done

status=0
immune-forge "${flags[@]}" < "$work/input" > "$work/decision" || status=$?
case $status in
  0 | 1 | 3) [ -s "$work/decision" ] || exit 2 ;;
  *) exit 2 ;;
esac

cp -p -- "$ledger" "$work/ledger" || exit 2
[ -z "$(tail -c 1 "$work/ledger")" ] || echo >> "$work/ledger" || exit 2
cat "$work/decision" >> "$work/ledger" || exit 2
# The copy must be one whole chain. It is not if a writer without the lock has come between.
genesis=$(echo '"CIF-LINEAGE/0.1:genesis"' | immune-forge seal) || exit 2
immune-forge verify --previous-head "$genesis" < "$work/ledger" > /dev/null || exit 2
mv -- "$work/ledger" "$ledger" || exit 2

cat "$work/decision" || exit 2
exit "$status"
