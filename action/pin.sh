#!/usr/bin/env bash
# pin.sh FOLDER URL: prints the release.txt that install.sh reads, for the binaries in FOLDER once they are at URL.
set -euo pipefail

for binary in "$1"/regraft-*; do
  name=${binary##*/}
  platform=${name#regraft-}
  digest=$(sha256sum <"$binary")
  echo "${platform%.exe} ${digest%% *} $2/$name"
done
