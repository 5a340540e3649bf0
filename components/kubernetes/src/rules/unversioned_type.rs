//! Reports a resource or data source whose type has no API version in its name.
//!
//! Provider 3 deprecates these types. The fix changes the type to its *successor*, and imports the
//! existing object under the new address:
//!
//! ```text
//! resource "kubernetes_secret" "a"  ->  resource "kubernetes_secret_v1" "a"
//! ```

use regraft_sdk::{
    Block, Directory, Edit, Finding, Fix, Outcome, Patch, ProviderUse, Route, Safety, Severity,
    Version,
};

use super::RuleContext;
use crate::types::{self, AUTOSCALER, TypeMigration};
use crate::{PROVIDER, ingress};

pub(crate) const ID: &str = "kubernetes/unversioned-type";
pub(crate) const PAGE: &str = include_str!("unversioned_type.md");

/// The release that deprecates the unversioned types, and drops those without a successor.
const PROVIDER_3: Version = Version::new(3, 0, 0);

/// Checks each `resource` and `data` block of the provider.
pub(crate) fn check(context: &RuleContext, outcome: &mut Outcome) {
    for block in &context.blocks {
        report_block(context.directory, block, &context.provider, outcome);
    }
}

fn report_block(
    directory: &Directory,
    block: &Block,
    provider: &ProviderUse,
    outcome: &mut Outcome,
) {
    let finding = if let Some(migration) = choose_migration(block) {
        build_replaced_type_finding(directory, block, provider, migration)
    } else if block.kind == "resource" && types::lacks_successor(block.resource_type()) {
        build_dropped_type_finding(block, provider)
    } else {
        return;
    };
    outcome.findings.push(finding.about(block.address()));
}

/// Returns the migration for a block's type, if the type has a successor.
///
/// An autoscaler has two successors, and its body decides between them: `_v1` does not support
/// metrics, and `_v2` shows a permanent diff for a plain CPU target.
fn choose_migration(block: &Block) -> Option<&'static TypeMigration> {
    types::find_by_old_name(block.resource_type())
        .find(|candidate| supports_block(candidate, block))
}

/// Returns whether the successor in `candidate` can represent `block`.
fn supports_block(candidate: &TypeMigration, block: &Block) -> bool {
    if block.is_data_source() {
        return candidate.has_data_source();
    }
    if candidate.family != AUTOSCALER {
        return true;
    }

    let needs_v2 =
        !block.nested("spec.metric").is_empty() || !block.nested("spec.behavior").is_empty();
    candidate.becomes_v2() == needs_v2
}

/// Builds the finding for a type that has a successor.
fn build_replaced_type_finding(
    directory: &Directory,
    block: &Block,
    provider: &ProviderUse,
    migration: &TypeMigration,
) -> Finding {
    let old_name = block.resource_type();
    let new_name = migration.new_name();
    let message = if migration.uses_removed_api() {
        format!("`{old_name}` calls an API that Kubernetes has removed; use `{new_name}`")
    } else {
        format!("`{old_name}` is deprecated from provider 3.0; use `{new_name}`")
    };

    let severity = deprecation_severity(provider);
    let fix = build_retype_fix(directory, block, migration);
    Finding::new(ID, severity, block.at(block.header), message, fix)
}

/// Builds the finding for a type that provider 3 removes without a successor.
fn build_dropped_type_finding(block: &Block, provider: &ProviderUse) -> Finding {
    let versions = &provider.versions;
    let severity = if versions
        .iter()
        .any(|range| range.requires_at_least(PROVIDER_3))
    {
        Severity::Error
    } else {
        deprecation_severity(provider)
    };

    let old_name = block.resource_type();
    let message = format!("`{old_name}` is gone from provider 3, and has no successor");
    let fix = Fix::Manual(
        "Move to Pod Security admission. Then take it out of the code and the state while still on \
         provider 2, since provider 3 cannot even forget it."
            .to_owned(),
    );
    Finding::new(ID, severity, block.at(block.header), message, fix)
}

/// Returns a warning if the version constraints allow provider 3, and otherwise a note.
fn deprecation_severity(provider: &ProviderUse) -> Severity {
    if provider.may_reach(PROVIDER_3) {
        Severity::Warning
    } else {
        Severity::Note
    }
}

/// Builds the fix that changes a block's type.
fn build_retype_fix(directory: &Directory, block: &Block, migration: &TypeMigration) -> Fix {
    // The route tells the host how the existing object gets to its new address.
    let (route, safety) = if block.is_data_source() {
        // A data source manages no object, so there is nothing to move or import.
        (Route::Undeployed, Safety::Safe)
    } else {
        // Without a custom import id, the host uses the one from `types::successors`.
        let custom_id = None;
        (Route::Import(custom_id), Safety::State)
    };
    let edits = vec![
        Edit::retype(block.address(), &migration.new_name(), route),
        Edit::require_provider(PROVIDER, migration.successor_since()),
    ];
    let patch = Patch::new(edits).safety(safety);

    match migration.family {
        "ingress" => ingress::build_backend_fix(directory, block, patch),
        AUTOSCALER if migration.becomes_v2() => build_autoscaler_v2_fix(block, patch),
        _ => patch.into(),
    }
}

/// Blocks the patch, or marks it unsafe, if the autoscaler may show a permanent diff as `_v2`.
fn build_autoscaler_v2_fix(block: &Block, patch: Patch) -> Fix {
    let specs = block.nested("spec");
    // `_v2` was chosen because of a `metric` or `behavior` block, so `_v1` is no alternative.
    if specs.iter().any(|spec| has_cpu_target(spec)) {
        return Fix::Blocked(
            "It has `target_cpu_utilization_percentage`, on which `_v2` never settles, and blocks \
             that `_v1` lacks. Write the CPU target as a `metric` block, apply that, and run \
             regraft again."
                .to_owned(),
        );
    }
    if specs.iter().any(|spec| has_static_v2_block(spec)) {
        return patch.into();
    }

    let concern = format!(
        "`{}` has only dynamic metrics. Where there are none, check that its plan settles.",
        block.address()
    );
    patch.safety(Safety::Unsafe).note(concern).into()
}

fn has_cpu_target(spec: &Block) -> bool {
    spec.attribute("target_cpu_utilization_percentage")
        .is_some()
}

/// Returns whether a `spec` has a `metric` or a `behavior` that is not `dynamic`.
fn has_static_v2_block(spec: &Block) -> bool {
    spec.child("metric").is_some() || spec.child("behavior").is_some()
}
