# shellcheck shell=bash
# Builds the release files, and uses each as someone would who has no Rust.
set -euxo pipefail
"$PROJECT/packaging/release.sh" dist
version=$(immune-forge --version | cut -d ' ' -f 2)
mkdir tools && ln -s "$(command -v git)" "$(command -v node)" tools
tries() { PATH=$PWD/$1:$PWD/tools:/usr/bin:/bin "$PROJECT/examples/try.sh" | grep PROMOTED; }

tar -xzf dist/*.tar.gz --strip-components=1 --one-top-level=archive
tries archive

unzip -q dist/*.mcpb -d bundle
[ "$(jq '.tools | length' bundle/manifest.json)" = 6 ]
server=$(jq -r '.server.mcp_config.command | sub("\\$\\{__dirname\\}"; "bundle")' bundle/manifest.json)
env -i "$server" < request | archive/immune-forge verify --require-promoted

python3 -m venv python && python/bin/pip install --quiet --no-index dist/*.whl
tries python/bin

npm install --offline --no-audit --no-fund --prefix npm ./dist/*.tgz
npm ci --offline --no-audit --no-fund --prefix npm
tries npm/node_modules/.bin
npm/node_modules/.bin/immune-forge < request | archive/immune-forge verify --require-promoted

# The action takes a release's programs only if their checksum is right, and otherwise builds.
release=$PWD/owner/name/releases/download/v$version
mkdir -p "$release" && cp dist/*.tar.gz "$release" && (cd "$release" && shasum -a 256 -- *) > sums && mv sums "$release/SHA256SUMS"
download() {
  rm -rf runner output && mkdir runner
  GITHUB_ACTION_PATH=$PROJECT GITHUB_SERVER_URL=file://$PWD GITHUB_PATH=$PWD/path GITHUB_OUTPUT=$PWD/output RUNNER_TEMP=$PWD/runner \
    ACTION_REPOSITORY=owner/name ACTION_REF=$1 bash "$PROJECT/packaging/action/download.sh"
}
download "v$version" && tries runner/immune-forge/bin
download main && grep ^key= output
echo >> "$(echo "$release"/*.tar.gz)"
if download "v$version"; then false; fi
