//! Generates the namespaced copy (*twin*) of a composition for the `legacy-api` rule.
//!
//! The twin keeps the same templates under the same names, but composes namespaced resources for a
//! namespaced composite. This module handles the composition as a whole and its patch sets;
//! `new_template` and `rewrite_patch` handle individual templates and patches.

use crate::manifests::field_path::FieldPath;
use crate::manifests::object::Object;
use crate::manifests::reshape::remove_server_fields;
use crate::manifests::{NEW_SUFFIX, Refusal};
use regraft_sdk::{Yaml, YamlEdit};

use super::new_template::TemplateRewriter;
use super::old_composition::OLD_PATCH_SET;
use super::patch_sets::{NewPatchSets, PatchSet};
use super::rewrite_patch::{self, ComposedKind, PatchRewrite};
use super::{ApiFix, last_step, new_sources};
use crate::composition::{self, Template};
use crate::namespaced::api::LegacyApi;
use crate::namespaced::{Migration, composite_paths};
use crate::patch::{self, Direction, PatchEndpoint};
use crate::step_kind::StepKind;

/// The fields of `spec` that a composition for namespaced composites does not have.
const REMOVED_FIELDS: [&str; 2] = [
    "writeConnectionSecretsToNamespace",
    "publishConnectionDetailsWithStoreConfigRef",
];

/// Builds the twin of the pipeline composition `old`. Supporting changes, such as new source files
/// and function declarations, are added to `api_fix`.
pub(super) fn make_twin(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    api_fix: &mut ApiFix,
) -> Result<Object, Refusal> {
    let spec = old.get("spec");
    let api_version = spec.get("compositeTypeRef.apiVersion");

    let mut edits = remove_server_fields(&old.root);
    edits.push(
        old.get("metadata.name")
            .set_text(&format!("{}{NEW_SUFFIX}", old.name())),
    );
    edits.push(api_version.set_text(&api.new_api_version(api_version.text())));
    edits.push(spec.get("compositeTypeRef.kind").set_text(&api.new_kind));
    for key in REMOVED_FIELDS {
        edits.push(spec.key(key).remove());
    }

    for input in composition::inputs(old) {
        let rewriter = InputRewriter {
            migration,
            api,
            composition: old,
            input: &input,
            api_fix,
            edits: Vec::new(),
            new_sets: NewPatchSets::new(&input),
            patch_edits: Vec::new(),
            variants: Vec::new(),
        };
        edits.extend(rewriter.rewrite()?);
    }
    update_paths_in_other_steps(api, old, &mut edits)?;

    let new_code = new_sources::rewrite_all(migration, api, old, &mut edits, api_fix)?;
    edits.extend(last_step::add_to_twin(
        migration,
        api,
        old,
        &new_code,
        &mut api_fix.draft,
    )?);
    old.with_edits(&edits)
}

/// Updates each `valueFromFieldPath`, which functions other than patch-and-transform use to read
/// the composite.
fn update_paths_in_other_steps(
    api: &LegacyApi,
    old: &Object,
    edits: &mut Vec<YamlEdit>,
) -> Result<(), Refusal> {
    for step in composition::steps(old) {
        if StepKind::detect(&step) == StepKind::PatchAndTransform {
            continue;
        }

        for node in step.key("input").descendants() {
            if node.name() != "valueFromFieldPath" {
                continue;
            }
            let old_path = FieldPath::parse(node.text());
            let new_path = composite_paths::translate(api, &old_path)?;
            if new_path != old_path {
                edits.push(node.set_text(&new_path.to_string()));
            }
        }
    }
    Ok(())
}

/// Collects the edits for the input of one patch-and-transform step.
struct InputRewriter<'a> {
    migration: &'a Migration<'a>,
    api: &'a LegacyApi<'a>,
    composition: &'a Object,
    input: &'a Yaml,
    api_fix: &'a mut ApiFix,
    /// Edits that do not change any list index. These are applied first.
    edits: Vec<YamlEdit>,
    new_sets: NewPatchSets,
    /// Edits to patches, and removals. These are applied last, from the end of each list, so that a
    /// removal does not invalidate the index in a later edit.
    patch_edits: Vec<YamlEdit>,
    variants: Vec<SetVariant>,
}

/// A rewritten version of an old patch set.
///
/// Templates of different kinds can share a patch set but need different paths after the migration.
/// The first variant replaces the old set, and each additional variant is written to a copy.
struct SetVariant {
    old_set: Yaml,
    /// The rewrite of each patch in the set.
    rewrites: Vec<PatchRewrite>,
    /// The name of the patch set that contains this variant.
    name: String,
}

impl InputRewriter<'_> {
    /// Returns all edits to the input, in the order in which they must be applied.
    fn rewrite(mut self) -> Result<Vec<YamlEdit>, Refusal> {
        for template in composition::templates_in(self.input) {
            self.rewrite_template(&template)
                .map_err(|cause| format!("The template `{}`: {cause}", template.name()))?;
        }
        self.rewrite_environment_patches()?;
        self.remove_unused_sets();

        let mut edits = self.edits;
        edits.extend(self.new_sets.into_edits());
        edits.extend(self.patch_edits);
        Ok(edits)
    }

    fn rewrite_template(&mut self, template: &Template) -> Result<(), Refusal> {
        let rewriter = TemplateRewriter {
            migration: self.migration,
            api: self.api,
            composition: self.composition,
            template,
            api_fix: self.api_fix,
            edits: &mut self.edits,
            new_sets: &mut self.new_sets,
        };
        let composed_kind = rewriter.rewrite()?;

        // Go in reverse, so that removing a patch does not shift those still to be edited.
        for patch in template.node.key("patches").items().iter().rev() {
            if let Some(set) = composition::find_patch_set(self.input, patch) {
                self.rewrite_set_reference(&composed_kind, patch, set)?;
            } else {
                let rewrite = rewrite_patch::rewrite(
                    self.api,
                    &composed_kind,
                    patch,
                    patch::direction(patch),
                )?;
                self.patch_edits.extend(rewrite.edits_at(patch));
            }
        }
        Ok(())
    }

    /// Updates a template's reference to a patch set so that it uses the variant for the composed
    /// kind. A reference to a set that an earlier migration run added is removed.
    fn rewrite_set_reference(
        &mut self,
        composed_kind: &ComposedKind,
        reference: &Yaml,
        set: Yaml,
    ) -> Result<(), Refusal> {
        let old_name = set_name(&set);
        if old_name.starts_with(OLD_PATCH_SET) {
            self.api_fix
                .draft
                .note(already_orphaned_note(self.composition));
            self.patch_edits.push(reference.remove());
            return Ok(());
        }

        let mut rewrites = Vec::new();
        for patch in set.key("patches").items() {
            rewrites.push(rewrite_patch::rewrite(
                self.api,
                composed_kind,
                &patch,
                patch::direction(&patch),
            )?);
        }

        let name = self.find_or_add_variant(set, rewrites);
        if name != old_name {
            self.edits
                .push(reference.key("patchSetName").set_text(&name));
        }
        Ok(())
    }

    /// Returns the name of the variant of `old_set` with these rewrites, creating it if necessary.
    fn find_or_add_variant(&mut self, old_set: Yaml, rewrites: Vec<PatchRewrite>) -> String {
        let old_name = set_name(&old_set);
        let mut is_first_variant = true;
        for variant in &self.variants {
            if set_name(&variant.old_set) != old_name {
                continue;
            }
            if variant.rewrites == rewrites {
                return variant.name.clone();
            }
            is_first_variant = false;
        }

        let PatchSet { name, node } = if is_first_variant {
            PatchSet {
                name: old_name,
                node: old_set.clone(),
            }
        } else {
            self.new_sets.add(&old_name, &old_set.key("patches").data())
        };
        for (position, rewrite) in rewrites.iter().enumerate().rev() {
            self.patch_edits
                .extend(rewrite.edits_at(&node.key("patches").item(position)));
        }

        self.variants.push(SetVariant {
            old_set,
            rewrites,
            name: name.clone(),
        });
        name
    }

    fn rewrite_environment_patches(&mut self) -> Result<(), Refusal> {
        for patch in self.input.get("environment.patches").items().iter().rev() {
            let rewrite = rewrite_patch::rewrite(
                self.api,
                &ComposedKind::Other,
                patch,
                environment_direction(patch),
            )?;
            self.patch_edits.extend(rewrite.edits_at(patch));
        }
        Ok(())
    }

    /// Removes the patch sets that no template uses, since their paths have not been rewritten.
    fn remove_unused_sets(&mut self) {
        for set in self.input.key("patchSets").items().iter().rev() {
            if !self
                .variants
                .iter()
                .any(|variant| variant.old_set.path == set.path)
            {
                self.patch_edits.push(set.remove());
            }
        }
    }
}

/// Returns the source and destination of a patch in `environment.patches`.
fn environment_direction(patch: &Yaml) -> Direction {
    let patch_type = patch.key("type");
    // These are `ToCompositeFieldPath`, `CombineToComposite` and the `FromEnvironment` types.
    if patch_type.text().contains("ToComposite") || patch_type.text().contains("FromEnvironment") {
        Direction {
            from: PatchEndpoint::Environment,
            to: PatchEndpoint::Composite,
        }
    } else {
        Direction {
            from: PatchEndpoint::Composite,
            to: PatchEndpoint::Environment,
        }
    }
}

fn set_name(set: &Yaml) -> String {
    set.key("name").text().to_owned()
}

fn already_orphaned_note(composition: &Object) -> String {
    format!(
        "{} orphans already, so its old deletion policies cannot be read. At `Manage` its twin \
         never deletes.",
        composition.address()
    )
}
