#!/usr/bin/env bash
# Turns the action's inputs into flags. It must run on the bash 3.2 of macOS.
set -euo pipefail

arguments=(github)

# add PREFIX LINES: one argument for each line that is not blank.
add() {
  local line
  while read -r line; do
    if [ -n "$line" ]; then arguments+=("$1$line"); fi
  done <<<"${2//$'\r'/}"
}

# add_list PREFIX TEXT: the same, for values that never hold a comma or a space.
add_list() {
  add "$1" "${2//[, ]/$'\n'}"
}

case ${REGRAFT_INPUT_ARTIFACT:-true} in
  true | false) ;;
  *)
    echo "::error title=regraft::The input 'artifact' must be true or false."
    exit 2
    ;;
esac

add_list --select= "${REGRAFT_INPUT_SELECT:-}"
add_list --ignore= "${REGRAFT_INPUT_IGNORE:-}"
add_list --engine= "${REGRAFT_INPUT_ENGINE:-}"
add_list --to= "${REGRAFT_INPUT_TO:-}"
add --base= "${REGRAFT_INPUT_BASE:-}"
add --set= "${REGRAFT_INPUT_SET:-}"
add --rule= "${REGRAFT_INPUT_RULE:-}"
add --schema= "${REGRAFT_INPUT_SCHEMA:-}"
add --fail-on= "${REGRAFT_INPUT_FAIL_ON:-}"
add --address= "${REGRAFT_INPUT_ADDRESS:-}"
add --state= "${REGRAFT_INPUT_STATE:-}"
add --plan= "${REGRAFT_INPUT_PLANS:-}"
add --allow= "${REGRAFT_INPUT_ALLOW:-}"
add --mode= "${REGRAFT_INPUT_MODE:-}"
add --max-pull-requests= "${REGRAFT_INPUT_MAX_PULL_REQUESTS:-}"
add --author= "${REGRAFT_INPUT_AUTHOR:-}"
arguments+=(--)
add "" "${REGRAFT_INPUT_PATHS:-}"

exec "$REGRAFT_BINARY" "${arguments[@]}"
