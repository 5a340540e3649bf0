//! Prepares an old composition for the adoption of its resources.
//!
//! Each resource must outlive its claim, whatever the claim or a patch says. It also gets the
//! labels that pair it with its twin, and a patch by which the stage can make it only observe.

use crate::manifests::groups::is_managed;
use crate::manifests::kinds::TwinShape;
use crate::manifests::object::Object;
use crate::manifests::pairing::{Side, id_label_key, pairing_labels};
use crate::manifests::{PatchDraft, Refusable, policy};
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

/// Starts the name of each patch set that is added to an old composition.
pub(super) const OLD_PATCH_SET: &str = "migration-v1";

/// Returns a copy of the composition whose resources are all orphaned. What an earlier run did is
/// not done again.
pub(super) fn orphan(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    draft: &mut PatchDraft,
) -> Refusable<Object> {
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
        editor.disarm_policy_patches(&input, &templates)?;

        let additions = editor.new_sets.into_edits();
        edits.extend(additions);
    }

    edits.extend(last_step::add_to_old(migration, api, old, draft)?);
    old.edited(&edits)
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
    fn prepare_template(&mut self, template: &Template) -> Refusable<()> {
        let shape = self.migration.kinds.twin_of(&template.base());
        if let Ok(shape) = &shape
            && !template.is_provider_config()
        {
            return self.prepare_managed_resource(template, shape);
        }

        // A nested composite orphans its resources by its own composition, and needs only the
        // stage.
        if self.composes_composite(template) && !has_migration_patches(template) {
            self.new_sets
                .attach(template, OLD_PATCH_SET, &[stages::pass_on_stage()]);
            return Ok(());
        }

        // A managed resource that no table knows cannot be adopted.
        match shape {
            Err(refusal) if is_managed(&template.base()) => Err(refusal),
            _ => Ok(()),
        }
    }

    fn prepare_managed_resource(
        &mut self,
        template: &Template,
        shape: &TwinShape,
    ) -> Refusable<()> {
        require_no_overriding_patch(template)?;
        self.edits
            .extend(policy::orphan(&template.base().key("spec")));
        if has_migration_patches(template) {
            return Ok(());
        }

        let group = &self.api.group;
        let labels = pairing_labels(Side::Old, group, &self.composition.name(), &template.name());
        let mut patches = label_template(template, &labels, self.edits);

        // The id is the name of the claim. That patch comes second, so it wins where there is a
        // claim.
        let id_label = label_path(&id_label_key(group));
        if self.api.has_unclaimed_composites {
            patches.push(copy_patch(&label_path(COMPOSITE_LABEL), &id_label));
        }
        patches.push(copy_patch(&label_path(CLAIM_NAME_LABEL), &id_label));
        patches.push(stages::old_resource_patch(shape));

        self.new_sets.attach(template, OLD_PATCH_SET, &patches);
        Ok(())
    }

    /// Makes sure that no patch sets the deletion policy again, or brings Delete back into the
    /// management policies.
    fn disarm_policy_patches(&mut self, input: &Yaml, templates: &[Template]) -> Refusable<()> {
        let (composites, resources): (Vec<&Template>, Vec<&Template>) = templates
            .iter()
            .partition(|template| self.composes_composite(template));

        // From the end, so that a removal moves no patch that is still to be edited.
        for patch in composition::written_patches(input).iter().rev() {
            if !resources.iter().any(|template| uses_patch(template, patch)) {
                continue;
            }

            let destination = patch::destination(patch);
            if destination.is(DELETION_POLICY) {
                self.remove_deletion_policy_patch(patch, &composites);
            } else if destination.is_under(MANAGEMENT_POLICIES) {
                self.filter_policies_patch(patch)?;
            }
        }
        Ok(())
    }

    /// Removes a patch to the deletion policy. To a nested composite that field is a parameter, so
    /// each of the `composites` that shares the patch gets a copy.
    fn remove_deletion_policy_patch(&mut self, patch: &Yaml, composites: &[&Template]) {
        for template in composites {
            if uses_patch(template, patch) {
                self.edits
                    .push(template.node.key("patches").append(patch.data()));
            }
        }
        self.edits.push(patch.remove());
    }

    /// Makes a patch to the management policies take Delete out of the list that it writes.
    fn filter_policies_patch(&mut self, patch: &Yaml) -> Refusable<()> {
        if reads_stage(patch) || stages::has_delete_filter(patch) {
            return Ok(());
        }

        let destination = patch::destination(patch);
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

/// Refuses if a patch writes the whole `spec` or the single policy. Neither can be filtered.
fn require_no_overriding_patch(template: &Template) -> Refusable<()> {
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
        .any(|own| own.path == patch.path)
}
