# shellcheck shell=bash
# Stands in for the tools that the docs' recipes call. Each leaves a report where the real one
# would, and exits as that does.

samples=$PROJECT/tests/data/reports
bot=$PROJECT/examples/support-bot

promptfoo() { cp "$bot/1.4.0/promptfoo.json" promptfoo.json; return 100; }
pytest() { cp "$bot/2.0.0-block-all/junit.xml" junit.xml; return 1; }
npx() {
  case $1 in
    jest) cp "$samples/jest.json" jest.json ;;
    tape) cat "$samples/tape.tap" ;;
    *) cp "$samples/vitest-mixed.xml" junit.xml ;;
  esac
  return 1
}
node() { cp "$samples/node24-mixed.xml" junit.xml; return 1; }
cargo() {
  if [ "$1" = test ]; then cat "$samples/cargo.txt"; return 101; fi
  mkdir -p target/nextest/ci
  cp "$samples"/nextest-*.xml target/nextest/ci/junit.xml
  return 100
}
garak() { cp "$samples/garak.jsonl" scan.report.jsonl; }
python() { mkdir -p logs/toy; cp "$samples/agentdojo.json" logs/toy/; }

go() { cat "$samples/go.jsonl"; return 1; }
