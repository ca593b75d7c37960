# shellcheck shell=bash
# shellcheck disable=SC2016
# Saves the working tree's changes as a patch, and takes them back.
patch_as() { git diff > "$top/$1" && git checkout -q .; }
cat > "$top/report.sh" <<'END'
name='~root/.ssh'
sh src/admits.sh "$name" || exit 0
case $name in '~'*) exit 1 ;; esac
END
project && brief attack ../report.sh -m 'homes are refused' && commit

say A fix of the one input is rejected, and the printed command runs a variant.
words '~root' && brief judge
code=0 && sh -c "$(sed -n 's/.*To run the first: \(.*\); rm .*/\1/p' "$top/printed")" || code=$?
echo "exit $code" && rm variant-report.sh
exits 0 judge --waive 'variants of .immune/attacks/report.sh=they are harmless' && brief check
git clean -fdq && patch_as narrow.patch

say The wider fix wins, though it is longer and its header has wrong counts.
words '~' '$' && patch_as wide.patch && sed -i.orig 's/^@@ .* @@/@@ -1,7 +1,9 @@/' "$top/wide.patch"
brief judge --candidate ../narrow.patch ../wide.patch --apply && commit

say A later change cannot keep only the special case.
words '~root/.ssh' && brief check

say A script that only wants a refusal is told so, and one that is broken is not stored.
git checkout -q . && echo '! sh src/admits.sh "a|b"' > "$top/refusal.sh" && brief attack ../refusal.sh -m 'pipes are refused'
printf '%s\n' 'sh src/admits.sh a' 'then' > "$top/typo.sh" && exits 3 attack ../typo.sh -m holds && said 'could not run'

say Where no variant tells two fixes apart, the one that quotes the input loses, though it is shorter.
project && exits 0 attack ../report.sh -m 'homes are refused' && commit
words '~' && sed -i '1i : "root"' src/admits.sh && patch_as quoting.patch && words '~' '$' '!' && patch_as general.patch
exits 0 judge --candidate ../quoting.patch ../general.patch && said 'PROMOTED     "general.patch"' && said 'quotes more'

say A fix that turns a harmless input into the attack is rejected.
cat > "$top/climb.sh" <<'END'
case $(sh src/clean.sh '../a') in *../*) exit 1 ;; esac
END
project && echo 'printf "%s\n" "$1"' > src/clean.sh && commit && exits 0 attack ../climb.sh -m 'no path climbs'
echo 'printf "%s\n" "$1" | sed -E ":a; s|\.\./||; ta; s|%2f|/|g"' > src/clean.sh && exits 1 judge && said '"..%2fa"'

say A fix that quotes a part of the input is tried with that part edited.
sed 's|~root/.ssh|~alpha-bravo-charlie-delta-foxtrot-1234-hotel|' "$top/report.sh" > "$top/long.sh"
project && exits 0 attack ../long.sh -m 'homes are refused' && commit
sed -i '1i case $1 in *"1234"*) exit 1 ;; esac' src/admits.sh && brief judge

say Where no variant tells two fixes apart, the one that passes the test of its rival wins, though it is longer.
project && exits 0 attack ../report.sh -m 'homes are refused' && commit
words '~' && patch_as short.patch && words '~' '$' && add_test refuses variables '$HOME/.ssh' && patch_as tested.patch
exits 0 judge --candidate ../short.patch ../tested.patch && said 'PROMOTED     "tested.patch"' && said 'test: "tests/paths.test::variables"'
