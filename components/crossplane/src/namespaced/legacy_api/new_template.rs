//! Rewrites one patch-and-transform template for the namespaced copy (*twin*) of its composition.
//!
//! This covers the template's base, connection details and readiness checks. It also adds patches
//! for the migration stages (see `stages`) and for the *pairing labels*, which match each new
//! resource to the old one that it replaces. The template's existing patches are handled by
//! `rewrite_patch`.

use crate::manifests::Refusal;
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
use super::{ApiFix, claims};
use crate::composition::{self, Template};
use crate::functions::PATCH_AND_TRANSFORM;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths::{COMPOSITE_LABEL, label_path};
use crate::namespaced::{
    CLUSTER_PROVIDER_CONFIG, Migration, NEW_USAGE_API_VERSION, PROVIDER_CONFIG,
};
use crate::{EXTENSIONS_GROUP, patch};

/// The name prefix of the patch sets that are added to a new composition.
const NEW_PATCH_SET: &str = "migration-v2";

/// The first release of function-patch-and-transform that composes the connection Secret itself.
const FIRST_VERSION_WITH_SECRETS: Version = Version::new(0, 10, 0);

const CONFIG_REFERENCE: &str = "spec.providerConfigRef";

const COMPOSED_CONFIG_NOTE: &str = "A composed provider config is namespaced now. It serves only \
    its own namespace, and reads its credentials there.";
const CONNECTION_SECRET_NOTE: &str = "Each resource now writes its connection Secret in the \
    composite's namespace. If the old one has the same name there, rename the new one: only its \
    owner may write a Secret.";

/// The state for rewriting one template. `'m` is the lifetime of the migration, from which the
/// returned [`ComposedKind`] borrows.
pub(super) struct TemplateRewriter<'a, 'm> {
    pub migration: &'m Migration<'m>,
    pub api: &'a LegacyApi<'a>,
    pub composition: &'a Object,
    pub template: &'a Template,
    pub api_fix: &'a mut ApiFix,
    pub edits: &'a mut Vec<YamlEdit>,
    pub new_sets: &'a mut NewPatchSets,
}

impl<'m> TemplateRewriter<'_, 'm> {
    /// Rewrites everything in the template except its existing patches, and returns the kind of
    /// object that it composes.
    pub fn rewrite(mut self) -> Result<ComposedKind<'m>, Refusal> {
        let composed_kind = self.rewrite_base()?;

        let details = self.template.node.key("connectionDetails").items();
        for detail in &details {
            self.update_resource_path(&composed_kind, &detail.key("fromFieldPath"))?;
        }
        for check in self.template.node.key("readinessChecks").items() {
            self.update_resource_path(&composed_kind, &check.key("fieldPath"))?;
        }

        // Connection details need a release of the function that composes the Secret itself.
        if !details.is_empty() {
            let functions = &self.migration.context.functions;
            let function = functions.ensure_available(
                &PATCH_AND_TRANSFORM,
                FIRST_VERSION_WITH_SECRETS,
                self.composition,
            )?;
            self.api_fix.draft.merge(function.draft);
        }
        Ok(composed_kind)
    }

    fn rewrite_base(&mut self) -> Result<ComposedKind<'m>, Refusal> {
        let migration = self.migration;
        let base = self.template.base();

        // A template without a base patches a resource that another step composes.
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

        let shape = migration.kinds.twin_shape_of(&base)?;
        if self.template.is_provider_config() {
            self.edits
                .push(base.key("apiVersion").set_text(&shape.api_version));
            self.api_fix.draft.note(COMPOSED_CONFIG_NOTE);
            return Ok(ComposedKind::Other);
        }

        self.rewrite_managed_resource(&shape)?;
        Ok(ComposedKind::Managed(shape))
    }

    /// Returns the schema changes for a template that has no base.
    ///
    /// Such a template patches a resource created by another step. If that step has no template of
    /// the same name, for example because it uses code, no schema changes are assumed.
    fn find_shape_in_other_step(&self) -> TwinShape {
        for other_template in composition::templates(self.composition) {
            if other_template.name() == self.template.name() && other_template.base().exists() {
                return self
                    .migration
                    .kinds
                    .twin_shape_of(&other_template.base())
                    .unwrap_or_default();
            }
        }
        TwinShape::default()
    }

    fn rewrite_nested_composite(&mut self, nested: &LegacyApi) -> Result<(), Refusal> {
        let template = self.template;
        self.edits
            .extend(claims::reshape(nested, &template.base())?);
        self.new_sets
            .attach(template, NEW_PATCH_SET, &[stages::stage_forwarding_patch()]);
        self.api_fix.nested_apis.push(nested.composite_type());

        let details = template.node.key("connectionDetails").data();
        if details.contains("FromConnectionSecretKey") {
            self.api_fix.draft.note(nested_details_note(template));
        }
        Ok(())
    }

    /// Moves a Usage to its new API group, and updates `spec.of` and `spec.by` to the namespaced
    /// types.
    fn rewrite_usage(&mut self, usage: &Yaml) -> Result<(), Refusal> {
        self.edits
            .push(usage.key("apiVersion").set_text(NEW_USAGE_API_VERSION));

        for usage_reference in [usage.get("spec.of"), usage.get("spec.by")] {
            if !usage_reference.exists() {
                continue;
            }

            let api_version = usage_reference.key("apiVersion");
            let kind = usage_reference.key("kind");
            if let Some(api) = self.migration.apis.find(&usage_reference) {
                self.edits
                    .push(api_version.set_text(&api.new_api_version(api_version.text())));
                self.edits.push(kind.set_text(&api.new_kind));
            } else {
                let shape = self.migration.kinds.twin_shape_of(&usage_reference)?;
                self.edits.push(api_version.set_text(&shape.api_version));
                self.edits.push(kind.set_text(kind.text()));
            }
        }
        Ok(())
    }

    fn rewrite_managed_resource(&mut self, shape: &TwinShape) -> Result<(), Refusal> {
        let template = self.template;
        let base = template.base();
        let config_kind = self.choose_config_kind();
        self.edits
            .extend(shape.reshape(&self.migration.kinds, &base, config_kind)?);

        // A patch may set only the config's name, so add a default reference that has the required
        // `kind`.
        let config = base.get(CONFIG_REFERENCE);
        if !config.exists() && template.is_patched_at(CONFIG_REFERENCE) {
            self.edits
                .push(config.set(format!("{{name: default, kind: {config_kind}}}")));
        }

        let mut patches = self.replace_pairing_labels();
        // A patch to the whole reference overwrites the base's `kind`, so set that again.
        if template.find_patch_to(CONFIG_REFERENCE).is_some() {
            patches.push(constant_patch("spec.providerConfigRef.kind", config_kind));
        }
        patches.extend(stages::new_resource_patches(
            template,
            &mut self.api_fix.draft,
        )?);
        self.new_sets.attach(template, NEW_PATCH_SET, &patches);

        if reads_secrets(template, shape) {
            self.api_fix.draft.note(COPY_SECRETS_NOTE);
        }
        if base.get(CONNECTION_SECRET).exists() || template.is_patched_at(CONNECTION_SECRET) {
            self.api_fix.draft.note(CONNECTION_SECRET_NOTE);
        }
        Ok(())
    }

    /// Replaces any old pairing labels on the base with the new ones. Returns the patches that set
    /// the remaining labels at runtime.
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

        // Only the keys of the old labels matter here, so their values are left empty.
        for old_label in pairing_labels(Side::Old, &self.api.group, "", "") {
            let node = template.base().get("metadata.labels").key(&old_label.key);
            if node.is_written() {
                self.edits.push(node.remove());
            }
        }

        // Set the ID label to the name of the outermost composite, which replaces the claim.
        let id_label = label_path(&id_label_key(new_group));
        patches.push(copy_patch("metadata.name", &id_label));
        // The later patch wins, so a nested composite uses the outermost one's name from the label.
        if self.api.is_nested {
            patches.push(copy_patch(&label_path(COMPOSITE_LABEL), &id_label));
        }
        patches
    }

    /// Returns the kind of provider config that the new resource should reference.
    ///
    /// A config created by the same composition is namespaced. Any other config remains
    /// cluster-wide.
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

    /// Updates a node whose value is a field path into the composed resource.
    fn update_resource_path(
        &mut self,
        composed_kind: &ComposedKind,
        node: &Yaml,
    ) -> Result<(), Refusal> {
        if !node.exists() {
            return Ok(());
        }

        let old_path = FieldPath::parse(node.text());
        if let MovedPath::To(new_path) | MovedPath::ToItem(new_path) =
            composed_kind.move_path(&old_path)?
            && new_path != old_path
        {
            self.edits.push(node.set_text(&new_path.to_string()));
        }
        Ok(())
    }
}

/// Returns an error if a template without a base patches a policy, since that would override the
/// policies set by the migration stages.
fn require_no_policy_patch(template: &Template) -> Result<(), Refusal> {
    for patch in template.patches_to_resource() {
        let destination = patch::destination(patch);
        // The suffix matches both `deletionPolicy` and the older `managementPolicy`.
        if destination.to_string().ends_with("Policy")
            || destination.is_at_or_under(MANAGEMENT_POLICIES)
        {
            return Err(format!(
                "It patches `{destination}` of what another step made. Move that patch to that \
                 step first."
            ));
        }
    }
    Ok(())
}

/// Returns whether `resource` references the composed provider config `config`. The two names must
/// either be patched from the same fields or be the same literal.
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
            .any(|secret| destination.is_at_or_under_path(secret))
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
