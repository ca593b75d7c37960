#!/usr/bin/env bash
# Builds, for this machine, the release archive and the bundle for Claude Desktop. Needs jq and zip.
#
#   packaging/release.sh FOLDER
set -euo pipefail

[ $# = 1 ] || { echo "usage: release.sh FOLDER" >&2; exit 2; }
mkdir -p -- "$1"
output=$(cd -- "$1" && pwd)
cd "$(dirname "$0")/.."

case $(uname -s) in
  Linux) platform=linux static=+crt-static ;;
  Darwin) platform=darwin static=-crt-static ;;
  *) echo "release.sh: only Linux and macOS are supported" >&2; exit 2 ;;
esac
metadata=$(cargo metadata --no-deps --format-version 1)
built=$(jq -r .target_directory <<< "$metadata")/release
name=immune-forge-$(jq -r '.packages[0].version' <<< "$metadata")-$(rustc --print host-tuple)
cargo build --locked --release --bin immune-harness
# Linked statically, the server starts sooner, and runs whatever C library the machine has.
cargo rustc --locked --release --bin immune-forge -- -C "target-feature=$static"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/$name" "$work/bundle/server"

cp -R "$built"/immune-{forge,harness} README.md SPEC.md LICENSE docs examples "$work/$name"
tar -czf "$output/$name.tar.gz" -C "$work" "$name"

cp "$built/immune-forge" "$work/bundle/server"
cp LICENSE "$work/bundle"
"$built/immune-forge" schema > "$work/tools.json"
jq --arg platform $platform --slurpfile schema "$work/tools.json" '.packages[0] | {
  manifest_version: "0.3", name, version, description, license,
  author: {name: "The immune-forge contributors"},
  server: {type: "binary", entry_point: "server/immune-forge", mcp_config: {command: "${__dirname}/server/immune-forge"}},
  tools: [$schema[0][] | {name, description}],
  compatibility: {platforms: [$platform]}
}' <<< "$metadata" > "$work/bundle/manifest.json"
(cd "$work/bundle" && zip -qr ../bundle.zip .)
mv "$work/bundle.zip" "$output/$name.mcpb"

printf '%s\n' "$output/$name".{tar.gz,mcpb}
