//! Reports provider configs that have no equivalent for namespaced resources.
//!
//! A config in a cluster-scoped API group only applies to cluster-scoped resources, so migrated
//! resources would have no credentials. The fix writes a *twin* of the config: a
//! ClusterProviderConfig with the same name and `spec`.

use std::collections::BTreeSet;

use crate::manifests::kustomize::TWIN_MISSES_PATCH;
use crate::manifests::object::{Object, ObjectName};
use crate::manifests::repository::Repository;
use crate::manifests::reshape::remove_server_fields;
use crate::manifests::settings::require_version_2;
use crate::manifests::{FixDraft, Refusal, sibling_file, to_fix};
use regraft_sdk::{Finding, Safety, Severity};

use super::{CLUSTER_PROVIDER_CONFIG, Migration, PROVIDER_CONFIG};

pub const ID: &str = "crossplane/cluster-provider-config";
pub const PAGE: &str = include_str!("cluster_provider_config.md");

pub(super) fn check(migration: &Migration, findings: &mut Vec<Finding>) {
    // Group the configs by file, so that each file gets one patch and one new file of twins.
    let configs = find_configs_without_twin(migration);
    for configs_of_file in configs.chunk_by(|one, other| one.shares_file_with(other)) {
        let fix = to_fix(draft_fix(migration, configs_of_file), Safety::Unsafe);
        for config in configs_of_file {
            findings.push(config.finding(
                ID,
                Severity::Warning,
                &config.root,
                &message(config),
                fix.clone(),
            ));
        }
    }
}

/// Yields the provider configs of the repository, of either kind and any group.
pub(super) fn all_configs<'r>(repository: &'r Repository) -> impl Iterator<Item = &'r Object> {
    repository.objects.iter().filter(|object| is_config(object))
}

fn is_config(object: &Object) -> bool {
    matches!(
        object.kind().as_str(),
        PROVIDER_CONFIG | CLUSTER_PROVIDER_CONFIG
    )
}

fn find_configs_without_twin<'r>(migration: &Migration<'r>) -> Vec<&'r Object> {
    let existing_configs: BTreeSet<ObjectName> = all_configs(migration.repository)
        .map(Object::full_name)
        .collect();

    let mut unmigrated_configs = Vec::new();
    for config in all_configs(migration.repository) {
        let Some(new_group) = migration.kinds.new_group(&config.group()) else {
            continue;
        };

        let twin = ObjectName {
            group: new_group.to_owned(),
            kind: CLUSTER_PROVIDER_CONFIG.to_owned(),
            name: config.name(),
        };
        if !existing_configs.contains(&twin) {
            unmigrated_configs.push(config);
        }
    }
    unmigrated_configs
}

/// Builds the patch that writes the twins of `configs` to a new file next to them.
fn draft_fix(migration: &Migration, configs: &[&Object]) -> Result<FixDraft, Refusal> {
    require_version_2()?;

    let mut twins = Vec::new();
    for config in configs {
        twins.push(make_twin(migration, config)?);
    }

    Ok(FixDraft {
        edits: sibling_file::build_edits(migration.repository, "config", &twins)?,
        notes: vec![access_note()],
        concerns: Vec::new(),
    })
}

/// Copies a provider config as a ClusterProviderConfig in the namespaced API group.
fn make_twin(migration: &Migration, config: &Object) -> Result<Object, Refusal> {
    migration
        .repository
        .require_untouched_by_overlays(config, &["spec"], TWIN_MISSES_PATCH)?;
    let shape = migration.kinds.twin_shape_of(&config.root)?;

    let mut edits = remove_server_fields(&config.root);
    edits.push(config.get("apiVersion").set_text(&shape.api_version));
    edits.push(config.get("kind").set(CLUSTER_PROVIDER_CONFIG));
    edits.push(config.get("metadata.namespace").remove());
    config.with_edits(&edits)
}

fn message(config: &Object) -> String {
    format!(
        "{} serves only cluster-scoped resources, and has no twin for namespaced ones.",
        config.address()
    )
}

fn access_note() -> String {
    format!(
        "Resources in any namespace can use a {CLUSTER_PROVIDER_CONFIG}, as they could the old \
         config."
    )
}
