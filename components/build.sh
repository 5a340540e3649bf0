#!/usr/bin/env bash
# Builds the programs of components/ and compiles the data of providers/, into components/dist.
# It also builds the probe with which tests/rules calls the newest world.
# With --check, compares the result with what is there instead.
#
# The bytes depend on the compiler, so it is always Rust 1.96.0: from rustup where it can, else from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."

RUST=1.96.0
TARGET=wasm32-unknown-unknown
PROBE=tests/rules/probe-1.1.wasm
TOOLCHAIN=${XDG_CACHE_HOME:-$HOME/.cache}/regraft/rust-$RUST

if [ ! -x "$TOOLCHAIN/bin/cargo" ]; then
  if command -v rustup >/dev/null && rustup toolchain install "$RUST" --profile minimal --target "$TARGET" --no-self-update >/dev/null 2>&1; then
    TOOLCHAIN=$(rustup run "$RUST" rustc --print sysroot)
  elif command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$TOOLCHAIN" -c conda-forge --override-channels "rust=$RUST" "rust-std-$TARGET=$RUST" >/dev/null
  else
    echo "Rust $RUST with the $TARGET target is missing. Install rustup or micromamba, and run this again." >&2
    exit 2
  fi
fi

build=${CARGO_TARGET_DIR:-target}/components
out=$build/dist
rm -rf "$out"
mkdir -p "$out"

# Registry folders are named after their host, so each is mapped by itself.
flags=("--remap-path-prefix=$PWD=.")
cargo fetch --quiet --locked
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
  flags+=("--remap-path-prefix=$registry=registry")
done

# Compiles the package regraft-$1, and puts its core module at $2.
compile() {
  CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f'; echo "${flags[*]}") RUSTC=$TOOLCHAIN/bin/rustc "$TOOLCHAIN/bin/cargo" rustc --quiet --locked \
    --package "regraft-$1" --crate-type cdylib --target "$TARGET" --profile component --target-dir "$build"
  install -m 644 "$build/$TARGET/component/regraft_$1.wasm" "$2"
}

for manifest in components/*/Cargo.toml; do
  name=$(basename "$(dirname "$manifest")")
  [ "$name" = sdk ] || compile "$name" "$out/$name.wasm"
done
compile probe "$build/probe.wasm"
cargo run --quiet --locked --example componentize -- "$out" "$build/probe.wasm"

if [ "${1:-}" = --check ]; then
  diff -r "$out" components/dist || { echo "components/dist is stale. Run components/build.sh, and commit the result." >&2; exit 1; }
  cmp "$build/probe.wasm" "$PROBE" || { echo "$PROBE is stale. Run components/build.sh, and commit the result." >&2; exit 1; }
else
  rm -f components/dist/*
  cp "$out"/* components/dist/
  cp "$build/probe.wasm" "$PROBE"
fi
