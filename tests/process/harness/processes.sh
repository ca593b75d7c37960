# shellcheck shell=bash disable=SC2016
is_gone() { ! grep -qs '^State:.[RSD]' "/proc/$(cat "$top/out/pid")/status"; }
hanging() {
  TOP_SETTINGS="writable = [\"$top/out\"]" project "$@" && rm -f "$top/out/pid" && fix
  echo "setsid sleep 900 & echo \$! > '$top/out/pid'; wait" > src/admits.sh
}

say A timeout leaves no process, and no promotion.
hanging 'timeout = 3' && exits 3 judge -m holds && said "stopped at its timeout of 3 s" && is_gone

say Nor does Ctrl-C, or a kill.
set -m
for signal in INT KILL; do
  hanging
  immune-harness judge -m holds > /dev/null 2>&1 &
  until [ -s "$top/out/pid" ]; do kill -0 $! && sleep 0.05; done
  kill -s $signal $! && { wait $! || echo "exit $?"; } 2> /dev/null
  for _ in $(seq 200); do is_gone || sleep 0.05; done
  is_gone && [ ! -e .immune ]
done
set +m

say Jobs at once lose no decision.
project 'parallel = true' && fix
for _ in 1 2 3 4; do immune-harness judge -m holds --jobs 2 > /dev/null 2>&1 & done
wait
wc -l < .immune/ledger.jsonl
immune-forge verify --complete < .immune/ledger.jsonl > /dev/null 2>&1

say Its caller keeps its own children.
(exec immune-harness check 2> /dev/null > >(sleep 1 && cat > "$top/piped"))
for _ in $(seq 200); do [ -s "$top/piped" ] || sleep 0.05; done
head -n 1 "$top/piped"

say A flood of output leaves small logs, and only the user can read the copies.
project '[[suite]]' 'run = "yes | head -c 50000000"' && fix && promote
[ "$(du -sk .git/immune | cut -f 1)" -lt 4000 ]
stat -c %a "$XDG_CACHE_HOME/immune-harness"

say A name stays text in a command and on the screen.
project '[[suite]]' 'each = "tests/samples/*"' 'run = "sh src/admits.sh \"$(cat {file})\""' && mkdir tests/samples
echo a%b > 'tests/samples/$(touch pwned) it'\''s'$'\e[2J' && commit && words %b
brief check
[ -z "$(find "$top" -name pwned)" ]

say A run that was started on a guess is stopped once the verdict is known.
project '[[suite]]' 'canary = true' 'run = "sleep 500"' && words % && exits 1 check --jobs 4 --debug && said "spaces"
grep -qE "it is likely to be needed|grants no namespace|not confined" "$top/printed"
