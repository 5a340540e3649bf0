#!/usr/bin/env bash
# Fuzzes one target, for ten minutes unless a flag says otherwise. Needs Linux, stable Rust and a C++ compiler.
# Usage: fuzz/run.sh TARGET [LIBFUZZER_FLAG...]
set -euo pipefail
cd "$(dirname "$0")/.."

export FUZZ_TARGET=${1:?name a target from fuzz/targets/mod.rs}
shift
out=${CARGO_TARGET_DIR:-target}
export FUZZ_CORPUS=$out/fuzz/$FUZZ_TARGET

RUSTC_WORKSPACE_WRAPPER=$PWD/fuzz/instrument.sh cargo build --locked --features fuzz --example fuzz
exec "$out/debug/examples/fuzz" -max_total_time=600 -max_len=8192 -timeout=60 -print_final_stats=1 \
  -artifact_prefix="$FUZZ_CORPUS-" "$@" "$FUZZ_CORPUS"
