# shellcheck shell=bash
script() { echo "$2" > "$top/$1"; }
reported() { project && script report.sh '! sh src/admits.sh ..%2fa' && exits 0 attack ../report.sh -m 'escapes are refused'; }
# Saves the working tree's changes as a patch, and takes them back.
patch_as() { git add -A && git diff --cached > "$top/$1" && git reset -q --hard; }

say Only a script that shows a flaw each time is stored.
project
script idle.sh '! sh src/admits.sh ../a' && brief attack ../idle.sh -m holds
script typo.sh 'no-such-program' && exits 3 attack ../typo.sh -m holds && said 'could not start'
script quiet.sh 'exit 1' && brief attack ../quiet.sh -m holds --shows LEAK
script input '..%2fa' && brief attack ../input -m holds
git status --porcelain
script hang.sh 'test ! -e src/words || sleep 100' && brief attack ../hang.sh -m 'it ends' --timeout 1

say An open attack holds up nothing. A fix needs no test and no message, and then binds each change.
reported && commit && brief status && brief check
words '~' && brief judge
words ..%2f && brief judge && exits 0 check && commit
words && brief check --approved
say Its sealed copy goes on counting after an edit that the owner approved.
words ..%2f && echo true > .immune/attacks/report.sh && brief check && exits 0 check --approved && commit
words && exits 1 check --approved && said reopened

say A fix for one attack leaves another open.
reported && script other.sh '! sh src/admits.sh "~root"' && exits 0 attack ../other.sh -m 'homes are refused'
words ..%2f && brief judge
say The copy in the base is the one that counts.
reported && commit && echo 'grep -q "~" src/words' > .immune/attacks/report.sh && words '~' && exits 1 judge

say Of candidates that are otherwise equal, the smallest wins.
reported && commit
words % && patch_as wide.patch
words '~' && patch_as idle.patch
words ..%2f '~' && patch_as large.patch
words ..%2f && patch_as neat.patch
words ..%2f && echo '# more' >> immune.toml && patch_as settings.patch
sed -e 's/$/\r/' -e '/^diff /d; /^index /d; s|^\(...\) [ab]/|\1 |' "$top/neat.patch" > "$top/twin.patch"
echo 'no patch' > "$top/prose.patch"
git switch -qc theirs && words ..%2f '~' '$' && commit && git switch -q -
brief judge --candidate ../*.patch theirs
git status --porcelain && exits 1 check && git apply ../neat.patch && exits 0 check
brief judge --candidate ../neat.patch --apply
git checkout -q . && git clean -fdq
brief judge --candidate ../wide.patch ../idle.patch --json
brief judge --candidate ../prose.patch
brief judge --candidate ../none.patch
exits 0 judge --candidate ../twin.patch --candidate theirs --apply --format markdown && grep '^|' "$top/printed" && cat src/words

say A binary file at the end of a patch is laid too, and a broken one is not dropped.
reported && commit && words ..%2f && printf '\0\1' > tests/zeros && git add -A && git diff --cached --binary > "$top/whole" && git reset -q --hard
printf %s "$(cat "$top/whole")" > "$top/trimmed" && sed '/^literal 2$/{n;s/./A/;}' "$top/whole" > "$top/broken"
exits 2 judge --candidate ../broken && said 'corrupt binary patch'
exits 0 judge --candidate ../trimmed --apply && printf '\0\1' | cmp - tests/zeros
