//! Reports standalone cluster-scoped managed resources of a provider family that have no namespaced
//! copy (*twin*).
//!
//! Changing a resource's API group would make it a different object, and deleting the old object
//! would delete the cloud resource. The fix therefore *orphans* the old resource, so that its cloud
//! resource survives deletion, and writes a twin that is paused and observe-only.

use std::collections::BTreeSet;

use regraft_sdk::{Directory, Edit, Finding, Fix, Safety, Severity, YamlEdit};

use super::Family;
use crate::manifests::file::SourceFile;
use crate::manifests::groups::{is_managed, namespaced_group};
use crate::manifests::kinds::Kinds;
use crate::manifests::kustomize::TWIN_MISSES_PATCH;
use crate::manifests::names::label_value;
use crate::manifests::object::{Object, ObjectName};
use crate::manifests::pairing::{PairingLabel, Side, id_label_key, pairing_labels};
use crate::manifests::policy::{self, Policies};
use crate::manifests::repository::Repository;
use crate::manifests::reshape::{CONNECTION_SECRET, COPY_SECRETS_NOTE, remove_server_fields};
use crate::manifests::settings::{default_namespace, require_version_2, wants_namespaced};
use crate::manifests::{FixDraft, NEW_SUFFIX, Refusal, sibling_file, to_fix};

pub const PAGE: &str = include_str!("cluster_scoped_resource.md");

/// The placeholder for the composition name in the labels that pair a resource with its twin.
const NO_COMPOSITION: &str = "none";

/// Returns the rule's id, which differs for each family.
pub fn id(family: &Family) -> String {
    format!("crossplane-{}/cluster-scoped-resource", family.name)
}

pub fn check(family: &Family, directory: &Directory, findings: &mut Vec<Finding>) {
    if !wants_namespaced() {
        return;
    }

    let mut repository = Repository::read(directory);
    let kinds = Kinds::load(&repository);
    // Existing twins are in the namespaced groups, which the family's own markers do not match.
    repository.add_files_containing(&[namespaced_group(family.main_domain())]);
    let migration = FamilyMigration {
        family,
        repository: &repository,
        kinds: &kinds,
    };

    // Group the resources by file. They often refer to each other, so each file gets one patch and
    // one new file of twins.
    let resources = migration.find_resources_without_twin();
    // `chunk_by` only groups neighbours. The repository lists a file's objects together.
    for resources_of_file in resources.chunk_by(|one, other| one.shares_file_with(other)) {
        let fix = to_fix(migration.draft_fix(resources_of_file), Safety::Unsafe);
        for resource in resources_of_file {
            findings.push(resource.finding(
                &id(family),
                Severity::Warning,
                &resource.root,
                &message(resource),
                fix.clone(),
            ));
        }
    }

    for file in &repository.files {
        if file.parse_error.is_some() && file.is_template() {
            migration.report_unparsed_template(file, findings);
        }
    }
}

/// The inputs of the rule.
struct FamilyMigration<'a> {
    family: &'a Family,
    repository: &'a Repository<'a>,
    kinds: &'a Kinds,
}

/// The result of migrating one resource.
struct MigratedResource {
    /// The edit that orphans and labels the old resource.
    old_edit: Edit,
    twin: Object,
}

impl<'a> FamilyMigration<'a> {
    fn find_resources_without_twin(&self) -> Vec<&'a Object> {
        let objects = &self.repository.objects;
        let existing_names: BTreeSet<ObjectName> = objects.iter().map(Object::full_name).collect();

        let mut resources = Vec::new();
        for object in objects {
            let group = object.group();
            if !self.family.contains_group(&group) || !is_managed(&object.root) {
                continue;
            }
            if let Some(new_group) = self.kinds.new_group(&group)
                && existing_names.contains(&ObjectName {
                    group: new_group.to_owned(),
                    ..object.full_name()
                })
            {
                continue;
            }
            resources.push(object);
        }
        resources
    }

    /// Reports each `apiVersion` line of the family in a template that cannot be parsed.
    fn report_unparsed_template(&self, file: &SourceFile, findings: &mut Vec<Finding>) {
        for line in file.lines() {
            let Some(group) = parse_group(line.text) else {
                continue;
            };
            if !self.family.contains_group(group) {
                continue;
            }

            let refusal = match self.kinds.new_group(group) {
                Some(new_group) => unparsed_template_refusal(new_group),
                None => self.kinds.unknown_kind_refusal(&format!("{group}/"), ""),
            };
            findings.push(Finding::new(
                &id(self.family),
                Severity::Warning,
                file.location(line.range),
                format!("A resource of `{group}` is cluster-scoped."),
                Fix::Blocked(refusal),
            ));
        }
    }

    /// Drafts the patch that migrates the resources of one file.
    fn draft_fix(&self, resources: &[&Object]) -> Result<FixDraft, Refusal> {
        require_version_2()?;

        let mut draft = FixDraft::default();
        let mut twins = Vec::new();
        for resource in resources {
            let migrated_resource = self.migrate(resource, &mut draft)?;
            draft.edits.push(migrated_resource.old_edit);
            twins.push(migrated_resource.twin);
        }

        let new_files = sibling_file::build_edits(self.repository, &self.family.name, &twins)?;
        draft.edits.extend(new_files);
        draft.note(namespace_note());
        Ok(draft)
    }

    /// Orphans one resource and builds its twin. Notes for the user are added to `draft`.
    fn migrate(
        &self,
        resource: &Object,
        draft: &mut FixDraft,
    ) -> Result<MigratedResource, Refusal> {
        let root = &resource.root;
        let spec = resource.get("spec");

        if let Some(new_group) = self.kinds.new_group(&resource.group())
            && let Err(cause) = resource.require_editable()
        {
            return Err(not_editable_refusal(&cause, new_group));
        }
        let shape = self.kinds.twin_shape_of(root)?;
        self.repository.require_untouched_by_overlays(
            resource,
            &["spec", "metadata.annotations"],
            TWIN_MISSES_PATCH,
        )?;
        let final_policies = match Policies::in_effect(&spec) {
            Some(policies) if !resource.name().is_empty() => policies,
            // Either a policy is not a known literal, or there is no name, as with `generateName`.
            _ => return Err(non_literal_refusal(resource)),
        };

        let old_domain = self.family.main_domain();
        let mut old_edits = policy::build_orphaning_edits(&spec);
        old_edits.extend(set_labels(resource, Side::Old, old_domain));
        let old_edit = resource.edit(&old_edits)?;

        let mut edits = remove_server_fields(root);
        edits.extend(shape.reshape(self.kinds, root, "ClusterProviderConfig")?);
        edits.push(
            resource
                .get("metadata.namespace")
                .set_text(&default_namespace()),
        );
        edits.extend(set_labels(
            resource,
            Side::New,
            &namespaced_group(old_domain),
        ));
        rename_connection_secret(resource, &mut edits, draft);
        if shape.reads_secrets(root) {
            draft.note(COPY_SECRETS_NOTE);
        }

        let comment = final_policies_comment(final_policies);
        let twin = resource.with_edits(&edits)?.with_comment(&comment);
        Ok(MigratedResource { old_edit, twin })
    }
}

/// Returns the group in a line such as `apiVersion: s3.aws.upbound.io/v1beta1`.
fn parse_group(line: &str) -> Option<&str> {
    let api_version = line.strip_prefix("apiVersion:")?.trim().trim_matches('"');
    let (group, _version) = api_version.rsplit_once('/')?;
    Some(group)
}

/// Returns the edits that add the labels that pair a resource with its twin. `side` selects which
/// of the two is labeled.
fn set_labels(resource: &Object, side: Side, domain: &str) -> Vec<YamlEdit> {
    // A templated name is a placeholder here. Sanitizing could cut it, and it could then not be
    // turned back into its `{{ action }}`.
    let id = if resource.is_templated(&resource.get("metadata.name")) {
        resource.name()
    } else {
        label_value(&resource.name())
    };
    let kind = resource.kind().to_lowercase();

    let mut labels = Vec::from(pairing_labels(side, domain, NO_COMPOSITION, &kind));
    labels.push(PairingLabel {
        key: id_label_key(domain),
        value: id,
    });
    labels
        .iter()
        .map(|label| label.set_on(&resource.root))
        .collect()
}

/// Renames the twin's connection Secret if it would collide with that of the old resource.
///
/// Only the resource that owns a Secret may write to it.
fn rename_connection_secret(resource: &Object, edits: &mut Vec<YamlEdit>, draft: &mut FixDraft) {
    let secret = resource.get(CONNECTION_SECRET);
    let name = secret.key("name");
    if secret.key("namespace").text() != default_namespace() || !name.exists() {
        return;
    }

    edits.push(name.set_text(&format!("{}{NEW_SUFFIX}", name.text())));
    draft.note(format!(
        "A connection Secret that stays in its namespace gets `{NEW_SUFFIX}` in its name. Move its \
         readers before you delete the old resource."
    ));
}

fn message(resource: &Object) -> String {
    format!(
        "{} is cluster-scoped, and has no namespaced twin.",
        resource.address()
    )
}

fn namespace_note() -> String {
    format!(
        "Each new managed resource is in the namespace `{}` (`--set crossplane.namespace=NAME`), \
         paused and observing. A comment gives the policies that it should end with.",
        default_namespace()
    )
}

fn final_policies_comment(policies: Policies) -> String {
    format!("Once it is adopted, and the old one only observes: managementPolicies: {policies}")
}

fn unparsed_template_refusal(new_group: &str) -> String {
    format!(
        "It is in a template that cannot be read as YAML. Orphan it, and write its twin in \
         `{new_group}`, by hand."
    )
}

fn not_editable_refusal(cause: &str, new_group: &str) -> String {
    format!(
        "{cause} Orphan it first. Its twin is in `{new_group}`, with `managementPolicies` for \
         `deletionPolicy`, and a `kind` in `providerConfigRef`."
    )
}

fn non_literal_refusal(resource: &Object) -> String {
    format!(
        "The name or the policies of the object at {} are not written out. Write them out first.",
        resource.path_and_line(&resource.root)
    )
}
