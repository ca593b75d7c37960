# shellcheck shell=bash
say With no known runner, each test file is a case. init names those that fail, and excuses none.
cd "$top" && git init -q project && cd project && mkdir src tests && words
# shellcheck disable=SC2016
echo '! printf "%s\n" "$1" | grep -qFf src/words' > src/admits.sh
echo 'sh src/admits.sh a%20b' > tests/test_spaces.sh && echo 'cat local/names' > tests/test_names.sh && echo 'exit 77' > tests/test_later.sh
mkdir local && touch local/names && echo local > .gitignore && commit
brief init | sed 's/^  tests: .*//' && tail -n 3 immune.toml
rm tests/test_names.sh && commit

say It says why no test shows the flaw.
words ..%2f && brief judge -m holds
echo '! sh src/admits.sh ../b' > tests/test_dots.sh && brief judge -m holds

say New settings can be tried, and nothing is then recorded.
rm -r .immune && echo '! sh src/admits.sh ..%2fa' > tests/test_dots.sh && sed -i '1i max-lines-changed = 0' immune.toml
brief judge -m holds --attack '*dots*' --try-settings && ls -A
brief judge -m holds --attack '*dots*'
