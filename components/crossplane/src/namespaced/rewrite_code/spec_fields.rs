//! Rewrites the lines of code that set the deletion policy or the provider config of a resource.

use crate::manifests::policy::Policies;

use super::Language;
use crate::source_lines::{
    deletion_policy_value, field_value, indent, sets_field, starts_with_action,
};

/// Turns a line that sets `deletionPolicy` into one that sets `managementPolicies`. Returns `None`
/// if the line sets something else, or its value is not all on this line.
pub(super) fn rewrite_deletion_policy(line: &str, language: Language) -> Option<String> {
    let value = deletion_policy_value(line)?;
    if value.is_empty() || value.contains('#') || value.ends_with(['\\', '(', '{']) {
        return None;
    }
    // An unindented name is a KCL variable, which other lines read.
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

/// Adds the `kind` that a `providerConfigRef` needs now. `inner_lines` are those that are indented
/// under `line`. Returns `None` if there is nothing to add, or no certain place for it.
pub(super) fn add_config_kind(
    line: &str,
    inner_lines: &[&str],
    language: Language,
) -> Option<String> {
    let line_ending = &line[line.trim_end().len()..];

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

/// Returns the template that chooses the policies by the value of one `{{ action }}`.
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

/// Returns the KCL expression that chooses the policies by `value`, if that is one expression.
fn kcl_condition(line: &str, value: &str) -> Option<String> {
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

/// Prints policies as a list that is valid in both YAML and KCL.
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
