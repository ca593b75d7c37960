#!/usr/bin/env bash
# A step of action.yml: finds the commit that the change would land on, and fetches the history.
set -euo pipefail

fail() { echo "::error::$1"; exit 2; }

# In a `container:` job the checkout and its submodules belong to another user.
git rev-parse --git-dir > /dev/null 2>&1 || git config --global --add safe.directory '*'

base=${BASE:-}
if [ -z "$base" ]; then
  case $GITHUB_EVENT_NAME in
    pull_request)
      [ "$(git rev-parse HEAD)" = "$GITHUB_SHA" ] ||
        fail "Check out the pull request's merge commit, as actions/checkout does by default, or set the input 'base'."
      # The commit itself names its parents even where a shallow clone hides them from HEAD^1.
      base=$(git cat-file commit HEAD | sed -n '2s/^parent //p')
      ;;
    merge_group) base=$(jq -r '.merge_group.base_sha // empty' "$GITHUB_EVENT_PATH") ;;
    push) base=$(jq -r '.before // empty | select(test("[^0]"))' "$GITHUB_EVENT_PATH") ;;
  esac
  [ -n "$base" ] || fail "This event has no commit to compare with. Set the input 'base'."
fi

if [ -n "$TOKEN" ] && ! git config --get-urlmatch http.extraheader "$GITHUB_SERVER_URL/" > /dev/null; then
  credentials=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
  export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader"
  export GIT_CONFIG_VALUE_0="AUTHORIZATION: basic $credentials"
fi
# The sealed tests of every remembered attack are in the history.
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
  git fetch --quiet --tags --unshallow origin "$(git rev-parse HEAD)" ||
    fail "The history could not be fetched. Check out with 'fetch-depth: 0'."
fi
if ! commit=$(git rev-parse --quiet --verify --end-of-options "$base^{commit}"); then
  git fetch --quiet --no-tags --end-of-options origin "$base" ||
    fail "The base could not be fetched. Check out with 'fetch-depth: 0', or set the input 'base'."
  commit=$(git rev-parse --verify 'FETCH_HEAD^{commit}')
fi
# The check has no token, so whatever git would fetch later is fetched now.
if [ "$(git config remote.origin.promisor)" = true ]; then
  git fetch --quiet --refetch --no-filter origin "$(git rev-parse HEAD)" "$commit" ||
    fail "The files of earlier commits could not be fetched. Check out with no 'filter' and no 'sparse-checkout'."
fi
if git config filter.lfs.process > /dev/null && git grep --quiet filter=lfs HEAD "$commit" -- ':(glob)**/.gitattributes'; then
  git lfs fetch --all origin HEAD "$commit" || fail "The LFS files could not be fetched."
fi
# shellcheck disable=SC2016
git submodule --quiet foreach --recursive '[ "$(git rev-parse --is-shallow-repository)" = false ] || git fetch --quiet --unshallow origin "$sha1"'
git ls-tree -r -z "$commit" | while IFS=$'\t' read -r -d '' entry path; do
  if [[ $entry == 160000* && -e $path/.git ]] && ! git -C "$path" cat-file -e "${entry##* }" 2> /dev/null; then
    git -C "$path" fetch --quiet origin "${entry##* }" || fail "A submodule's commit in the base could not be fetched."
  fi
done
echo "commit=$commit" >> "$GITHUB_OUTPUT"
