//! Rewrites lines of go-templating or KCL code that set `deletionPolicy` or `providerConfigRef`.
//!
//! Namespaced managed resources have no `deletionPolicy`, and their `providerConfigRef` requires a
//! `kind`. The parent module decides which lines belong to a resource's `spec`.

use crate::manifests::policy::Policies;

use super::Language;
use crate::source_lines::{
    deletion_policy_value, field_value, indent, sets_field, starts_with_action,
};

/// Converts a line that sets `deletionPolicy` into one that sets `managementPolicies`. Returns
/// `None` if the line sets something else, or if the value continues on another line.
///
/// ```yaml
///   deletionPolicy: Delete     # before
///   managementPolicies: ["*"]  # after
/// ```
pub(super) fn rewrite_deletion_policy(line: &str, language: Language) -> Option<String> {
    let value = deletion_policy_value(line)?;
    // Skip a value that may have a trailing comment or that continues on the next line.
    if value.is_empty() || value.contains('#') || value.ends_with(['\\', '(', '{']) {
        return None;
    }
    // Skip a top-level KCL variable, since renaming it would break the lines that read it.
    if indent(line) == 0 {
        return None;
    }

    let policies = match (value.trim_matches(['"', '\'']), language) {
        ("Orphan", _) => quoted_list(Policies::ORPHAN),
        ("Delete", _) => quoted_list(Policies::ALL),
        (action, Language::GoTemplate) => template_condition(action)?,
        (_, Language::Kcl) => kcl_condition(line, value)?,
    };

    let (before_key, after_key) = line.split_once("deletionPolicy")?;
    Some(format!(
        "{before_key}managementPolicies{}",
        after_key.replacen(value, &policies, 1)
    ))
}

/// Adds the required `kind` to a `providerConfigRef`. Returns `None` if there is nothing to add or
/// no safe place to add it.
///
/// `inner_lines` are the lines indented under `line`.
///
/// ```yaml
/// providerConfigRef:
///   kind: ClusterProviderConfig  # added
///   name: default
/// ```
pub(super) fn add_config_kind(
    line: &str,
    inner_lines: &[&str],
    language: Language,
) -> Option<String> {
    let line_ending = &line[line.trim_end().len()..];

    // The line must open a block: `providerConfigRef:` in YAML, or `providerConfigRef = {` in KCL.
    // A template action inside the block could emit its own `kind`.
    let kind_field = match (language, field_value(line, "providerConfigRef")) {
        (Language::GoTemplate, Some(""))
            if !inner_lines.iter().copied().any(starts_with_action) =>
        {
            "kind: ClusterProviderConfig"
        }
        (Language::Kcl, Some("{")) => "kind = \"ClusterProviderConfig\"",
        (Language::Kcl, _) => return add_kind_above_name(line, line_ending),
        _ => return None,
    };
    if inner_lines.iter().any(|inner| sets_field(inner, "kind")) {
        return None;
    }

    let inner_indentation = indentation(inner_lines.first()?);
    Some(format!(
        "{line}{inner_indentation}{kind_field}{line_ending}"
    ))
}

/// Puts `providerConfigRef.kind = ...` above a KCL line that sets `providerConfigRef.name`.
fn add_kind_above_name(line: &str, line_ending: &str) -> Option<String> {
    // Without a line break to copy, the two assignments would end up on one line.
    if !line_ending.contains('\n') {
        return None;
    }

    let keys = ["providerConfigRef", "spec.providerConfigRef"];
    let key = keys
        .iter()
        .find(|key| sets_field(line, &format!("{key}.name")))?;
    Some(format!(
        "{}{key}.kind = \"ClusterProviderConfig\"{line_ending}{line}",
        indentation(line)
    ))
}

/// Builds a Go template conditional that selects the management policies based on the value of
/// `action`. Returns `None` unless `action` is a single `{{ ... }}`.
fn template_condition(action: &str) -> Option<String> {
    let pipeline = action.strip_prefix("{{")?.strip_suffix("}}")?;
    if pipeline.contains("{{") {
        return None;
    }

    let pipeline = pipeline.trim_matches(['-', ' ']);
    let orphan = quoted_list(Policies::ORPHAN);
    let all = quoted_list(Policies::ALL);
    Some(format!(
        "{{{{ if contains \"Orphan\" (toString ({pipeline})) }}}}{orphan}{{{{ else }}}}{all}{{{{ \
         end }}}}"
    ))
}

/// Builds a KCL conditional that selects the management policies based on `value`. Returns `None`
/// unless `value` is a single complete expression.
fn kcl_condition(line: &str, value: &str) -> Option<String> {
    // `deletionPolicy: str` declares an attribute of a KCL schema, and sets nothing.
    let declares_attribute = line.contains(": str");
    if declares_attribute || value.contains(" = ") || !has_balanced_brackets(value) {
        return None;
    }

    let orphan = quoted_list(Policies::ORPHAN);
    let all = quoted_list(Policies::ALL);
    Some(format!("{orphan} if ({value}) == \"Orphan\" else {all}"))
}

fn has_balanced_brackets(text: &str) -> bool {
    [('(', ')'), ('{', '}'), ('[', ']')]
        .into_iter()
        .all(|(open, close)| text.matches(open).count() == text.matches(close).count())
}

/// Formats policies as a list literal that is valid in both YAML and KCL.
fn quoted_list(policies: Policies) -> String {
    let actions: Vec<String> = policies
        .actions()
        .iter()
        .map(|action| format!("\"{action}\""))
        .collect();
    format!("[{}]", actions.join(", "))
}

fn indentation(line: &str) -> &str {
    &line[..indent(line)]
}
