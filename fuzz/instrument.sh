#!/usr/bin/env bash
# Wraps rustc, and adds libFuzzer's counters to regraft's own code. The dependencies of an ordinary build serve as they are.
set -euo pipefail

case " $* " in
*" --crate-name regraft "* | *" --crate-name fuzz "*)
  exec "$@" -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table
  ;;
*) exec "$@" ;;
esac
