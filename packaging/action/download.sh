#!/usr/bin/env bash
# A step of action.yml: takes the programs from the release that the action is used at. Where there
# is none, it gives the key under which a build of these sources is cached.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"

programs=$RUNNER_TEMP/immune-forge/bin
mkdir -p "$programs"
echo "$programs" >> "$GITHUB_PATH"

case $(uname -s) in Darwin) system=apple-darwin ;; *) system=unknown-linux-gnu ;; esac
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
name=immune-forge-$version-$(uname -m | sed s/arm64/aarch64/)-$system
fetch() { curl --silent --fail --location --output "$RUNNER_TEMP/$1" "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF/$1"; }

if [ "$ACTION_REF" = "v$version" ] && fetch SHA256SUMS && fetch "$name.tar.gz"; then
  cd "$RUNNER_TEMP"
  grep -Fx "$(shasum -a 256 "$name.tar.gz")" SHA256SUMS > /dev/null ||
    { echo "::error::$name.tar.gz does not have the checksum that its release lists."; exit 2; }
  tar -xzf "$name.tar.gz" -C "$programs" --strip-components=1 "$name"/immune-{forge,harness}
else
  sources=$(find Cargo.toml Cargo.lock src examples -type f -exec shasum -a 256 {} + | sort | shasum -a 256)
  echo "key=$name-${ImageOS:-}-${sources%% *}" >> "$GITHUB_OUTPUT"
fi
