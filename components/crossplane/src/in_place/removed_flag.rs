//! Finds a command-line flag in the chart's values that Crossplane 2 removed.
//!
//! Crossplane does not start with a flag that it does not know. The patch removes the flag, unless
//! something in the repository still relies on it.

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal, to_fix};
use regraft_sdk::{Finding, Fix, Safety, Yaml, YamlEdit};

use super::chart_values::{self, ChartValue};
use super::{secret_store, short_package_name};
use crate::Context;
use crate::release::VERSION_2;

pub const ID: &str = "crossplane/removed-flag";
pub const PAGE: &str = include_str!("removed_flag.md");

pub(super) const REGISTRY_FLAG: &str = "--registry";
pub(super) const SECRET_STORES_FLAG: &str = "--enable-external-secret-stores";
const SCHEMA_VALIDATION_FLAG: &str = "--enable-composition-webhook-schema-validation";

pub(super) const REMOVED_FLAGS: [&str; 3] =
    [SECRET_STORES_FLAG, SCHEMA_VALIDATION_FLAG, REGISTRY_FLAG];

/// The removed flags that are unique to Crossplane, and so identify a file as its configuration.
pub const CROSSPLANE_ONLY_FLAGS: [&str; 2] = [SECRET_STORES_FLAG, SCHEMA_VALIDATION_FLAG];

const INSIDE_TEXT_STEP: &str = "It stands inside a text. Remove it by hand.";
const REGISTRY_NOTE: &str = "Without `--registry`, packages that are installed from elsewhere need \
    a host in their names too.";

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    for arguments in chart_values::find_arguments(context.repository) {
        report_flags_in_text(context, &arguments, findings);
        report_flags_in_list(context, &arguments, findings);
    }
}

/// Reports removed flags in values that are embedded in a string, which cannot be patched.
fn report_flags_in_text(context: &Context, arguments: &ChartValue, findings: &mut Vec<Finding>) {
    let ChartValue { object, node } = arguments;
    // Split at whitespace, quotes and flow-style punctuation to isolate each argument.
    for word in node
        .text()
        .split([' ', '\n', '"', '\'', '{', '}', '[', ']', ','])
    {
        if let Some(flag) = parse_removed_flag(word) {
            let fix = Fix::Manual(INSIDE_TEXT_STEP.to_owned());
            findings.push(finding(context, object, node, flag, fix));
        }
    }
}

/// Reports removed flags in a YAML list of arguments, with a patch that deletes them.
fn report_flags_in_list(context: &Context, arguments: &ChartValue, findings: &mut Vec<Finding>) {
    let object = arguments.object;
    let items = arguments.node.items();
    // All findings in the list share one edit, because the list may be on a single line.
    let removals = remove_unneeded_flags(context.repository, &items);

    for item in &items {
        if let Some(flag) = parse_removed_flag(item.text()) {
            let draft = draft_fix(context.repository, object, flag, &removals);
            findings.push(finding(
                context,
                object,
                item,
                flag,
                to_fix(draft, Safety::Safe),
            ));
        }
    }
}

/// Returns the removed flag that an argument sets: `--registry` for `--registry=example.org`.
fn parse_removed_flag(argument: &str) -> Option<&'static str> {
    let name = argument.split(['=', ' ']).next()?;
    REMOVED_FLAGS.into_iter().find(|flag| *flag == name)
}

/// Returns the edits that delete each removed flag that nothing relies on.
///
/// The edits are in reverse order, so that one deletion does not shift the index of the next.
fn remove_unneeded_flags(repository: &Repository, items: &[Yaml]) -> Vec<YamlEdit> {
    let mut removals = Vec::new();
    for (position, item) in items.iter().enumerate() {
        let Some(flag) = parse_removed_flag(item.text()) else {
            continue;
        };
        if require_unneeded(repository, flag).is_err() {
            continue;
        }

        removals.push(item.remove());
        // A bare `--registry` takes its value from the next item, so remove that too.
        if item.text() == REGISTRY_FLAG
            && let Some(value) = items.get(position + 1)
        {
            removals.push(value.remove());
        }
    }
    removals.reverse();
    removals
}

/// Returns an error if something in the repository still relies on `flag`.
fn require_unneeded(repository: &Repository, flag: &str) -> Result<(), Refusal> {
    if flag == SECRET_STORES_FLAG && secret_store::is_used_in(repository) {
        return Err("The repository still uses a secret store. Move off it first.".to_owned());
    }
    if flag == REGISTRY_FLAG && short_package_name::any_lacks_host(repository) {
        return Err(
            "Some packages in the repository still rely on it. Give them a host first.".to_owned(),
        );
    }
    Ok(())
}

fn draft_fix(
    repository: &Repository,
    object: &Object,
    flag: &str,
    removals: &[YamlEdit],
) -> Result<FixDraft, Refusal> {
    require_unneeded(repository, flag)?;

    let mut draft = FixDraft::from(object.edit(removals)?);
    if flag == REGISTRY_FLAG {
        draft.note(REGISTRY_NOTE);
    }
    Ok(draft)
}

fn finding(context: &Context, object: &Object, node: &Yaml, flag: &str, fix: Fix) -> Finding {
    let releases = context.releases.for_object(object);
    let severity = releases.severity_if_removed_in_2();
    let message = format!("Crossplane 2 does not start with `{flag}`.");

    let finding = object.finding(
        ID,
        severity,
        node,
        &message,
        // Crossplane 1 still acts on the flag, so it can only go once every release is 2 or later.
        releases.block_unless_at_least(VERSION_2, fix),
    );
    finding.about(format!("{} {flag}", object.file.path))
}
