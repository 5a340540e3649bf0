//! Edits an old composition so that namespaced resources can safely adopt its cloud resources.
//!
//! Each composed resource is *orphaned*: its cloud resource must survive the deletion of the claim,
//! regardless of what the claim or a patch specifies. The resource also gets labels that pair it
//! with its namespaced replacement, and a patch that makes it observe-only at the `Observe` stage.

use crate::manifests::groups::is_managed;
use crate::manifests::kinds::TwinShape;
use crate::manifests::object::Object;
use crate::manifests::pairing::{Side, id_label_key, pairing_labels};
use crate::manifests::{FixDraft, Refusal, policy};
use regraft_sdk::{Yaml, YamlEdit};

use super::last_step;
use super::patch_sets::NewPatchSets;
use super::patch_yaml::{copy_patch, label_template};
use super::stages::{self, DELETION_POLICY, MANAGEMENT_POLICIES, SINGLE_POLICY};
use crate::composition::{self, Template};
use crate::namespaced::Migration;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths::{CLAIM_NAME_LABEL, COMPOSITE_LABEL, label_path};
use crate::namespaced::stage_field::reads_stage;
use crate::patch;

/// The name prefix of the patch sets that are added to an old composition.
pub(super) const OLD_PATCH_SET: &str = "migration-v1";

/// Returns a copy of the composition in which all resources are orphaned. Changes made by an
/// earlier run are not repeated.
pub(super) fn build_orphaned_copy(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    draft: &mut FixDraft,
) -> Result<Object, Refusal> {
    let mut edits = Vec::new();
    for input in composition::inputs(old) {
        let mut editor = InputEditor {
            migration,
            api,
            composition: old,
            edits: &mut edits,
            new_sets: NewPatchSets::new(&input),
        };

        let templates = composition::templates_in(&input);
        for template in &templates {
            editor.prepare_template(template)?;
        }
        editor.prevent_deleting_patches(&input, &templates)?;

        let additions = editor.new_sets.into_edits();
        edits.extend(additions);
    }

    edits.extend(last_step::add_to_old(migration, api, old, draft)?);
    old.with_edits(&edits)
}

/// Collects the edits to one patch-and-transform input.
struct InputEditor<'a> {
    migration: &'a Migration<'a>,
    api: &'a LegacyApi<'a>,
    composition: &'a Object,
    edits: &'a mut Vec<YamlEdit>,
    new_sets: NewPatchSets,
}

impl InputEditor<'_> {
    /// Orphans the resource of a template, or forwards the stage to it if it is a nested composite.
    fn prepare_template(&mut self, template: &Template) -> Result<(), Refusal> {
        let shape = self.migration.kinds.twin_shape_of(&template.base());
        if let Ok(shape) = &shape
            && !template.is_provider_config()
        {
            return self.prepare_managed_resource(template, shape);
        }

        // A nested composite's own composition orphans its resources, so only forward the stage.
        if self.composes_composite(template) && !has_migration_patches(template) {
            self.new_sets
                .attach(template, OLD_PATCH_SET, &[stages::stage_forwarding_patch()]);
            return Ok(());
        }

        // Reject a managed resource whose namespaced kind is unknown, since it cannot be adopted.
        match shape {
            Err(refusal) if is_managed(&template.base()) => Err(refusal),
            _ => Ok(()),
        }
    }

    /// Orphans a managed resource, and adds the pairing labels and the stage patch.
    fn prepare_managed_resource(
        &mut self,
        template: &Template,
        shape: &TwinShape,
    ) -> Result<(), Refusal> {
        require_no_overriding_patch(template)?;
        self.edits
            .extend(policy::build_orphaning_edits(&template.base().key("spec")));
        if has_migration_patches(template) {
            return Ok(());
        }

        let group = &self.api.group;
        let labels = pairing_labels(Side::Old, group, &self.composition.name(), &template.name());
        let mut patches = label_template(template, &labels, self.edits);

        // Set the ID label to the claim's name, falling back to the composite's name. The claim's
        // patch comes second so that it takes precedence.
        let id_label = label_path(&id_label_key(group));
        if self.api.has_unclaimed_composites {
            patches.push(copy_patch(&label_path(COMPOSITE_LABEL), &id_label));
        }
        patches.push(copy_patch(&label_path(CLAIM_NAME_LABEL), &id_label));
        patches.push(stages::old_resource_patch(shape));

        self.new_sets.attach(template, OLD_PATCH_SET, &patches);
        Ok(())
    }

    /// Removes or filters the existing patches that could re-enable deletion through
    /// `deletionPolicy` or `managementPolicies`.
    fn prevent_deleting_patches(
        &mut self,
        input: &Yaml,
        templates: &[Template],
    ) -> Result<(), Refusal> {
        let (composites, resources): (Vec<&Template>, Vec<&Template>) = templates
            .iter()
            .partition(|template| self.composes_composite(template));

        // Iterate in reverse, so that a removal does not shift the patches still to be edited.
        for patch in composition::declared_patches(input).iter().rev() {
            if !resources.iter().any(|template| uses_patch(template, patch)) {
                continue;
            }

            let destination = patch::destination(patch);
            if destination.is(DELETION_POLICY) {
                self.remove_deletion_policy_patch(patch, &composites);
            } else if destination.is_at_or_under(MANAGEMENT_POLICIES) {
                self.filter_policies_patch(patch)?;
            }
        }
        Ok(())
    }

    /// Removes a patch that writes `deletionPolicy`.
    ///
    /// For a nested composite, that field is an ordinary parameter, so each template in
    /// `composites` that shared the patch gets its own copy.
    fn remove_deletion_policy_patch(&mut self, patch: &Yaml, composites: &[&Template]) {
        for template in composites {
            if uses_patch(template, patch) {
                self.edits
                    .push(template.node.key("patches").append(patch.data()));
            }
        }
        self.edits.push(patch.remove());
    }

    /// Appends transforms that remove `Delete` from the management policies that a patch writes.
    fn filter_policies_patch(&mut self, patch: &Yaml) -> Result<(), Refusal> {
        // An earlier run added this patch, or has filtered it already.
        if reads_stage(patch) || stages::has_delete_filter(patch) {
            return Ok(());
        }

        let destination = patch::destination(patch);
        // `MergeObjectsAppendArrays` and its `Force` variant add to the list instead of replacing
        // it.
        let appends = patch.get("policy.toFieldPath").text().contains("Append");
        if appends || !destination.is(MANAGEMENT_POLICIES) {
            return Err(format!(
                "A patch adds to `{destination}`, so Delete cannot be kept out. Patch the whole \
                 list first."
            ));
        }

        for transform in stages::delete_filter() {
            self.edits.push(patch.key("transforms").append(transform));
        }
        Ok(())
    }

    fn composes_composite(&self, template: &Template) -> bool {
        self.migration.apis.find(&template.base()).is_some()
    }
}

/// Returns an error if a patch writes the whole `spec` or the older `managementPolicy` field,
/// because `Delete` cannot be filtered out of either.
fn require_no_overriding_patch(template: &Template) -> Result<(), Refusal> {
    for patch in template.patches_to_resource() {
        let destination = patch::destination(patch);
        if destination.is("spec") || (destination.is(SINGLE_POLICY) && !reads_stage(patch)) {
            return Err(format!(
                "A patch of `{}` writes `{destination}`, and so could make it delete again. Remove \
                 that patch first.",
                template.name()
            ));
        }
    }
    Ok(())
}

/// Returns whether an earlier run gave the template its patch set.
fn has_migration_patches(template: &Template) -> bool {
    let patches = template.node.key("patches").items();
    patches
        .iter()
        .any(|patch| patch.key("patchSetName").text().starts_with(OLD_PATCH_SET))
}

/// Returns whether a template applies a patch to its resource, directly or through a patch set.
fn uses_patch(template: &Template, patch: &Yaml) -> bool {
    template
        .patches_to_resource()
        .any(|template_patch| template_patch.path == patch.path)
}
