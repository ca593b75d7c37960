# Builds every package for a tag, and makes a draft release of them. It publishes to no registry.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: See that the tag names this version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: packaging/release.sh dist
      - name: Install the wheel, and judge the example with it
        run: |
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install --no-index dist/*.whl
          PATH=$RUNNER_TEMP/python/bin:$PATH examples/try.sh
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist
  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Make the draft
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        # Each system has made the one npm package that is the same for all.
        run: |
          mkdir dist
          find built -type f -exec cp {} dist ';'
          (cd dist && shasum -a 256 -- *) > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --notes "See CHANGELOG.md." dist/* SHA256SUMS
