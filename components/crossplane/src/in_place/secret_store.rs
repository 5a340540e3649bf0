//! `crossplane/secret-store`

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, Refusable, fix};
use regraft_sdk::{Finding, Fix, Safety, Version, Yaml};

use super::flags::SECRET_STORES;
use crate::{Context, PACKAGES, XRD};

pub const RULE: &str = "crossplane/secret-store";
pub const PUBLISH: &str = "publishConnectionDetailsTo";
const STORE: &str = "spec.publishConnectionDetailsWithStoreConfigRef";
pub const STEP: &str = "Write the details to a Secret with `writeConnectionSecretToRef`, copy that to the store with a tool such as External Secrets Operator, and then remove this.";

/// The API server writes `default` where nothing is given, so that says nothing.
fn names_default(composition: &Object) -> bool {
    composition.get(STORE).key("name").text() == "default"
}

/// The first place at which an object uses a store.
fn use_in(object: &Object) -> Option<Yaml> {
    if object.kind() == "StoreConfig" {
        return Some(object.root.clone());
    }
    let store = Some(object.get(STORE)).filter(|it| it.exists() && !names_default(object));
    let may_publish = object.file.holds(PUBLISH)
        && ![XRD, "CustomResourceDefinition", ""].contains(&object.kind().as_str());
    let publishes = |node: &Yaml| {
        (node.name() == PUBLISH && node.exists())
            || (node.name().ends_with("FieldPath") && node.text().contains(PUBLISH))
    };
    store.or_else(|| may_publish.then(|| object.root.descendants().into_iter().find(publishes))?)
}

pub fn is_used(repository: &Repository) -> bool {
    repository
        .objects
        .iter()
        .any(|object| use_in(object).is_some())
        || repository
            .files
            .iter()
            .any(|file| file.is_template() && file.holds(PUBLISH))
}

pub fn unused_by(composition: &Object) -> Refusable<()> {
    match composition.get(STORE).exists() && !names_default(composition) {
        true => Err(format!(
            "It names a secret store at {}, which Crossplane 2 refuses. Move off that store first.",
            composition.cite(&composition.get(STORE))
        )),
        false => Ok(()),
    }
}

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for object in &context.repository.objects {
        let release = context.releases.of(&object.file.path);
        if let Some(node) = use_in(object) {
            let message = format!(
                "{} uses a secret store, and Crossplane 2 has none.",
                object.address()
            );
            findings.push(object.finding(
                RULE,
                release.on_version_2(),
                &node,
                &message,
                Fix::Manual(STEP.to_owned()),
            ));
        }
        if names_default(object) {
            let message = format!(
                "{} names the default secret store, in a field that Crossplane 2 refuses.",
                object.address()
            );
            let fix = release.gate(
                Version::new(1, 0, 0),
                fix(
                    object
                        .change(&[object.get(STORE).remove()])
                        .map(Draft::from),
                    Safety::Safe,
                ),
            );
            findings.push(object.finding(
                RULE,
                release.on_version_2(),
                &object.get(STORE),
                &message,
                fix,
            ));
        }
        let flag = (object.group() == PACKAGES).then(|| {
            object
                .root
                .descendants()
                .into_iter()
                .find(|it| it.text().starts_with(SECRET_STORES))
        });
        if let Some(flag) = flag.flatten() {
            let severity = release.at_most_warning();
            let step = "Remove the flag once nothing uses a store, and before you raise the provider to a release for Crossplane 2.";
            findings.push(object.finding(
                RULE,
                severity,
                &flag,
                "This turns on a provider's secret stores, which are going.",
                Fix::Manual(step.to_owned()),
            ));
        }
    }
}
