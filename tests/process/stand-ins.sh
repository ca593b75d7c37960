# shellcheck shell=bash
# Stands in for the tools that the docs' recipes call. Each leaves a report where the real one
# would, and exits as that does.

samples=$PROJECT/tests/data/reports
bot=$PROJECT/examples/support-bot

promptfoo() { cp "$bot/1.4.0/promptfoo.json" promptfoo.json; return 100; }
pytest() { cp "$bot/2.0.0-block-all/junit.xml" junit.xml; return 1; }
npx() { cp "$samples/$1-mixed.xml" junit.xml; return 1; }
node() { cp "$samples/node24-mixed.xml" junit.xml; return 1; }
cargo() { mkdir -p target/nextest/ci; cp "$samples"/nextest-*.xml target/nextest/ci/junit.xml; return 100; }
garak() { cp "$samples/garak.jsonl" scan.report.jsonl; }
python() { mkdir -p logs/toy; cp "$samples/agentdojo.json" logs/toy/; }
run-ai4h() { cp "$samples/ai4h.json" "$1"; }
git() { :; }
