//! Reports a `ManagedResourceActivationPolicy` that activates a cluster-scoped kind but not its
//! namespaced equivalent.
//!
//! Crossplane installs only the kinds that a policy activates, so the cluster would reject the new
//! resources. The fix adds the missing entries.

use crate::manifests::kinds::Kinds;
use crate::manifests::object::Object;
use crate::manifests::settings::require_version_2;
use regraft_sdk::{Finding, Fix, Safety, Severity, Yaml, YamlEdit};

use super::Migration;
use crate::EXTENSIONS_GROUP;

pub const ID: &str = "crossplane/inactive-kind";
pub const PAGE: &str = include_str!("inactive_kind.md");

const POLICY_KIND: &str = "ManagedResourceActivationPolicy";

pub(super) fn check(migration: &Migration, findings: &mut Vec<Finding>) {
    for policy in migration
        .repository
        .objects_of_kind(EXTENSIONS_GROUP, POLICY_KIND)
    {
        let list = policy.get("spec.activate");
        let missing_entries = find_missing_entries(&migration.kinds, &list.items());
        let Some(first_missing) = missing_entries.first() else {
            continue;
        };

        findings.push(policy.finding(
            ID,
            Severity::Warning,
            &list,
            &message(policy, first_missing),
            fix(policy, &list, &missing_entries),
        ));
    }
}

/// Returns the namespaced equivalents of `entries` that no existing entry activates.
///
/// An entry consists of a plural kind or `*`, followed by a group:
///
/// ```text
/// buckets.s3.aws.upbound.io  needs  buckets.s3.aws.m.upbound.io
/// ```
fn find_missing_entries(kinds: &Kinds, entries: &[Yaml]) -> Vec<String> {
    let mut missing_entries = Vec::new();
    for entry in entries {
        let Some((plural, group)) = entry.text().split_once('.') else {
            continue;
        };
        let Some(new_group) = kinds.new_group(group) else {
            continue;
        };

        let twin = format!("{plural}.{new_group}");
        if !entries.iter().any(|other| activates(other.text(), &twin)) {
            missing_entries.push(twin);
        }
    }
    missing_entries
}

/// Returns whether a policy entry matches `name`. A leading `*` matches any prefix.
fn activates(entry: &str, name: &str) -> bool {
    match entry.strip_prefix('*') {
        Some(suffix) => name.ends_with(suffix),
        None => entry == name,
    }
}

fn fix(policy: &Object, list: &Yaml, missing_entries: &[String]) -> Fix {
    if let Err(refusal) = require_version_2() {
        return Fix::Blocked(refusal);
    }

    let edits: Vec<YamlEdit> = missing_entries
        .iter()
        .map(|entry| list.append(Yaml::quote(entry)))
        .collect();
    policy.fix(&edits, Safety::Unsafe)
}

fn message(policy: &Object, missing_entry: &str) -> String {
    format!(
        "{} does not activate `{missing_entry}`, which namespaced resources need.",
        policy.address()
    )
}
