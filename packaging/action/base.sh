#!/usr/bin/env bash
# A step of action.yml: finds the commit that the change would land on, and fetches the history.
set -euo pipefail

fail() { echo "::error::$1"; exit 2; }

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
echo "commit=$commit" >> "$GITHUB_OUTPUT"
