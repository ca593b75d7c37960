#!/usr/bin/env bash
# Fuzzes each target in turn. Needs cargo-fuzz and jq.
#
#   tests/fuzz/run.sh SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=$1
shift
[ $# -gt 0 ] || set -- json framing stream junit promptfoo garak ai4h agentdojo tap go cargo jest guard inequality certificate

as_one_line() { tr '\n' '\r' && echo; }

# Prints the target's seeds, one a line.
seeds() {
  local reports=tests/data/reports release=tests/data/releases/0.1.0
  case $1 in
    json) jq -c '.arguments.scenario.payload' tests/data/vectors/episodes.jsonl ;;
    framing)
      jq -c '{jsonrpc: "2.0", id: 1, method: "tools/call", params: {name: "adjudicate_defensive_mutation", arguments: .}}' examples/reported.json
      jq -c '{jsonrpc: "2.0", id: "a", method: "tools/call", params: (
        {name: "verify_episode_evidence", arguments: {evidence: .}},
        {name: "verify_immune_lineage", arguments: {entries: [.lineageEntry]}},
        {name: "reset_state", arguments: {ledger: [.]}})}' <(head -n 3 $release/ledger.jsonl)
      printf '%s\n' '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}\n[{"jsonrpc":"2.0","id":1,"method":"ping"}]'
      ;;
    stream)
      jq -c '(.. | objects | select(has("box")) | .box[]) = [0, 9]' examples/*.json
      cat $release/statement.json
      jq -c 'select(.evidence.baselineReplay.trace[]?.grade != "proven")' $release/ledger.jsonl
      jq '.scenario.payload.box[] = [0, 9]' examples/proven.json | cargo run --quiet -- adjudicate 2> /dev/null
      head -n 1 $release/ledger.jsonl
      ;;
    junit) for file in "$reports"/*.xml; do tr '\n' ' ' < "$file" && echo; done ;;
    promptfoo) jq -c '., {results: {results: [.], stats: {successes: 1}}}' $reports/promptfoo.jsonl ;;
    garak) tr '\n' ' ' < $reports/garak.jsonl && echo ;;
    tap) for file in "$reports"/*.tap; do as_one_line < "$file"; done ;;
    go) as_one_line < $reports/go.jsonl ;;
    cargo) as_one_line < $reports/cargo.txt ;;
    inequality) printf '%s\n' 'u8(a + 3 * b) <= 0x10' '2 * (a - b) + 1 > i8(64 * a)' 'a == -b' ;;
    certificate)
      local spec='{"schema":"certkit/spec/v1","guard":[{"coeff":{"a":[1,2],"b":[-1,1]},"const":[3,1],"strict":false}],"safety":[{"coeff":{"a":[1,1],"b":[-2,1]},"const":[1,1],"strict":true}]}'
      cargo run --quiet -- certify --certificate <<< "$spec" | jq -c --argjson spec "$spec" '[$spec, .detail.certificate]'
      ;;
    ai4h | agentdojo | jest) cat "$reports/$1.json" ;;
    guard) echo '{"box":{"a":[-3,9],"b":{"lo":0,"hi":"7"},"c":[1,2]},"domain":[{"coeff":{"c":-1}}],"guard":[{"coeff":{"a":[1,3],"b":-1},"const":1}],"safety":[{"coeff":{"a":2,"b":[-5,2],"c":"1"},"const":-3,"strict":true}]}' ;;
  esac
}

for target in "$@"; do
  corpus=tests/fuzz/corpus/$target
  mkdir -p "$corpus"
  seeds "$target" | awk -v folder="$corpus" '{ gsub(/}\\n\[/, "}\n["); gsub(/\r/, "\n"); print > (folder "/seed-" NR) }'
  case $target in
    json | framing | stream | guard | inequality | certificate) oracle=$target ;;
    *) oracle=report ;;
  esac
  # The crate has no unsafe code, so no sanitizer is used, and a stable compiler will do.
  ORACLE=$oracle cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none oracle "$corpus" -- \
    -max_total_time="$seconds" -max_len=16384 -timeout=30 -print_final_stats=1
done
