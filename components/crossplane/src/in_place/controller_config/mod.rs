//! Finds each ControllerConfig, and each package that refers to one.
//!
//! Crossplane 2 removed the kind, and refuses a package that has `controllerConfigRef`. The patch
//! turns the config into a DeploymentRuntimeConfig, and updates the packages with it.

mod convert;

use std::collections::BTreeSet;

use crate::manifests::object::Object;
use crate::manifests::to_fix;
use regraft_sdk::{Finding, Fix, Safety, Version, Yaml};

use crate::release::VERSION_2;
use crate::{Context, PACKAGES_GROUP, composition};

pub const ID: &str = "crossplane/controller-config";
pub const PAGE: &str = include_str!("controller_config.md");

const OLD_KIND: &str = "ControllerConfig";
const NEW_KIND: &str = "DeploymentRuntimeConfig";

/// The field by which a package refers to a ControllerConfig.
const OLD_REFERENCE: &str = "spec.controllerConfigRef";

const DEPRECATED_IN: Version = Version::new(1, 11, 0);
const NEW_KIND_SINCE: Version = Version::new(1, 14, 0);

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    let repository = context.repository;
    let configs: Vec<&Object> = repository
        .objects_of_kind(PACKAGES_GROUP, OLD_KIND)
        .collect();
    let users: Vec<&Object> = repository
        .objects
        .iter()
        .filter(|object| refers_to_config(object))
        .collect();

    let names: BTreeSet<String> = configs.iter().map(|config| config.name()).collect();
    // Report each config together with the packages that use it.
    for name in &names {
        report_config(
            context,
            &ConfigUse::collect(name, &configs, &users),
            findings,
        );
    }

    // Report packages whose config is not in this repository.
    for user in users {
        if !names.contains(&referenced_name(user)) {
            let fix = Fix::Manual(absent_config_next_step(user));
            findings.push(user_finding(context, user, fix));
        }
    }

    // Report compositions that create a config, or a package that refers to one.
    for object in composition::all(repository) {
        if let Some(node) = find_composed_use(object) {
            let fix = Fix::Manual(composed_next_step());
            findings.push(finding(
                context,
                object,
                &node,
                &composed_message(object),
                fix,
            ));
        }
    }
}

/// All `ControllerConfig`s with one name, and the packages that refer to that name. A single patch
/// converts them together.
struct ConfigUse<'r> {
    name: &'r str,
    /// The configs with this name. There may be several, such as one per cluster.
    configs: Vec<&'r Object>,
    /// The packages whose `controllerConfigRef` has this name.
    users: Vec<&'r Object>,
}

impl<'r> ConfigUse<'r> {
    fn collect(name: &'r str, all_configs: &[&'r Object], all_users: &[&'r Object]) -> Self {
        let mut configs = all_configs.to_vec();
        configs.retain(|config| config.name() == name);

        let mut users = all_users.to_vec();
        users.retain(|user| referenced_name(user) == name);

        Self {
            name,
            configs,
            users,
        }
    }
}

fn report_config(context: &Context, config_use: &ConfigUse, findings: &mut Vec<Finding>) {
    let fix = to_fix(
        convert::draft_fix(context.repository, config_use),
        Safety::Safe,
    );

    for config in &config_use.configs {
        findings.push(finding(
            context,
            config,
            &config.root,
            &config_message(config),
            fix.clone(),
        ));
    }
    for user in &config_use.users {
        findings.push(user_finding(context, user, fix.clone()));
    }
}

fn refers_to_config(object: &Object) -> bool {
    object.group() == PACKAGES_GROUP && object.get(OLD_REFERENCE).exists()
}

fn referenced_name(package: &Object) -> String {
    package.get(OLD_REFERENCE).key("name").text().to_owned()
}

/// Returns the first place where a composition composes a ControllerConfig, or a reference to one.
fn find_composed_use(composition: &Object) -> Option<Yaml> {
    // Skip unrelated files cheaply. Omitting the first letter matches both `ControllerConfig` and
    // `controllerConfigRef`.
    if !composition.file.contains("ontrollerConfig") {
        return None;
    }

    composition
        .root
        .descendants()
        .into_iter()
        .find(|node| node.name() == "controllerConfigRef" || node.key("kind").text() == OLD_KIND)
}

fn finding(context: &Context, object: &Object, node: &Yaml, message: &str, fix: Fix) -> Finding {
    let releases = context.releases.for_object(object);
    let severity = releases.severity(Some(DEPRECATED_IN), VERSION_2);
    object.finding(
        ID,
        severity,
        node,
        message,
        releases.block_unless_at_least(NEW_KIND_SINCE, fix),
    )
}

fn user_finding(context: &Context, user: &Object, fix: Fix) -> Finding {
    let message = format!(
        "{} has `controllerConfigRef`, which Crossplane 2 refuses.",
        user.address()
    );
    finding(context, user, &user.get(OLD_REFERENCE), &message, fix)
}

fn config_message(config: &Object) -> String {
    format!(
        "{} is of a kind that Crossplane 2 removed.",
        config.address()
    )
}

fn absent_config_next_step(user: &Object) -> String {
    format!(
        "`{}` is not in this repository. Convert it where it is, and then write `runtimeConfigRef` \
         here.",
        referenced_name(user)
    )
}

fn composed_message(composition: &Object) -> String {
    format!(
        "{} composes a {OLD_KIND}, or a reference to one.",
        composition.address()
    )
}

fn composed_next_step() -> String {
    format!(
        "A template of another kind deletes the old resource. Add a {NEW_KIND} under a new \
         template name, move `runtimeConfigRef` to it, and only then drop the old one."
    )
}
