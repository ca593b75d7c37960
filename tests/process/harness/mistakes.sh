# shellcheck shell=bash
project && fix
brief judge -m holds --waive "*sapces=a typo"
brief judge -m holds --attack "*no such test"
brief judge -m holds --base nowhere
brief judge -m holds --held-out tests

project '[[suite]]' 'name = "lint"' 'run = "exit 127"' && fix
brief judge -m holds
project '[[suite]]' 'each = "smaples/*"' 'run = "true {file}"' && fix
brief judge -m holds

for mistake in 'atacks = ["*"]' 'must = "flag"' 'runner = "pytset"' 'max-failing = "a few"'; do
  project "$mistake"
  brief check
done
TOP_SETTINGS='link = ["vendor"]' project
brief check
project && echo '.*' > .git/info/exclude
brief judge -m holds

say A change cannot set its own terms.
project && fix && words % && printf '[known-failing]\n"*" = "all of them"\n' >> immune.toml
brief judge -m holds --attack "*escaped*"

say init leaves what is there, and outlines what it does not know.
brief init
rm immune.toml
brief init
