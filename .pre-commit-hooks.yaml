# regraft reads the whole module graph, so no hook takes file names.
- id: regraft
  name: regraft check
  description: Fails on errors, such as a moved block that the provider cannot follow.
  entry: regraft check
  language: rust
  files: (\.(tf|tofu|tfvars|hcl)(\.json)?|\.ya?ml|(^|/)regraft\.toml)$
  pass_filenames: false

- id: regraft-fix
  name: regraft fix
  description: Applies every patch that destroys nothing.
  entry: regraft fix
  language: rust
  files: (\.(tf|tofu|tfvars|hcl)(\.json)?|\.ya?ml|(^|/)regraft\.toml)$
  pass_filenames: false
