//! `crossplane/controller-config`

use std::collections::BTreeSet;

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, Refusable, fix};
use regraft_sdk::{Finding, Fix, Safety, Version, Yaml, YamlEdit};

use crate::release::VERSION_2;
use crate::{Context, PACKAGES, composition};

pub const RULE: &str = "crossplane/controller-config";
const OLD: &str = "ControllerConfig";
const NEW: &str = "DeploymentRuntimeConfig";
const REFERENCE: &str = "spec.controllerConfigRef";
const SINCE: Version = Version::new(1, 14, 0);

const OF_CONTAINER: [&str; 9] = [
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
const OF_POD: [&str; 9] = [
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

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    let repository = context.repository;
    let mut report = |object: &Object, node: &Yaml, message: String, fix: Fix| {
        let release = context.releases.of(&object.file.path);
        let severity = release.severity(Some(Version::new(1, 11, 0)), VERSION_2);
        findings.push(object.finding(RULE, severity, node, &message, release.gate(SINCE, fix)));
    };
    let names: BTreeSet<String> = repository
        .of_kind(PACKAGES, OLD)
        .map(Object::name)
        .collect();
    let users = || {
        repository
            .objects
            .iter()
            .filter(|it| it.group() == PACKAGES && it.get(REFERENCE).exists())
    };
    let used = |package: &Object| package.get(REFERENCE).key("name").text().to_owned();
    for name in &names {
        let configs: Vec<&Object> = repository
            .of_kind(PACKAGES, OLD)
            .filter(|it| it.name() == *name)
            .collect();
        let users: Vec<&Object> = users().filter(|it| used(it) == *name).collect();
        let fix = fix(convert(repository, name, &configs, &users), Safety::Safe);
        for config in configs {
            report(
                config,
                &config.root,
                format!(
                    "{} is of a kind that Crossplane 2 removed.",
                    config.address()
                ),
                fix.clone(),
            );
        }
        for user in users {
            report(
                user,
                &user.get(REFERENCE),
                format!(
                    "{} has `controllerConfigRef`, which Crossplane 2 refuses.",
                    user.address()
                ),
                fix.clone(),
            );
        }
    }
    for user in users().filter(|it| !names.contains(&used(it))) {
        let step = format!(
            "`{}` is not in this repository. Convert it where it is, and then write `runtimeConfigRef` here.",
            used(user)
        );
        report(
            user,
            &user.get(REFERENCE),
            format!(
                "{} has `controllerConfigRef`, which Crossplane 2 refuses.",
                user.address()
            ),
            Fix::Manual(step),
        );
    }
    for (object, node) in composed(repository) {
        let step = format!(
            "A template of another kind deletes the old resource. Add a {NEW} under a new template name, move `runtimeConfigRef` to it, and only then drop the old one."
        );
        report(
            object,
            &node,
            format!(
                "{} composes a {OLD}, or a reference to one.",
                object.address()
            ),
            Fix::Manual(step),
        );
    }
}

fn composed<'r>(repository: &'r Repository) -> impl Iterator<Item = (&'r Object, Yaml)> {
    let suspects = composition::all(repository).filter(|it| it.file.holds("ontrollerConfig"));
    suspects.filter_map(|object| {
        let mut nodes = object.root.descendants().into_iter();
        Some((
            object,
            nodes.find(|it| it.name() == "controllerConfigRef" || it.key("kind").text() == OLD)?,
        ))
    })
}

/// Every config of one name, and every package that refers to it.
fn convert(
    repository: &Repository,
    name: &str,
    configs: &[&Object],
    users: &[&Object],
) -> Refusable<Draft> {
    for config in configs {
        repository.unpatched(config, &["spec", "metadata"], "its fields would move")?;
    }
    let known: BTreeSet<&str> = repository
        .objects
        .iter()
        .filter(|it| it.group() == PACKAGES)
        .map(|it| it.file.path.as_str())
        .collect();
    let may_refer = |text: &str| text.contains(name) || text.contains("{{");
    let elsewhere = repository
        .mentioning(&["controllerConfigRef"])
        .into_iter()
        .find(|it| !known.contains(it.path.as_str()) && may_refer(&it.text));
    let templated = repository.objects.iter().find(|it| {
        it.is_templated(&it.get(REFERENCE)) && it.get(REFERENCE).key("name").text() != name
    });
    if let Some(file) = elsewhere.or(templated.map(|it| it.file.clone())) {
        return Err(format!(
            "{} may refer to it too, in a way that regraft cannot edit. Change that `controllerConfigRef` to `runtimeConfigRef` first.",
            file.path
        ));
    }
    // A runtime config named `default` would apply to every package.
    let is_taken = |name: &str| {
        name == "default"
            || repository
                .of_kind(PACKAGES, NEW)
                .any(|it| it.name() == name)
    };
    let mut new_name = name.to_owned();
    while is_taken(&new_name) {
        new_name += "-runtime";
    }
    let mut draft = Draft::default();
    for config in configs {
        let rename = (new_name != name).then(|| config.get("metadata.name").set_text(&new_name));
        draft
            .edits
            .push(config.change(&[reshape(config)?, rename.into_iter().collect()].concat())?);
    }
    for user in users {
        let runtime = user.get("spec.runtimeConfigRef");
        if runtime.exists()
            && (runtime.key("name").text() != "default"
                || repository
                    .of_kind(PACKAGES, NEW)
                    .any(|it| it.name() == "default"))
        {
            return Err(format!(
                "The package at {} has a runtime config too, and Crossplane merged the two. Merge them by hand.",
                user.cite(&runtime)
            ));
        }
        let edits = [
            runtime.remove(),
            user.get(REFERENCE).move_to(&runtime),
            runtime.key("name").set_text(&new_name),
        ];
        draft.edits.push(user.change(&edits)?);
    }
    if !users.is_empty()
        && repository
            .of_kind(PACKAGES, NEW)
            .any(|it| it.name() == "default")
    {
        draft.note(format!("The runtime config `default` no longer applies to the packages that use `{new_name}`. Copy over what they need of it."));
    }
    draft.note(
        "Each provider restarts once with its new runtime config. Its resources are not touched.",
    );
    Ok(draft)
}

fn reshape(config: &Object) -> Refusable<Vec<YamlEdit>> {
    let spec = config.get("spec");
    let (deployment, account) = (
        spec.key("deploymentTemplate"),
        spec.key("serviceAccountTemplate"),
    );
    let pod = deployment.get("spec.template.spec");
    let container = pod.key("containers").item(0);
    let mut edits = vec![
        config
            .get("apiVersion")
            .set_text(&format!("{PACKAGES}/v1beta1")),
        config.get("kind").set(NEW),
    ];
    edits.push(deployment.get("spec.selector").set("{}"));
    edits.push(container.key("name").set("package-runtime"));
    for field in spec.values() {
        let target = match field.name() {
            name if OF_CONTAINER.contains(&name) => container.key(name),
            name if OF_POD.contains(&name) => pod.key(name),
            "podSecurityContext" => pod.key("securityContext"),
            "replicas" => deployment.get("spec.replicas"),
            "metadata" => deployment.get("spec.template.metadata"),
            name => {
                return Err(format!(
                    "`{name}` at {} is no field of a {OLD}. Remove it first.",
                    config.cite(&field)
                ));
            }
        };
        edits.push(if field.exists() {
            field.move_to(&target)
        } else {
            field.remove()
        });
    }
    if spec.key("serviceAccountName").exists() {
        edits.push(
            account
                .get("metadata.name")
                .set(spec.key("serviceAccountName").data()),
        );
    }
    // This is how a service account gets its cloud role.
    for kind in ["labels", "annotations"] {
        let entries = config
            .get("metadata")
            .key(kind)
            .values()
            .into_iter()
            .filter(|it| !it.name().ends_with("last-applied-configuration"));
        for entry in entries {
            let templates = [&deployment, &account, &spec.key("serviceTemplate")];
            edits.extend(templates.map(|template| {
                template
                    .key("metadata")
                    .key(kind)
                    .key(entry.name())
                    .set(entry.data())
            }));
        }
    }
    Ok(edits)
}
