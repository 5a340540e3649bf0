name: The action on the examples

on:
  pull_request:
  workflow_dispatch:

permissions: {}

concurrency:
  group: examples-${{ github.ref }}
  cancel-in-progress: true

jobs:
  regraft:
    name: regraft on ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, macos-latest, windows-latest]
      # They share one comment.
      max-parallel: 1
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
      pull-requests: write # For the scorecard.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: regraft
        uses: ./
        with:
          paths: examples
          fail-on: never
      - name: The patch applies
        shell: bash
        run: git apply --check "$PATCH"
        env:
          PATCH: ${{ steps.regraft.outputs.patch }}
