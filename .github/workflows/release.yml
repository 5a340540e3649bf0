# Releases the version in Cargo.toml. The tag is on a commit that adds the binaries' digests, and that no branch has:
# a tag of the action downloads exactly these binaries, and a branch builds its own source.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release

jobs:
  build:
    name: Build for ${{ matrix.platform }}
    strategy:
      matrix:
        # A platform is a runner's RUNNER_OS and RUNNER_ARCH.
        include:
          - { platform: Linux-X64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: Linux-ARM64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: macOS-X64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: macOS-ARM64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: Windows-X64, runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build, and try the binary
        shell: bash
        run: |
          rustup target add "$TARGET"
          cargo build --release --locked --package regraft --bin regraft --target "$TARGET"
          mkdir binaries
          cp "target/$TARGET/release/regraft$SUFFIX" "binaries/regraft-$PLATFORM$SUFFIX"
          "binaries/regraft-$PLATFORM$SUFFIX" check examples --fail-on never
        env:
          CC_aarch64_unknown_linux_musl: musl-gcc
          PLATFORM: ${{ matrix.platform }}
          SUFFIX: ${{ matrix.suffix }}
          TARGET: ${{ matrix.target }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.platform }}
          path: binaries
          if-no-files-found: error

  publish:
    name: Tag and publish
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # For the tag and the release.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: binaries
          merge-multiple: true
      - name: Pin the digests, tag and publish
        run: |
          tag=v$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
          action/pin.sh binaries "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$tag" >action/release.txt
          (cd binaries && sha256sum regraft-* >SHA256SUMS)
          git add action/release.txt
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Release $tag"
          gh auth setup-git
          git push origin "HEAD:refs/tags/$tag"
          gh release create "$tag" --verify-tag --generate-notes binaries/*
        env:
          GH_TOKEN: ${{ github.token }}
