//! Detects when the first update after an import may delete fields that were set outside Terraform.
//!
//! For some updates, the provider replaces a whole object, `spec` or map instead of patching it.
//! Anything that is not in the state, such as an annotation that a controller added, is then lost,
//! and the plan does not show that.

use regraft_sdk::Block;

use super::first_plan::Update;
use super::hidden_keys::MetadataMap;
use super::provider_ignores::ProviderIgnores;
use super::{Certainty, OR_TAKE_STATE_ROUTE, Resource};
use crate::{PROVIDER, types};

/// The resource families for which every update replaces the whole object.
const REPLACED_ON_UPDATE: [&str; 3] = ["cron_job", "ingress", "ingress_class"];

/// Returns a warning for the user if the first update may delete something.
pub(super) fn find_concern(
    resource: &Resource,
    maps: &[MetadataMap],
    updates: &[Update],
) -> Option<String> {
    let overwritten_maps = find_overwritten_maps(resource, maps);
    let template_update = updates
        .iter()
        .find(|update| update.path.starts_with("spec.template."));

    let concern = if let Some(update) = template_update {
        describe_whole_update(update, "spec")
    } else if REPLACED_ON_UPDATE.contains(&resource.family) {
        // With no update, nothing is sent, so there is no concern.
        describe_whole_update(updates.first()?, "object")
    } else if !overwritten_maps.is_empty() {
        describe_overwritten_maps(&overwritten_maps)
    } else {
        return None;
    };

    // Do not suggest rewriting the state for an ingress, whose old state does not fit the new type.
    if resource.family == "ingress" {
        return Some(concern);
    }
    Some(format!("{concern} {OR_TAKE_STATE_ROUTE}"))
}

fn describe_whole_update(update: &Update, part: &str) -> String {
    format!(
        "The first plan may update `{}`, for which the provider sends the whole {part} anew. That \
         deletes what something else has set and the plan does not show. Check that the live \
         {part} has no more than the code.",
        update.path
    )
}

fn describe_overwritten_maps(paths: &[&str]) -> String {
    format!(
        "An import hides the keys under `kubernetes.io` and those that the provider ignores, and \
         the applied code may set no other in `{}`. The first apply then deletes each hidden key \
         that something else has set. Write one other key there, merge and apply that, and run \
         regraft again.",
        paths.join("` and `")
    )
}

/// Returns the paths of the label and annotation maps that the update may replace entirely.
///
/// A map is safe if the import reads at least one of its keys from the live object. A key that was
/// added after the base revision is not deployed yet, so the map must be safe in the base too.
fn find_overwritten_maps<'m>(resource: &Resource, maps: &'m [MetadataMap]) -> Vec<&'m str> {
    let updated_maps: Vec<&MetadataMap> = maps
        .iter()
        .filter(|map| map.is_updated() != Certainty::No)
        .collect();
    if updated_maps.is_empty() {
        return Vec::new();
    }

    let base_maps = read_maps_in_base(resource).unwrap_or_default();
    let mut paths = Vec::new();
    for map in updated_maps {
        let in_base = base_maps.iter().find(|base_map| base_map.path == map.path);
        if map.may_be_overwritten() || in_base.is_some_and(MetadataMap::may_be_overwritten) {
            paths.push(map.path.as_str());
        }
    }
    paths
}

/// Reads the resource's labels and annotations in the base revision (`--base`).
///
/// Returns `None` if there is no base, the directory is unchanged, or the resource is new.
fn read_maps_in_base(resource: &Resource) -> Option<Vec<MetadataMap>> {
    let base = resource.directory.changed_from()?;
    let blocks = base.find(&["resource"], Some(PROVIDER));
    let block = blocks
        .iter()
        .find(|block| is_same_resource(block, resource))?;

    let in_base = Resource::new(&base, block, resource.family);
    Some(MetadataMap::read_all(
        &in_base,
        &ProviderIgnores::new(&base),
    ))
}

/// Returns whether `block` has the resource's name, and its old or its new type.
fn is_same_resource(block: &Block, resource: &Resource) -> bool {
    if block.name() != resource.block.name() {
        return false;
    }
    types::find_by_either_name(block.resource_type())
        .is_some_and(|entry| entry.family == resource.family)
}
