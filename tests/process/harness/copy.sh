# shellcheck shell=bash disable=SC2016
# The test must pass on the base and on the fix, or the fix would not be promoted.
copy_has() { add_test holds "$1" "$2" && commit && fix && promote && say "$1"; }

project && git tag v1
copy_has "the history and the tags" '[ "$(git describe --tags --abbrev=0)" = v1 ] && [ -z "$(git status --porcelain)" ] && git tag left'
[ "$(git tag)" = v1 ]
project
copy_has "a fresh temporary folder, and CI" '[ "$CI" = true ] && mkdir "$TMPDIR/once"'
TOP_SETTINGS='link = [".env"]' project && echo .env > .gitignore && echo MODE=test > .env
copy_has "a linked file" 'grep -q test .env'

say A link back into the project leads into the copy, and so does a path in an editable install.
TOP_SETTINGS='link = ["vendor"]' project && echo vendor > .gitignore && mkdir -p vendor/scope && ln -s ../../src vendor/scope/guard && echo "$PWD/src" > vendor/guard.pth
add_test holds workspace 'cmp vendor/scope/guard/words src/words && [ "$(cat vendor/guard.pth)" = "$PWD/src" ]' && commit && fix && promote

say A submodule is at the commit of each version.
rm -rf "$top/lists" && git init -q "$top/lists" && (cd "$top/lists" && echo ../ > words && commit)
project && git -c protocol.file.allow=always submodule -q add "$top/lists" src/lists && ln -sf lists/words src/words && commit
echo ..%2f >> src/lists/words && add_test refuses 'escaped slash' ..%2fa && promote

say Every edit is seen.
for flag in --assume-unchanged --skip-worktree; do
  project && fix && promote && commit && git update-index $flag src/words && words && exits 1 check && said reopened
done

say A sparse checkout with CRLF gives the same decision as a plain one.
project && mkdir docs && echo guide > docs/guide && add_test holds docs 'test -f docs/guide' && commit
rm -rf ../other && git clone -q --config core.autocrlf=true . ../other
fix && promote && cd ../other && git sparse-checkout set src tests
printf '..%%2f\r\n' >> src/words && printf "refuses 'escaped slash' '..%%2fa'\r\n" >> tests/paths.test && promote
cmp .immune/ledger.jsonl ../project/.immune/ledger.jsonl

say A project may lie in a folder, and a check from the top covers it.
project && mkdir -p services/paths && git mv src tests immune.toml services/paths && commit
(cd services/paths && fix && cd src && promote) && commit && test -s services/paths/.immune/ledger.jsonl
(cd services/paths && words)
brief check
git reset -q --hard && git rm -qr services
brief check
