//! Checks the preconditions for generating the namespaced replacement (*twin*) of an API.
//!
//! The `legacy-api` rule runs these checks before it builds a patch. Each error is a message that
//! tells the user what to change first.

use crate::manifests::kustomize::TWIN_MISSES_PATCH;
use crate::manifests::object::Object;
use crate::manifests::settings::require_version_2;
use crate::manifests::{NEW_SUFFIX, Refusal};

use crate::namespaced::Migration;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::api_index::ApiIndex;

const NO_COMPOSITION_REFUSAL: &str = "None of its compositions is in this repository, so its \
    resources cannot be orphaned. Bring them in first.";

/// Checks all preconditions, and returns an error for the first one that is not satisfied.
pub(super) fn require_all(migration: &Migration, api: &LegacyApi) -> Result<(), Refusal> {
    require_version_2()?;
    require_literal_names(api)?;
    require_valid_group(&api.new_group)?;
    require_free_type(&migration.apis, api)?;
    require_free_composition_names(&migration.apis, api)?;

    if api.compositions.is_empty() {
        return Err(NO_COMPOSITION_REFUSAL.to_owned());
    }
    for object in api.definitions.iter().chain(&api.compositions) {
        migration
            .repository
            .require_untouched_by_overlays(object, &["spec"], TWIN_MISSES_PATCH)?;
    }
    Ok(())
}

/// Returns an error if a name from which the new names are derived is templated, for example by
/// Helm.
fn require_literal_names(api: &LegacyApi) -> Result<(), Refusal> {
    for keys in ["spec.group", "spec.names", "spec.claimNames"] {
        require_literal(api.definitions[0], keys)?;
    }
    for composition in &api.compositions {
        require_literal(composition, "metadata.name")?;
    }
    Ok(())
}

fn require_literal(object: &Object, keys: &str) -> Result<(), Refusal> {
    let node = object.get(keys);
    if object.is_templated(&node) {
        return Err(format!(
            "A template decides the name at {}. Write it out first.",
            object.path_and_line(&node)
        ));
    }
    Ok(())
}

/// Returns an error unless `group` is a lowercase domain name with at least two labels.
fn require_valid_group(group: &str) -> Result<(), Refusal> {
    if !group.contains('.') || !group.split('.').all(is_domain_label) {
        return Err(format!(
            "`{group}` is no API group. Give `--set crossplane.group=` a lowercase domain name."
        ));
    }
    Ok(())
}

fn is_domain_label(label: &str) -> bool {
    let has_valid_characters = label
        .chars()
        .all(|character| matches!(character, 'a'..='z' | '0'..='9' | '-'));
    has_valid_characters && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
}

/// Returns an error if the twin's group and kind are already defined, or if another API's twin
/// would use them too.
fn require_free_type(apis: &ApiIndex, api: &LegacyApi) -> Result<(), Refusal> {
    let new_type = api.new_type();
    let is_defined_by_another = !api.has_twin && apis.is_defined(&new_type);
    let is_wanted_by_another = apis.iter().any(|other| {
        other.new_type() == new_type && other.composite_type() != api.composite_type()
    });

    if api.new_group == api.group || is_defined_by_another || is_wanted_by_another {
        return Err(format!(
            "{} of `{}` is taken, or would be served twice. Name another group with `--set \
             crossplane.group=NAME`.",
            api.new_kind, api.new_group
        ));
    }
    Ok(())
}

/// Returns an error if an unrelated composition already has the name that a new one would get.
fn require_free_composition_names(apis: &ApiIndex, api: &LegacyApi) -> Result<(), Refusal> {
    for composition in &api.compositions {
        let name = composition.name() + NEW_SUFFIX;
        if apis.is_composition_name_taken(&name, &api.new_type()) {
            return Err(format!(
                "A new composition would be named `{name}`, as a live one is. Rename that one \
                 first, or write the twin by hand."
            ));
        }
    }
    Ok(())
}
