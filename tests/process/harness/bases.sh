# shellcheck shell=bash
base_is() { exits 0 check && said "with $(git rev-parse --short=10 "$1")"; }

say On main, a stale develop is not the base. With nothing changed, the last commit is checked.
project && git branch develop && commit One && commit Two && base_is HEAD^ && echo > notes && base_is HEAD && rm notes

say In git-flow, a feature is compared with develop, and a hotfix with main.
git switch -q develop && git merge -q main && commit Two
git switch -qc feature && commit Three && base_is develop
git switch -qc hotfix main && commit Four && base_is main

say A branch from a release branch is compared with that.
git switch -qc release/1.2 main && commit Five && git switch -qc backport && commit Six && base_is release/1.2

say A fork that is behind is compared with its upstream, and unpushed commits are part of the change.
project && git clone -q --bare . ../fork && commit One && git clone -q ../fork ../work && cd ../work
git remote add upstream ../project && git fetch -q upstream
git switch -qc topic upstream/main && commit Two && base_is upstream/main
git switch -q main && commit Three && base_is origin/main

say The default branch of a remote may be a topic.
git switch -q topic && git push -q origin topic 2> /dev/null && git remote set-head origin topic && base_is upstream/main

say Where history does not tell, it asks.
project && git branch develop && commit One && git switch -q develop && commit Two && git switch -qc both && git merge -q main -m Both
brief check
