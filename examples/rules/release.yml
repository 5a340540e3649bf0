# Pushing a tag such as v1.0.0 tests the rule and publishes it, with the lines that its users paste.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  # Put in the repository that you get regraft from.
  REGRAFT_REPOSITORY: OWNER/regraft
  REGRAFT_VERSION: "v{version}"
  FILE: "{file}"

jobs:
  release:
    name: Test and publish
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write # For the release.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install regraft
        run: |
          gh release download "$REGRAFT_VERSION" --repo "$REGRAFT_REPOSITORY" --pattern regraft-Linux-X64 --output "$RUNNER_TEMP/bin/regraft"
          chmod +x "$RUNNER_TEMP/bin/regraft"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Build and test
        run: |
          {setup}
          regraft rule build
          regraft rule test
      - name: Publish
        run: |
          cat >"$RUNNER_TEMP/notes.md" <<NOTES
          Add this to \`regraft.toml\`:

          \`\`\`toml
          [[rule]]
          url = "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME/$FILE"
          sha256 = "$(sha256sum "$FILE" | cut -d ' ' -f 1)"
          \`\`\`
          NOTES
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file "$RUNNER_TEMP/notes.md" "$FILE"
        env:
          GH_TOKEN: ${{ github.token }}
