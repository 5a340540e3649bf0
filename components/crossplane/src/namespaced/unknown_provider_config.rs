//! Reports managed resources whose provider config is not in the repository.
//!
//! The namespaced copy of the resource (its *twin*) refers to a ClusterProviderConfig of the same
//! name. regraft cannot generate that config without the old one, so the user has to create it.

use std::collections::BTreeSet;

use crate::manifests::groups::{api_group, is_managed};
use crate::manifests::kinds::Kinds;
use crate::manifests::object::{Object, ObjectName};
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use super::cluster_provider_config::all_configs;
use super::{CLUSTER_PROVIDER_CONFIG, Migration};
use crate::composition;

pub const ID: &str = "crossplane/unknown-provider-config";
pub const PAGE: &str = include_str!("unknown_provider_config.md");

/// A reference from a resource to its provider config.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct UsedConfig {
    /// The cluster-scoped API group of the config.
    group: String,
    /// The name of the config, or `None` if a patch sets it.
    name: Option<String>,
}

/// A resource that uses a config.
struct ConfigUser<'r> {
    /// The resource itself, or the composition that contains it.
    object: &'r Object,
    /// The resource's `spec.providerConfigRef.name` node, which may not exist.
    name_node: Yaml,
    config: UsedConfig,
}

pub(super) fn check(migration: &Migration, findings: &mut Vec<Finding>) {
    let existing_configs: Vec<ObjectName> = all_configs(migration.repository)
        .map(Object::full_name)
        .collect();

    // Report each config only once per file.
    let mut reported_configs = BTreeSet::new();
    let users = find_users(migration);
    for ConfigUser {
        object,
        name_node,
        config,
    } in &users
    {
        let Some(new_group) = migration.kinds.new_group(&config.group) else {
            continue;
        };
        if existing_configs
            .iter()
            .any(|candidate| config.may_match(candidate, new_group))
        {
            continue;
        }
        if object.is_templated(name_node) || !reported_configs.insert((&object.file.path, config)) {
            continue;
        }

        let fix = Fix::Manual(manual_next_step(new_group));
        let finding = object.finding(ID, Severity::Warning, name_node, &message(config), fix);
        findings.push(finding.about(subject(object, config)));
    }
}

/// Returns everything that uses a provider config: standalone managed resources first, then the
/// templates of the cluster-scoped APIs.
fn find_users<'r>(migration: &Migration<'r>) -> Vec<ConfigUser<'r>> {
    let mut users = Vec::new();
    for object in &migration.repository.objects {
        if is_managed(&object.root) && !object.has_templated_keys() {
            users.push(ConfigUser::read(&migration.kinds, object, &object.root));
        }
    }

    for api in migration.apis.iter() {
        for composition in &api.compositions {
            users.extend(find_users_in_composition(&migration.kinds, composition));
        }
    }
    users
}

/// Returns the templates in a composition that use an external provider config. A template is
/// skipped if the composition itself composes a config for its group.
fn find_users_in_composition<'r>(kinds: &Kinds, composition: &'r Object) -> Vec<ConfigUser<'r>> {
    let templates = composition::templates(composition);
    let composed_groups: Vec<String> = templates
        .iter()
        .filter(|template| template.is_provider_config())
        .map(|template| api_group(&template.base()))
        .collect();

    let mut users = Vec::new();
    for template in &templates {
        let mut user = ConfigUser::read(kinds, composition, &template.base());
        if template.is_patched_at("spec.providerConfigRef") {
            user.config.name = None;
        }
        if !composed_groups.contains(&user.config.group) {
            users.push(user);
        }
    }
    users
}

impl<'r> ConfigUser<'r> {
    fn read(kinds: &Kinds, object: &'r Object, resource: &Yaml) -> Self {
        let name_node = resource.get("spec.providerConfigRef.name");
        let name = if name_node.exists() {
            name_node.text()
        } else {
            // Crossplane uses the config named `default` if a resource names none.
            "default"
        };

        let config = UsedConfig {
            group: kinds.config_group(&api_group(resource)).to_owned(),
            name: Some(name.to_owned()),
        };
        Self {
            object,
            name_node,
            config,
        }
    }
}

impl UsedConfig {
    /// Returns whether `candidate` may be this config, or its twin in `new_group`.
    fn may_match(&self, candidate: &ObjectName, new_group: &str) -> bool {
        let is_in_group = candidate.group == self.group || candidate.group == new_group;
        is_in_group
            && self
                .name
                .as_ref()
                .is_none_or(|name| *name == candidate.name)
    }

    fn display_name(&self) -> String {
        match &self.name {
            Some(name) => format!("`{name}`"),
            // This completes "The provider config that a patch names of `<group>` is not in ...".
            None => "that a patch names".to_owned(),
        }
    }
}

fn message(config: &UsedConfig) -> String {
    format!(
        "The provider config {} of `{}` is not in this repository. The namespaced twin refers to \
         it as a {CLUSTER_PROVIDER_CONFIG}.",
        config.display_name(),
        config.group
    )
}

fn manual_next_step(new_group: &str) -> String {
    format!(
        "Create a {CLUSTER_PROVIDER_CONFIG} of `{new_group}` with the same name and `spec`, before \
         the new resources."
    )
}

fn subject(object: &Object, config: &UsedConfig) -> String {
    format!(
        "{} {} {}",
        object.address(),
        config.group,
        config.display_name()
    )
}
