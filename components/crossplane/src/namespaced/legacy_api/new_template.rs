//! Rewrites one template for the twin of its composition: its base, its connection details and its
//! readiness checks. It also adds the patches for the labels and the stages.

use crate::manifests::Refusable;
use crate::manifests::field_path::FieldPath;
use crate::manifests::groups::{GroupKind, api_group};
use crate::manifests::kinds::TwinShape;
use crate::manifests::object::Object;
use crate::manifests::pairing::{Side, id_label_key, pairing_labels};
use crate::manifests::reshape::{CONNECTION_SECRET, COPY_SECRETS_NOTE, MovedPath};
use regraft_sdk::{Version, Yaml, YamlEdit};

use super::patch_sets::NewPatchSets;
use super::patch_yaml::{constant_patch, copy_patch, label_template};
use super::rewrite_patch::ComposedKind;
use super::stages::{self, MANAGEMENT_POLICIES};
use super::{ApiPatch, claims};
use crate::composition::{self, Template};
use crate::functions::PATCH_AND_TRANSFORM;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths::{COMPOSITE_LABEL, label_path};
use crate::namespaced::{
    CLUSTER_PROVIDER_CONFIG, Migration, NEW_USAGE_API_VERSION, PROVIDER_CONFIG,
};
use crate::{EXTENSIONS_GROUP, patch};

/// Starts the name of each patch set that is added to a new composition.
const NEW_PATCH_SET: &str = "migration-v2";

/// The first release of function-patch-and-transform that composes the connection Secret itself.
const COMPOSES_SECRETS: Version = Version::new(0, 10, 0);

const CONFIG_REFERENCE: &str = "spec.providerConfigRef";

const COMPOSED_CONFIG_NOTE: &str = "A composed provider config is namespaced now. It serves only \
    its own namespace, and reads its credentials there.";
const CONNECTION_SECRET_NOTE: &str = "Each resource now writes its connection Secret in the \
    composite's namespace. If the old one has the same name there, rename the new one: only its \
    owner may write a Secret.";

/// Rewrites one template. What it returns lives as long as the migration, `'m`.
pub(super) struct TemplateRewriter<'a, 'm> {
    pub migration: &'m Migration<'m>,
    pub api: &'a LegacyApi<'a>,
    pub composition: &'a Object,
    pub template: &'a Template,
    pub api_patch: &'a mut ApiPatch,
    pub edits: &'a mut Vec<YamlEdit>,
    pub new_sets: &'a mut NewPatchSets,
}

impl<'m> TemplateRewriter<'_, 'm> {
    /// Rewrites all of the template but its own patches, and returns what it composes.
    pub fn rewrite(mut self) -> Refusable<ComposedKind<'m>> {
        let composed = self.rewrite_base()?;

        let details = self.template.node.key("connectionDetails").items();
        for detail in &details {
            self.update_resource_path(&composed, &detail.key("fromFieldPath"))?;
        }
        for check in self.template.node.key("readinessChecks").items() {
            self.update_resource_path(&composed, &check.key("fieldPath"))?;
        }

        if !details.is_empty() {
            let functions = &self.migration.context.functions;
            let function =
                functions.provide(&PATCH_AND_TRANSFORM, COMPOSES_SECRETS, self.composition)?;
            self.api_patch.draft.merge(function.draft);
        }
        Ok(composed)
    }

    fn rewrite_base(&mut self) -> Refusable<ComposedKind<'m>> {
        let migration = self.migration;
        let base = self.template.base();

        if !base.exists() {
            require_no_policy_patch(self.template)?;
            return Ok(ComposedKind::Managed(self.find_shape_in_other_step()));
        }
        if let Some(nested) = migration.apis.find(&base) {
            self.rewrite_nested_composite(nested)?;
            return Ok(ComposedKind::Composite(nested));
        }
        if self.template.base_type() == GroupKind::new(EXTENSIONS_GROUP, "Usage") {
            self.rewrite_usage(&base)?;
            return Ok(ComposedKind::Other);
        }

        let shape = migration.kinds.twin_of(&base)?;
        if self.template.is_provider_config() {
            self.edits
                .push(base.key("apiVersion").set_text(&shape.api_version));
            self.api_patch.draft.note(COMPOSED_CONFIG_NOTE);
            return Ok(ComposedKind::Other);
        }

        self.rewrite_managed_resource(&shape)?;
        Ok(ComposedKind::Managed(shape))
    }

    /// Returns the shape of the resource that a template with no base patches. Another step has
    /// made it, by a template of the same name or by code.
    fn find_shape_in_other_step(&self) -> TwinShape {
        for other in composition::templates(self.composition) {
            if other.name() == self.template.name() && other.base().exists() {
                return self
                    .migration
                    .kinds
                    .twin_of(&other.base())
                    .unwrap_or_default();
            }
        }
        TwinShape::default()
    }

    fn rewrite_nested_composite(&mut self, nested: &LegacyApi) -> Refusable<()> {
        let template = self.template;
        self.edits
            .extend(claims::reshape(nested, &template.base())?);
        self.new_sets
            .attach(template, NEW_PATCH_SET, &[stages::pass_on_stage()]);
        self.api_patch.nested_apis.push(nested.composite_type());

        let details = template.node.key("connectionDetails").data();
        if details.contains("FromConnectionSecretKey") {
            self.api_patch.draft.note(nested_details_note(template));
        }
        Ok(())
    }

    /// Moves a Usage to its new group, and points both of its ends at their twins.
    fn rewrite_usage(&mut self, usage: &Yaml) -> Refusable<()> {
        self.edits
            .push(usage.key("apiVersion").set_text(NEW_USAGE_API_VERSION));

        for end in [usage.get("spec.of"), usage.get("spec.by")] {
            if !end.exists() {
                continue;
            }

            let api_version = end.key("apiVersion");
            let kind = end.key("kind");
            if let Some(api) = self.migration.apis.find(&end) {
                self.edits
                    .push(api_version.set_text(&api.new_api_version(api_version.text())));
                self.edits.push(kind.set_text(&api.new_kind));
            } else {
                let shape = self.migration.kinds.twin_of(&end)?;
                self.edits.push(api_version.set_text(&shape.api_version));
                self.edits.push(kind.set_text(kind.text()));
            }
        }
        Ok(())
    }

    fn rewrite_managed_resource(&mut self, shape: &TwinShape) -> Refusable<()> {
        let template = self.template;
        let base = template.base();
        let config_kind = self.choose_config_kind();
        self.edits
            .extend(shape.reshape(&self.migration.kinds, &base, config_kind)?);

        // A patch may write only the name of the config, but the reference needs a kind too.
        let config = base.get(CONFIG_REFERENCE);
        if !config.exists() && template.is_patched_at(CONFIG_REFERENCE) {
            self.edits
                .push(config.set(format!("{{name: default, kind: {config_kind}}}")));
        }

        let mut patches = self.replace_pairing_labels();
        if template.find_patch_to(CONFIG_REFERENCE).is_some() {
            patches.push(constant_patch("spec.providerConfigRef.kind", config_kind));
        }
        patches.extend(stages::new_resource_patches(
            template,
            &mut self.api_patch.draft,
        )?);
        self.new_sets.attach(template, NEW_PATCH_SET, &patches);

        if reads_secrets(template, shape) {
            self.api_patch.draft.note(COPY_SECRETS_NOTE);
        }
        if base.get(CONNECTION_SECRET).exists() || template.is_patched_at(CONNECTION_SECRET) {
            self.api_patch.draft.note(CONNECTION_SECRET_NOTE);
        }
        Ok(())
    }

    /// Gives the base the pairing labels of a twin, in place of any of an old resource. Returns the
    /// patches that complete them.
    fn replace_pairing_labels(&mut self) -> Vec<String> {
        let template = self.template;
        let new_group = &self.api.new_group;
        let labels = pairing_labels(
            Side::New,
            new_group,
            &self.composition.name(),
            &template.name(),
        );
        let mut patches = label_template(template, &labels, self.edits);

        for old_label in pairing_labels(Side::Old, &self.api.group, "", "") {
            let node = template.base().get("metadata.labels").key(&old_label.key);
            if node.is_written() {
                self.edits.push(node.remove());
            }
        }

        // The id is the name of the outermost composite, which took the place of the claim.
        let id_label = label_path(&id_label_key(new_group));
        patches.push(copy_patch("metadata.name", &id_label));
        if self.api.is_nested {
            patches.push(copy_patch(&label_path(COMPOSITE_LABEL), &id_label));
        }
        patches
    }

    /// Returns the kind of provider config that the twin refers to. A config that the composition
    /// makes itself is namespaced. Any other serves the whole cluster, as the old one did.
    fn choose_config_kind(&self) -> &'static str {
        let group = api_group(&self.template.base());
        let config_group = self.migration.kinds.config_group(&group);

        for config in composition::templates(self.composition) {
            if config.is_provider_config()
                && api_group(&config.base()) == config_group
                && refers_to(self.template, &config)
            {
                return PROVIDER_CONFIG;
            }
        }
        CLUSTER_PROVIDER_CONFIG
    }

    /// Updates a node that holds a path into the resource.
    fn update_resource_path(&mut self, composed: &ComposedKind, node: &Yaml) -> Refusable<()> {
        if !node.exists() {
            return Ok(());
        }

        let old_path = FieldPath::parse(node.text());
        if let MovedPath::To(new_path) | MovedPath::ToItem(new_path) =
            composed.move_path(&old_path)?
            && new_path != old_path
        {
            self.edits.push(node.set_text(&new_path.to_string()));
        }
        Ok(())
    }
}

/// Refuses if a template with no base patches a policy, which would override the stages.
fn require_no_policy_patch(template: &Template) -> Refusable<()> {
    for patch in template.patches_to_resource() {
        let destination = patch::destination(patch);
        if destination.to_string().ends_with("Policy") || destination.is_under(MANAGEMENT_POLICIES)
        {
            return Err(format!(
                "It patches `{destination}` of what another step made. Move that patch to that \
                 step first."
            ));
        }
    }
    Ok(())
}

/// Returns whether a resource names a composed config: both take the name from the same fields, or
/// have it written in their bases.
fn refers_to(resource: &Template, config: &Template) -> bool {
    if let Some(sources) = find_sources_of(resource, "spec.providerConfigRef.name") {
        return find_sources_of(config, "metadata.name") == Some(sources);
    }

    let name = resource.base().get("spec.providerConfigRef.name");
    name.exists() && name.text() == config.base().get("metadata.name").text()
}

/// Returns the paths that the last patch to `path` reads.
fn find_sources_of(template: &Template, path: &str) -> Option<Vec<FieldPath>> {
    template
        .patches_writing(path)
        .last()
        .map(patch::source_paths)
}

/// Returns whether the base or a patch refers to a Secret or a ConfigMap.
fn reads_secrets(template: &Template, shape: &TwinShape) -> bool {
    for destination in template.patches_to_resource().map(patch::destination) {
        if shape
            .secrets
            .iter()
            .any(|secret| destination.is_within(secret))
        {
            return true;
        }
    }
    shape.reads_secrets(&template.base())
}

fn nested_details_note(template: &Template) -> String {
    format!(
        "`{}` passes on the connection details of a composite, and a namespaced one has none. Read \
         its Secret instead.",
        template.name()
    )
}
