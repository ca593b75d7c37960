# shellcheck shell=bash
export jobs=1
project && fix && words %
exits 1 judge -m holds --attack "*escaped*"
say After an edit to the code, the old code is run only to rule out luck.
words ..%2f
show judge -m holds --attack "*escaped*"
exits 0 judge -m holds --attack "*escaped*" --no-cache && said ', and 0 reused'
say check reuses only what the base alone gave.
exits 0 check && said ', and 1 reused'

say A change to prose runs the tests too, since the code may read it.
project && echo Hello > README.md
show check

say A kept result goes by the linked files and the environment.
TOP_SETTINGS='link = ["vendor"]' project 'env = ["STRICT"]' && echo vendor > .gitignore && mkdir vendor && echo yes > vendor/flag
# shellcheck disable=SC2016
add_test holds flag 'grep -q yes vendor/flag && [ -z "${STRICT:-}" ]' && commit && fix && promote
STRICT=1 exits 1 judge -m holds --attack "*escaped*"
echo no > vendor/flag && exits 1 judge -m holds --attack "*escaped*"

say No stale build is tested.
TOP_SETTINGS='build = ["out"]' project 'env = ["STALL", "WORD"]' "readable = ['$top/stall']"
cat > tests/build.sh <<'END'
mkdir -p out
for source in src/*.list; do
  built=out/${source#src/}
  [ -e "$built" ] && [ ! "$source" -nt "$built" ] || { : > "$built"; [ ! -e "$STALL" ] || [ "$built" != out/b.list ] || sleep 900; echo "${WORD:-../}" | cat - "$source" Makefile > "$built"; }
done
cat out/*.list > src/words
END
echo out > .gitignore && touch Makefile && echo ../ > src/a.list && sed -i 's|^run = "|run = "sh tests/build.sh; |' immune.toml && commit
export STALL=$top/stall
add_test refuses 'escaped slash' ..%2fa && echo ..%2f > src/b.list && promote
say - After an edit of the same size and time.
cp -p src/b.list "$top/time" && git add src && echo ..%2g > src/b.list && touch -r "$top/time" src/b.list
exits 1 judge -m holds --attack "*escaped*"
say - After a source file is deleted.
echo ..%2f > src/b.list && promote && rm src/b.list && echo >> src/admits.sh
exits 1 judge -m holds --attack "*escaped*"
say - After the environment or a build script has changed.
echo ..%2f > src/b.list && WORD=%20 exits 1 judge -m holds --attack "*escaped*" && said spaces && promote
rm src/b.list && echo ..%2f > Makefile && promote && git restore Makefile
say - After a kill in the middle of a build.
printf '..%%2f\n..%%5c\n' > src/b.list && touch "$STALL"
immune-harness judge -m holds > /dev/null 2>&1 &
until [ -n "$(find "$XDG_CACHE_HOME" -name b.list -path '*/out/*' -empty)" ]; do kill -0 $! && sleep 0.05; done
kill -9 $! && { wait $! || true; } 2> /dev/null
rm "$STALL" && promote
[ -z "$(find "$XDG_CACHE_HOME" -name 'once-*')" ]
