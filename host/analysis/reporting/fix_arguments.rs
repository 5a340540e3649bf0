//! Turns a configuration back into flags, for the `regraft fix` commands that a report suggests.
//!
//! A suggested command must produce the same patches as the check, so it repeats the check's
//! options. The arguments are stored unquoted in the report, and quoted when it is rendered.

use std::path::Path;

use crate::workspace::{Config, RuleSource, StateFile, Workspace, path};

/// Returns the arguments that reproduce this configuration when `regraft fix` runs at the
/// repository root.
///
/// Each flag and its value are separate items. The paths in scope come last:
///
/// ```text
/// ["--select", "aws", "--set", "a=b", "envs/prod"]
/// ```
pub(super) fn for_config(config: &Config, workspace: &Workspace) -> Vec<String> {
    let from_file = workspace.config().unwrap_or_default();

    let mut states = Vec::new();
    for StateFile { root, file } in &config.state {
        states.push(format!("{}={}", root.display(), file.display()));
    }
    let mut settings = Vec::new();
    for (key, value) in &config.set {
        settings.push(format!("{key}={value}"));
    }
    let rules = extra_rules(config, &from_file, workspace);
    let schemas = extra_schemas(config, &from_file, workspace);

    let mut arguments = Vec::new();
    push_flag(&mut arguments, "--select", &config.select);
    push_flag(&mut arguments, "--ignore", &config.ignore);
    push_flag(&mut arguments, "--address", &config.address);
    push_flag(&mut arguments, "--state", &states);
    push_flag(&mut arguments, "--base", config.base.as_slice());
    push_flag(&mut arguments, "--engine", &config.engine);
    push_flag(&mut arguments, "--to", &config.to);
    push_flag(&mut arguments, "--set", &settings);
    push_flag(&mut arguments, "--rule", &rules);
    push_flag(&mut arguments, "--schema", &schemas);

    for folder in &workspace.scope {
        if folder.starts_with('-') {
            // Add `./` so that the path is not parsed as a flag.
            arguments.push(format!("./{folder}"));
        // `.` is the whole repository, which is the default.
        } else if folder != "." {
            arguments.push(folder.clone());
        }
    }
    arguments
}

/// Adds a flag once for each of its values.
fn push_flag(arguments: &mut Vec<String>, flag: &str, values: &[String]) {
    for value in values {
        arguments.push(flag.to_owned());
        arguments.push(value.clone());
    }
}

/// Lists the rule files that `regraft.toml` does not load already.
fn extra_rules(config: &Config, from_file: &Config, workspace: &Workspace) -> Vec<String> {
    let mut rules = Vec::new();
    for file in config.rule.iter().filter_map(RuleSource::path) {
        let rule = path_from_top(file, workspace);
        if !from_file
            .rule
            .iter()
            .filter_map(RuleSource::path)
            .any(|known| known.as_os_str() == rule.as_str())
        {
            rules.push(rule);
        }
    }
    rules
}

/// Lists the schema files that `regraft.toml` does not name already.
fn extra_schemas(config: &Config, from_file: &Config, workspace: &Workspace) -> Vec<String> {
    let mut schemas = Vec::new();
    for file in &config.schema {
        if !from_file.schema.contains(file) {
            schemas.push(path_from_top(file, workspace));
        }
    }
    schemas
}

/// Makes a path relative to the repository root. A path outside the repository is unchanged.
fn path_from_top(file: &Path, workspace: &Workspace) -> String {
    path::relative(&workspace.top, file).unwrap_or_else(|| file.display().to_string())
}
