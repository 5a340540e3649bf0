//! Reports `v2` definitions (XRDs) that have no `scope`.
//!
//! The effect of such a definition depends on the cluster. On a new cluster, the scope defaults to
//! `Namespaced`. Applied over a `v1` definition, it keeps the old scope and drops `claimNames`,
//! which deletes every claim.

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::{Finding, Fix, Safety, Severity};

use super::SIDE_BY_SIDE_STEP;
use super::comparison::RevisionComparison;
use crate::xrd;

pub const ID: &str = "crossplane/missing-scope";
pub const PAGE: &str = include_str!("missing_scope.md");

pub(super) fn check(
    head: &Repository,
    comparison: Option<&RevisionComparison>,
    findings: &mut Vec<Finding>,
) {
    for definition in xrd::all(head) {
        if !lacks_scope(definition) || definition.has_templated_keys() {
            continue;
        }

        // The finding is an error if the change under review introduced the problem, and a warning
        // if it already existed or there is no base revision to compare with.
        let old = comparison.and_then(|comparison| comparison.find_old(definition));
        let is_caused_by_change = comparison.is_some() && !old.is_some_and(lacks_scope);
        let severity = if is_caused_by_change {
            Severity::Error
        } else {
            Severity::Warning
        };

        findings.push(definition.finding(
            ID,
            severity,
            &definition.get("spec"),
            &message(definition, old),
            fix(definition, old),
        ));
    }
}

fn lacks_scope(definition: &Object) -> bool {
    xrd::is_version_2(definition)
        // A document without `spec.names` only patches a definition, and need not repeat its scope.
        && definition.get("spec.names").exists()
        && !definition.get("spec.scope").exists()
}

/// Returns a fix that sets `scope: Namespaced`, or manual advice if the definition had a different
/// scope in the base revision.
fn fix(definition: &Object, old: Option<&Object>) -> Fix {
    if let Some(old) = old
        && xrd::scope(old) != "Namespaced"
    {
        return Fix::Manual(SIDE_BY_SIDE_STEP.to_owned());
    }

    let edit = definition.get("spec.scope").set("Namespaced");
    definition.fix(&[edit], Safety::Unsafe)
}

fn message(definition: &Object, old: Option<&Object>) -> String {
    let claim_kind = match old.map(xrd::claim_kind) {
        Some(kind) if !kind.is_empty() => kind,
        _ => "claim".to_owned(),
    };

    format!(
        "The definition `{}` is `v2`, and has no `scope`. A new cluster makes it Namespaced. Over \
         a `v1` definition it keeps the old scope and drops `claimNames`, which deletes every \
         {claim_kind} and all that they compose.",
        definition.name()
    )
}
