//! Converts a `ControllerConfig` to a `DeploymentRuntimeConfig` (a *runtime config*).
//!
//! The `controller-config` rule calls this to build its patch. The patch also changes
//! `controllerConfigRef` to `runtimeConfigRef` in every package that uses the config.

use std::collections::BTreeSet;

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal};
use regraft_sdk::{Edit, Yaml, YamlEdit};

use super::{ConfigUse, NEW_KIND, OLD_KIND, OLD_REFERENCE, referenced_name};
use crate::PACKAGES_GROUP;

/// The name of the runtime config that applies to every package which names no other.
const DEFAULT_CONFIG: &str = "default";

/// The fields that move to the container under the same name.
const CONTAINER_FIELDS: [&str; 9] = [
    "image",
    "imagePullPolicy",
    "args",
    "env",
    "envFrom",
    "ports",
    "resources",
    "securityContext",
    "volumeMounts",
];

/// The fields that move to the pod under the same name.
const POD_FIELDS: [&str; 9] = [
    "nodeSelector",
    "nodeName",
    "affinity",
    "tolerations",
    "volumes",
    "imagePullSecrets",
    "priorityClassName",
    "runtimeClassName",
    "serviceAccountName",
];

/// Drafts the patch that converts every config of one name, and every package that refers to it.
pub(super) fn draft_fix(
    repository: &Repository,
    config_use: &ConfigUse,
) -> Result<FixDraft, Refusal> {
    for config in &config_use.configs {
        repository.require_untouched_by_overlays(
            config,
            &["spec", "metadata"],
            // This completes "<file:line> patches ControllerConfig/<name>, and its fields would
            // move."
            "its fields would move",
        )?;
    }
    if let Some(file_path) = find_hidden_reference(repository, config_use.name) {
        return Err(format!(
            "{file_path} may refer to it too, in a way that regraft cannot edit. Change that \
             `controllerConfigRef` to `runtimeConfigRef` first."
        ));
    }

    let new_name = choose_name(repository, config_use.name);
    let mut draft = FixDraft::default();
    for config in &config_use.configs {
        let mut edits = reshape(config)?;
        if new_name != config_use.name {
            edits.push(config.get("metadata.name").set_text(&new_name));
        }
        draft.edits.push(config.edit(&edits)?);
    }
    for user in &config_use.users {
        draft
            .edits
            .push(switch_reference(repository, user, &new_name)?);
    }

    // The runtime config `default` applies only to packages that name no other.
    if !config_use.users.is_empty() && has_runtime_config(repository, DEFAULT_CONFIG) {
        draft.note(format!(
            "The runtime config `default` no longer applies to the packages that use `{new_name}`. \
             Copy over what they need of it."
        ));
    }
    draft.note(
        "Each provider restarts once with its new runtime config. Its resources are not touched.",
    );
    Ok(draft)
}

/// Returns the path of a file that may refer to the config in a way that cannot be edited: outside
/// a package manifest, or through a templated name.
fn find_hidden_reference(repository: &Repository, name: &str) -> Option<String> {
    let mut package_files = BTreeSet::new();
    for object in &repository.objects {
        if object.group() == PACKAGES_GROUP {
            package_files.insert(&object.file.path);
        }
    }

    for file in repository.search(&["controllerConfigRef"]) {
        // A file with a template action may compute the name, so it need not contain it.
        if !package_files.contains(&file.path)
            && (file.text.contains(name) || file.text.contains("{{"))
        {
            return Some(file.path.clone());
        }
    }
    for object in &repository.objects {
        if object.is_templated(&object.get(OLD_REFERENCE)) && referenced_name(object) != name {
            return Some(object.file.path.clone());
        }
    }
    None
}

/// Returns an unused name for the runtime config, appending `-runtime` as needed.
///
/// The name `default` is avoided, because that config would apply to every package.
fn choose_name(repository: &Repository, old_name: &str) -> String {
    let mut name = old_name.to_owned();
    while name == DEFAULT_CONFIG || has_runtime_config(repository, &name) {
        name += "-runtime";
    }
    name
}

fn has_runtime_config(repository: &Repository, name: &str) -> bool {
    repository
        .objects_of_kind(PACKAGES_GROUP, NEW_KIND)
        .any(|config| config.name() == name)
}

/// Returns the edit that turns a package's `controllerConfigRef` into a `runtimeConfigRef`.
fn switch_reference(
    repository: &Repository,
    package: &Object,
    new_name: &str,
) -> Result<Edit, Refusal> {
    let new_reference = package.get("spec.runtimeConfigRef");

    // An existing reference to `default` can be replaced, unless the repository defines that
    // config. Any other existing reference would need a manual merge.
    let names_default = new_reference.key("name").text() == DEFAULT_CONFIG;
    if new_reference.exists() && (!names_default || has_runtime_config(repository, DEFAULT_CONFIG))
    {
        return Err(format!(
            "The package at {} has a runtime config too, and Crossplane merged the two. Merge them \
             by hand.",
            package.path_and_line(&new_reference)
        ));
    }

    package.edit(&[
        new_reference.remove(),
        package.get(OLD_REFERENCE).move_to(&new_reference),
        new_reference.key("name").set_text(new_name),
    ])
}

/// Returns the edits that restructure a `ControllerConfig` as a runtime config.
///
/// For example, `spec: {args: [--debug]}` becomes:
///
/// ```yaml
/// spec:
///   deploymentTemplate:
///     spec:
///       selector: {}
///       template:
///         spec:
///           containers:
///             - name: package-runtime
///               args: [--debug]
/// ```
fn reshape(config: &Object) -> Result<Vec<YamlEdit>, Refusal> {
    let spec = config.get("spec");
    let deployment = spec.get("deploymentTemplate.spec");
    let pod = deployment.get("template.spec");
    let container = pod.key("containers").item(0);

    let mut edits = vec![
        config
            .get("apiVersion")
            .set_text(&format!("{PACKAGES_GROUP}/v1beta1")),
        config.get("kind").set(NEW_KIND),
        // A Deployment's schema requires a `selector`. Crossplane fills in the real one.
        deployment.key("selector").set("{}"),
        // Crossplane recognizes the package's own container by this name.
        container.key("name").set("package-runtime"),
    ];

    for field in spec.values() {
        let destination = match field.name() {
            name if CONTAINER_FIELDS.contains(&name) => container.key(name),
            name if POD_FIELDS.contains(&name) => pod.key(name),
            "podSecurityContext" => pod.key("securityContext"),
            "replicas" => deployment.key("replicas"),
            "metadata" => deployment.get("template.metadata"),
            _ => return Err(unknown_field_refusal(config, &field)),
        };
        // `exists()` is false for a key with a null value, such as a bare `args:`. There is nothing
        // to move then, but the key must still go, since the new kind lacks it.
        if field.exists() {
            edits.push(field.move_to(&destination));
        } else {
            edits.push(field.remove());
        }
    }

    // The loop moved this name to the pod. The service account that Crossplane creates needs it
    // too.
    let account_name = spec.key("serviceAccountName");
    if account_name.exists() {
        edits.push(
            spec.get("serviceAccountTemplate.metadata.name")
                .set(account_name.data()),
        );
    }
    copy_metadata(config, &mut edits);
    Ok(edits)
}

/// Copies the config's labels and annotations to the deployment, service account and service
/// templates. A service account often gets its cloud role from such an annotation.
fn copy_metadata(config: &Object, edits: &mut Vec<YamlEdit>) {
    for section in ["metadata.labels", "metadata.annotations"] {
        for entry in config.get(section).values() {
            // `kubectl apply` writes this annotation, and it describes only the config itself.
            if entry.name().ends_with("last-applied-configuration") {
                continue;
            }

            for template in [
                "deploymentTemplate",
                "serviceAccountTemplate",
                "serviceTemplate",
            ] {
                let entries = config.get("spec").key(template).get(section);
                edits.push(entries.key(entry.name()).set(entry.data()));
            }
        }
    }
}

fn unknown_field_refusal(config: &Object, field: &Yaml) -> String {
    format!(
        "`{}` at {} is no field of a {OLD_KIND}. Remove it first.",
        field.name(),
        config.path_and_line(field)
    )
}
