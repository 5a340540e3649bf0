#!/usr/bin/env bash
# Finds a regraft binary: the `binary` input, else this version's release, else a build of the action's own source.
# It must run on the bash 3.2 of macOS, and on Git Bash.
set -euo pipefail

source_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# The release workflow writes this file into the commit that it tags, so pinning the action pins the binary.
# Each line is a platform, a SHA-256 digest and a URL.
releases=$source_folder/action/release.txt
platform=$RUNNER_OS-$RUNNER_ARCH
suffix=
if [ "$RUNNER_OS" = Windows ]; then suffix=.exe; fi

fail() {
  echo "::error title=regraft::$1"
  exit 2
}

use() {
  echo "binary=$1" >>"$GITHUB_OUTPUT"
  exit 0
}

digest_of() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

if [ -n "${REGRAFT_INPUT_BINARY:-}" ]; then
  binary=$REGRAFT_INPUT_BINARY
  if [ -f "$binary" ]; then binary=$(cd "$(dirname "$binary")" && pwd)/$(basename "$binary"); fi
  if [[ $binary == *$'\n'* ]] || ! binary=$(type -P -- "$binary") || [ ! -x "$binary" ]; then
    fail "The input 'binary' names no executable file. Check its path and its mode, or leave it out."
  fi
  use "$binary"
fi

folder=$(mktemp -d "${RUNNER_TEMP//\\//}/regraft-install.XXXXXX")

if [ -f "$releases" ] && read -r _ digest url < <(grep "^$platform " "$releases"); then
  binary=$folder/regraft$suffix
  if curl --fail --silent --show-error --location --retry 3 --connect-timeout 15 --max-time 300 --output "$binary" "$url"; then
    if [ "$(digest_of "$binary")" != "$digest" ]; then
      rm "$binary"
      fail "$url does not have the digest that this version of the action pins, and was not run. Report this to its maintainers."
    fi
    chmod +x "$binary"
    use "$binary"
  fi
  echo "::warning title=regraft::$url could not be downloaded, so regraft is built from source."
fi

command -v cargo >/dev/null ||
  fail "This version has no binary for $platform, and the runner has no cargo to build one. Install Rust, or set the input 'binary'."

# Here, the checkout's own .cargo and rust-toolchain.toml have no say in the build.
cd "$source_folder"
cargo=(cargo)
needed=$(sed -n 's/^rust-version = "\([0-9.]*\)".*/\1/p' Cargo.toml)
present=$(cargo --version 2>/dev/null | cut -d ' ' -f 2) || present=0
if [ "$(printf '%s\n' "$needed" "$present" | sort -t . -k 1,1n -k 2,2n | head -n 1)" != "$needed" ]; then
  rustup toolchain install "$needed" --profile minimal --no-self-update ||
    fail "Building regraft needs Rust $needed. Install it, or set the input 'binary'."
  cargo=(rustup run "$needed" cargo)
fi
echo "Building regraft from source, which takes several minutes. A released version of the action downloads it."
"${cargo[@]}" build --release --locked --package regraft --bin regraft --target-dir "$folder" ||
  fail "regraft did not build; the log has the cause. Use a released version of the action, or set the input 'binary'."
use "$folder/release/regraft$suffix"
