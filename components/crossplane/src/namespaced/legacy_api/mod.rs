//! Reports cluster-scoped APIs that have no complete namespaced replacement (*twin*), and generates
//! one.
//!
//! The scope of a definition cannot change, and deleting a claim deletes its cloud resources. The
//! fix therefore keeps the old API and *orphans* its resources, so that deleting them leaves the
//! cloud resources intact. It also writes a new definition, new compositions, and a composite for
//! each claim. The new resources start out paused, and then adopt the live cloud resources in
//! stages (see `stages`).

pub(super) mod last_step;

mod cel;
mod claims;
mod definition;
mod new_composition;
mod new_sources;
mod new_template;
mod old_composition;
mod patch_sets;
mod patch_yaml;
mod preconditions;
mod rewrite_patch;
mod stages;

use std::collections::{BTreeMap, BTreeSet};

use crate::manifests::groups::GroupKind;
use crate::manifests::object::Object;
use crate::manifests::{FixDraft, Refusal, sibling_file, to_fix};
use regraft_sdk::{Finding, Fix, Safety, Severity};

use super::Migration;
use super::api::LegacyApi;
use crate::composition;
use crate::in_place::native_composition;

pub const ID: &str = "crossplane/legacy-api";
pub const PAGE: &str = include_str!("legacy_api.md");

const DEPLOY_NOTE: &str = "Deploy in the order of the runbook (docs/guides/adopt.md): the old \
    objects on Crossplane 1.20, then Crossplane 2 and providers that have the namespaced groups, \
    then the new files.";

/// The patch for a single API, excluding the APIs that it composes.
#[derive(Default)]
struct ApiFix {
    draft: FixDraft,
    /// The APIs that this API composes. Their patches must be applied together with this one.
    nested_apis: Vec<GroupKind>,
}

pub(super) fn check(migration: &Migration, findings: &mut Vec<Finding>) {
    let mut api_fixes = BTreeMap::new();
    for api in migration.apis.iter() {
        api_fixes.insert(api.composite_type(), draft_fix(migration, api));
    }

    for api in migration.apis.iter() {
        let draft = merge_with_nested(api, &api_fixes);
        if draft.is_ok() {
            claims::report_unmigratable(migration, api, findings);
        }

        // Skip an API that is already fully migrated.
        if let Ok(own_fix) = &api_fixes[&api.composite_type()]
            && own_fix.draft.edits.is_empty()
        {
            continue;
        }

        // An API has at least one definition. Any others are copies of it.
        let definition = api.definitions[0];
        let fix = to_fix(draft, Safety::Unsafe);
        findings.push(definition.finding(
            ID,
            Severity::Warning,
            &definition.root,
            &message(api),
            fix,
        ));
    }

    for object in composition::all(migration.repository) {
        if !migration
            .apis
            .is_defined(&composition::composite_type(object))
        {
            findings.push(absent_definition_finding(object));
        }
    }
}

/// Merges the patch of an API with those of all APIs that it composes, directly or indirectly.
/// Returns an error if any of them cannot be migrated.
fn merge_with_nested(
    api: &LegacyApi,
    api_fixes: &BTreeMap<GroupKind, Result<ApiFix, Refusal>>,
) -> Result<FixDraft, Refusal> {
    let own_type = api.composite_type();
    let mut merged_draft = FixDraft::default();
    let mut visited_types = BTreeSet::new();
    let mut pending_types = vec![&own_type];

    while let Some(api_type) = pending_types.pop() {
        if !visited_types.insert(api_type) {
            continue;
        }

        match api_fixes.get(api_type) {
            Some(Ok(api_fix)) => {
                merged_draft.merge(api_fix.draft.clone());
                pending_types.extend(&api_fix.nested_apis);
            }
            Some(Err(refusal)) if *api_type == own_type => return Err(refusal.clone()),
            Some(Err(refusal)) => return Err(nested_refusal(api_type, refusal)),
            None => {}
        }
    }
    Ok(merged_draft)
}

/// Builds the patch for one API. Parts that already exist are skipped, so a partial migration is
/// completed rather than repeated.
fn draft_fix(migration: &Migration, api: &LegacyApi) -> Result<ApiFix, Refusal> {
    preconditions::require_all(migration, api)?;

    let mut api_fix = ApiFix::default();
    let mut twins = Vec::new();

    for old in &api.definitions {
        definition::add_stage_field(old, &mut api_fix.draft)?;
        if !api.has_twin {
            twins.push(definition::make_twin(api, old, &mut api_fix.draft)?);
        }
    }
    for old in &api.compositions {
        migrate_composition(migration, api, old, &mut api_fix, &mut twins)?;
    }
    for claim in migration.apis.claims_without_twin(api) {
        // Ignore errors here, because a claim that cannot be migrated gets its own finding.
        if let Ok(twin) = claims::make_twin(migration, api, claim) {
            twins.push(twin.composite);
            api_fix.draft.merge(twin.notes);
        }
    }

    let new_files =
        sibling_file::build_edits(migration.repository, &api.new_kind.to_lowercase(), &twins)?;
    api_fix.draft.edits.extend(new_files);
    if !api_fix.draft.edits.is_empty() {
        api_fix.draft.notes.insert(0, DEPLOY_NOTE.to_owned());
    }
    Ok(api_fix)
}

/// Migrates one composition: converts it to a pipeline, adds its twin to `twins` if none exists
/// yet, and orphans its resources.
fn migrate_composition(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    api_fix: &mut ApiFix,
    twins: &mut Vec<Object>,
) -> Result<(), Refusal> {
    let conversion = native_composition::ensure_converted(migration.context, old)
        .map_err(|cause| format!("{} must be converted first. {cause}", old.address()))?;
    api_fix.draft.merge(conversion.draft);
    let pipeline = conversion.composition;

    if !migration.apis.has_twin_composition(api, old) {
        let twin = new_composition::make_twin(migration, api, &pipeline, api_fix)
            .map_err(|cause| composition_refusal(old, &cause))?;
        twins.push(twin);
    }

    let orphaned_composition =
        old_composition::build_orphaned_copy(migration, api, &pipeline, &mut api_fix.draft)
            .map_err(|cause| composition_refusal(old, &cause))?;
    // Compare with the original, so that the edit includes the conversion to a pipeline.
    if orphaned_composition.root.data() != old.root.data() {
        api_fix
            .draft
            .edits
            .push(orphaned_composition.to_file_edit());
    }
    Ok(())
}

fn message(api: &LegacyApi) -> String {
    format!(
        "{} of `{}` is cluster-scoped, and has no complete namespaced twin.",
        api.kind, api.group
    )
}

fn nested_refusal(nested: &GroupKind, cause: &str) -> String {
    format!(
        "It composes {}, which cannot move yet. {cause}",
        nested.kind
    )
}

fn composition_refusal(composition: &Object, cause: &str) -> String {
    format!(
        "In {} ({}): {cause}",
        composition.address(),
        composition.file.path
    )
}

/// Creates the finding for a composition whose definition is not in the repository, so that its
/// scope is unknown.
fn absent_definition_finding(object: &Object) -> Finding {
    let GroupKind { group, kind } = composition::composite_type(object);
    let message = format!("{} may compose cluster-scoped resources.", object.address());
    let refusal = format!(
        "The definition of {kind} of `{group}` is not in this repository. Bring it in, or migrate \
         both where it is."
    );

    let node = object.get("spec.compositeTypeRef");
    object.finding(
        ID,
        Severity::Warning,
        &node,
        &message,
        Fix::Blocked(refusal),
    )
}
