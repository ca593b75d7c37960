# shellcheck shell=bash
export jobs=1
fixed() { project && fix && promote && commit "Refuse escapes"; }
weaken() { sed -i 's/\.\.%2fa/..\/a/' tests/paths.test; }

say A weakened test passes, and does not let the fix be undone.
fixed && weaken
brief check
commit && words
show check --approved
brief check --format markdown

say Nor does a weakened helper.
fixed && sed -i 's/^refuses() .*/refuses() { report 0 "\x241"; }/' tests/run.sh && exits 0 check && commit
words && exits 1 check && said 'reopened: "tests/paths.test::escaped slash"'

say The seal outlives a squash and the collection of garbage.
project && git switch -qc topic && fix && promote && commit && git switch -q main
git merge -q --squash topic > /dev/null && commit && git branch -qD topic && git reflog expire --expire=now --all && git gc -q --prune=now
weaken && commit && commit && words && exits 1 check && said reopened
git clone -q --depth 1 "file://$PWD" ../shallow && cd ../shallow
brief check

say A moved test needs approval once.
fixed && git mv tests/paths.test tests/escapes.test
brief check
exits 0 check --approved && commit && add_test admits deep a/b/c tests/escapes.test && exits 0 check
words && exits 1 check --approved && said reopened

say So do sealed tests that no longer fit the code.
fixed && git mv src/admits.sh src/guard.sh && sed -i s/admits.sh/guard.sh/ tests/run.sh
brief sync
brief check
exits 0 check --approved && commit && echo '# later' >> src/guard.sh && exits 0 check
weaken && commit && words && exits 1 check && said reopened

say Retiring an attack names it.
fixed && words && sed -i /escaped/d tests/paths.test && printf '[retired]\n"tests/paths.test::escaped slash" = "a proxy decodes"\n' >> immune.toml
brief check
commit
brief status

say A past fix is adopted.
project && fix && commit "Fix a path traversal (CVE-2026-0001)" && echo '# later' >> src/admits.sh && commit
brief adopt
brief adopt HEAD~1
exits 0 check && commit
brief status
exits 3 adopt HEAD~1
git restore .immune && weaken && commit && words && exits 1 check && said reopened

# One that the base lacks is judged as a fix.
project && git switch -qc next && fix && commit "Refuse escapes" && exits 0 adopt HEAD --base HEAD && commit
exits 1 check --base HEAD~2 && exits 0 sync --base HEAD~2 && exits 0 check --base HEAD~2

say No edit of the settings forgets an attack.
for edit in 's/^defense.*/defense = "other"/' 's|^tests = .*|tests = ["tests/run.sh", "tests/names.test"]|' 's|^tests = .*|tests = ["tests", "src/words"]|' 's|sh tests/run.sh {tests}|& \| sed s/^not.//|'; do
  project && fix && promote && commit && sed -i "$edit" immune.toml && exits 0 check --approved && commit
  sed -i /escaped/d tests/paths.test && words && exits 1 check --approved && said 'reopened: "tests/paths.test::escaped slash"'
done

say A sealed test follows a renamed file.
project && sed -i '1i [ -f src/admits.sh ] || exit 9' tests/run.sh && commit && fix && promote && commit
git mv src/admits.sh src/guard.sh && sed -i s/admits.sh/guard.sh/ tests/run.sh && brief check
words && sed -i 's/refuses .escaped/admits '\''escaped/' tests/paths.test && brief check --approved

say A test that follows a reworded answer must tell the fix from its absence.
project && echo 'grep -qFf src/words || echo "no way in"' > src/answer.sh && commit
# shellcheck disable=SC2016
sed -i '1i case $1 in *%2f*) echo "outside the folder"; exit; esac' src/answer.sh
add_test holds answered 'sh src/answer.sh ..%2fa | grep -q outside' && promote refused answered && commit
sed -i s/outside/beyond/ src/answer.sh tests/paths.test && brief check

say A title that is still written is lost, and one that is taken out is named.
project && sed -i 's/^refuses/# refuses/' tests/paths.test && brief check
sed -i /dots/d tests/paths.test && brief check
# shellcheck disable=SC2016
project && echo 'for name in b c; do admits "keeps $name" $name; done' >> tests/paths.test && commit
sed -i '2a return' tests/paths.test && exits 1 check && said 'no longer runs'
git checkout -q . && sed -i 's/ b c;/ b;/' tests/paths.test && exits 0 check && said 'keeps c'
