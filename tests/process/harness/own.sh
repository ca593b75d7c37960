# shellcheck shell=bash
# The suite has a known runner, and the project's own command has a further step. `make` is a stand-in.
mkdir "$top/bin" && PATH=$top/bin:$PATH
cat > "$top/bin/make" <<'END'
#!/bin/sh
test -f Makefile && tail -n +2 Makefile | sh -e
END
chmod +x "$top/bin/make"
project && sed -i.orig 's/^name = .*/runner = "pytest"/' immune.toml && rm immune.toml.orig && echo 'all = "tests/*.test"' >> immune.toml
printf 'test:\n\tsort -c src/words 2> /dev/null\n\tsh tests/run.sh tests/paths.test\n' > Makefile && commit

say A step that the suite lacks stops a change and a fix.
words '~' && exits 0 check
fix && echo '#' >> src/words && brief check && exits 1 judge -m holds

say A change cannot remove the command unseen.
mv Makefile "$top" && exits 1 check && said 'test command fails' && mv "$top/Makefile" .

say Where it fails on the base too, the printed line leaves it out, and each verdict says so.
git clean -fdq && commit && echo hello > README && brief check
sed -n '/\[left-out\]/,+1p' "$top/printed" >> immune.toml && commit && echo again > README && brief check

say A test that is known to fail excuses no check that comes before the tests.
project && sed -i.orig 's/^name = .*/runner = "pytest"/' immune.toml && rm immune.toml.orig && add_test refuses later a
printf '%s\n' 'all = "tests/*.test"' '[known-failing]' '"*later" = "not yet"' >> immune.toml
printf 'test:\n\tsort -c src/words 2> /dev/null\n\tsh tests/run.sh tests/*.test; false\n' > Makefile && commit
words '~' && brief check && words '#' && exits 1 check && said 'test command fails'

say "A change's install gets no secret until the owner approves it."
# shellcheck disable=SC2016
TOP_SETTINGS='install = "test -n \"$NPM_TOKEN\" && test \"$NPM_CONFIG_REGISTRY\" = mirror"' project
echo '{}' > package.json && commit
export NPM_TOKEN=dummy-value NPM_CONFIG_REGISTRY=mirror
echo '{"dependencies": {"a": "1"}}' > package.json && fix && brief judge -m holds | grep -v installing
exits 0 judge -m holds --approved
NPM_TOKEN='' exits 3 judge -m holds --no-cache --waive '*plain=on purpose' && said 'could not be installed'

say "An install that prints the user's settings shows no token."
mkdir "$top/home" && echo '//mirror.invalid/:_authToken=dummy-in-a-file' > "$top/home/.npmrc"
TOP_SETTINGS='install = "cat ~/.npmrc; false"' project && echo '{}' > package.json && commit
echo '{"dependencies": {"a": "1"}}' > package.json && HOME=$top/home exits 1 check --approved && said '_authToken=[secret]'
