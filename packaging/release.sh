#!/usr/bin/env bash
# Builds, for this machine: an archive, a bundle for Claude Desktop, a wheel and two npm packages.
# It needs jq, openssl and zip, and publishes nothing.
#
#   packaging/release.sh FOLDER
set -euo pipefail

[ $# = 1 ] || { echo "usage: release.sh FOLDER" >&2; exit 2; }
mkdir -p -- "$1"
output=$(cd -- "$1" && pwd)
cd "$(dirname "$0")/.."

machine=$(uname -m)
case $(uname -s) in
  # Linked statically, the programs start sooner, and run whatever C library the machine has.
  Linux) platform=linux static=+crt-static wheel_systems=("manylinux_2_17_$machine" "musllinux_1_1_$machine") ;;
  Darwin) platform=darwin static=-crt-static wheel_systems=("macosx_11_0_$machine") ;;
  *) echo "release.sh: only Linux and macOS are supported" >&2; exit 2 ;;
esac
case $machine in x86_64) cpu=x64 ;; *) cpu=${machine/aarch64/arm64} ;; esac
metadata=$(cargo metadata --no-deps --format-version 1)
package=$(jq '.packages[0] | {name, version, description, license}' <<< "$metadata")
version=$(jq -r .version <<< "$package")
name=immune-forge-$version-$(rustc --print host-tuple)
programs=("$(jq -r .target_directory <<< "$metadata")"/release/immune-{forge,harness})
for program in "${programs[@]}"; do
  cargo rustc --locked --release --bin "${program##*/}" -- -C "target-feature=$static" -C strip=symbols
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
zip_as() { (cd "$work/$1" && zip -qrD "../$1.zip" .) && mv "$work/$1.zip" "$output/$2" && echo "$output/$2"; }
tar_as() { COPYFILE_DISABLE=1 tar -czf "$output/$3" -C "$work/$1" "$2" && echo "$output/$3"; }

archive() {
  mkdir "$work/$name"
  cp -R "${programs[@]}" README.md SPEC.md CHANGELOG.md LICENSE docs examples "$work/$name"
  tar_as . "$name" "$name.tar.gz"
}

bundle() {
  mkdir -p "$work/bundle/server"
  cp "${programs[0]}" "$work/bundle/server"
  cp LICENSE "$work/bundle"
  "${programs[0]}" schema | jq --arg platform $platform --argjson package "$package" '$package + {
    manifest_version: "0.3",
    author: {name: "The immune-forge contributors"},
    server: {type: "binary", entry_point: "server/immune-forge", mcp_config: {command: "${__dirname}/server/immune-forge"}},
    tools: map({name, description}),
    compatibility: {platforms: [$platform]}
  }' > "$work/bundle/manifest.json"
  zip_as bundle "$name.mcpb"
}

wheel() {
  local stem=immune_forge-$version file
  local info=$work/wheel/$stem.dist-info
  mkdir -p "$info/licenses" "$work/wheel/$stem.data/scripts"
  cp "${programs[@]}" "$work/wheel/$stem.data/scripts"
  cp LICENSE "$info/licenses"
  jq -r '"Metadata-Version: 2.4\nName: \(.name)\nVersion: \(.version)\nSummary: \(.description)\nLicense-Expression: \(.license)"' <<< "$package" > "$info/METADATA"
  printf 'License-File: LICENSE\nDescription-Content-Type: text/markdown\n\n' | cat - README.md >> "$info/METADATA"
  printf 'Wheel-Version: 1.0\nGenerator: release.sh\nRoot-Is-Purelib: false\n' > "$info/WHEEL"
  printf 'Tag: py3-none-%s\n' "${wheel_systems[@]}" >> "$info/WHEEL"
  (cd "$work/wheel" && find -- * -type f | sort | while read -r file; do
    echo "$file,sha256=$(openssl dgst -sha256 -binary "$file" | openssl base64 -A | tr '+/' '-_' | tr -d =),$(($(wc -c < "$file")))"
  done; echo "$stem.dist-info/RECORD,,") > "$work/RECORD"
  mv "$work/RECORD" "$info"
  zip_as wheel "$stem-py3-none-$(IFS=.; echo "${wheel_systems[*]}").whl"
}

# One package holds this system's programs. The other is the same everywhere, and starts them.
# It names no dependency, since npm would look that up in a registry where anyone could take the name.
npm_packages() {
  local own=$work/own/package main=$work/main/package program
  mkdir -p "$own" "$main"
  cp "${programs[@]}" LICENSE "$own"
  jq --arg os $platform --arg cpu "$cpu" '. + {name: "\(.name)-\($os)-\($cpu)", os: [$os], cpu: [$cpu]}' <<< "$package" > "$own/package.json"
  tar_as own package "immune-forge-$platform-$cpu-$version.tgz"

  cp README.md LICENSE "$main"
  for program in immune-{forge,harness}; do install -m 755 packaging/npm/launch.js "$main/$program.js"; done
  jq '. + {bin: {"immune-forge": "immune-forge.js", "immune-harness": "immune-harness.js"}}' <<< "$package" > "$main/package.json"
  tar_as main package "immune-forge-$version.tgz"
}

archive
bundle
wheel
npm_packages
