//! `crossplane/cluster-provider-config`, `crossplane/unknown-provider-config` and `crossplane/inactive-kind`

use std::collections::BTreeSet;

use regraft_crossplane_shared::kinds::is_managed;
use regraft_crossplane_shared::object::{Object, group_of};
use regraft_crossplane_shared::reshape::forget_identity;
use regraft_crossplane_shared::{Draft, Refusable, beside, consent, fix};
use regraft_sdk::{Finding, Fix, Safety, Severity, Yaml};

use super::Migration;
use crate::{EXTENSIONS, composition};

const OLD: &str = "ProviderConfig";
const NEW: &str = "ClusterProviderConfig";

pub fn check(migration: &Migration, findings: &mut Vec<Finding>) {
    let (repository, kinds) = (migration.context.repository, &migration.kinds);
    let configs = || {
        repository
            .objects
            .iter()
            .filter(|it| [OLD, NEW].contains(&it.kind().as_str()))
    };
    let present: BTreeSet<_> = configs()
        .map(|it| (it.group(), it.kind(), it.name()))
        .collect();
    let lacks_twin = |it: &&Object| {
        kinds
            .new_group(&it.group())
            .is_some_and(|new| !present.contains(&(new.to_owned(), NEW.to_owned(), it.name())))
    };
    for objects in configs()
        .filter(lacks_twin)
        .collect::<Vec<_>>()
        .chunk_by(|one, other| one.file.path == other.file.path)
    {
        let fix = fix(twins(migration, objects), Safety::Unsafe);
        for object in objects {
            let message = format!(
                "{} serves only cluster-scoped resources, and has no twin for namespaced ones.",
                object.address()
            );
            findings.push(object.finding(
                "crossplane/cluster-provider-config",
                Severity::Warning,
                &object.root,
                &message,
                fix.clone(),
            ));
        }
    }
    let mut reported = BTreeSet::new();
    let mut used = |object: &Object, resource: &Yaml, is_patched: bool, own: &[String]| {
        let group = group_of(resource);
        let (family, node) = (
            kinds.family(&group),
            resource.get("spec.providerConfigRef.name"),
        );
        let Some(new_family) = kinds
            .new_group(family)
            .filter(|_| !own.iter().any(|it| it == family))
        else {
            return;
        };
        let name = if node.exists() {
            node.text()
        } else {
            "default"
        };
        let is_known = present.iter().any(|(group, _, known)| {
            [family, new_family].contains(&group.as_str()) && (is_patched || known == name)
        });
        let what = if is_patched {
            "that a patch names".to_owned()
        } else {
            format!("`{name}`")
        };
        if !is_known
            && !object.is_templated(&node)
            && reported.insert((object.file.path.clone(), family.to_owned(), what.clone()))
        {
            let message = format!(
                "The provider config {what} of `{family}` is not in this repository. The namespaced twin refers to it as a {NEW}."
            );
            let step = format!(
                "Create a {NEW} of `{new_family}` with the same name and `spec`, before the new resources."
            );
            let finding = object.finding(
                "crossplane/unknown-provider-config",
                Severity::Warning,
                &node,
                &message,
                Fix::Manual(step),
            );
            findings.push(finding.about(format!("{} {family} {what}", object.address())));
        }
    };
    repository
        .objects
        .iter()
        .filter(|it| is_managed(&it.root) && !it.is_open())
        .for_each(|it| used(it, &it.root, false, &[]));
    for object in migration.apis.iter().flat_map(|api| &api.compositions) {
        let templates = composition::templates(object);
        let own: Vec<String> = templates
            .iter()
            .filter(|it| it.kind() == OLD)
            .map(|it| group_of(&it.base()))
            .collect();
        templates.iter().for_each(|it| {
            used(
                object,
                &it.base(),
                it.writing("spec.providerConfigRef").next().is_some(),
                &own,
            )
        });
    }
    findings.extend(
        repository
            .of_kind(EXTENSIONS, "ManagedResourceActivationPolicy")
            .filter_map(|it| activation(migration, it)),
    );
}

fn twins(migration: &Migration, configs: &[&Object]) -> Refusable<Draft> {
    consent()?;
    let repository = migration.context.repository;
    let twin = |old: &&Object| {
        repository.unpatched(old, &["spec"], "its twin would not get the same patch")?;
        let version = migration.kinds.twin_of(&old.root)?.api_version;
        old.with(
            &[
                forget_identity(&old.root),
                vec![
                    old.get("apiVersion").set_text(&version),
                    old.get("kind").set(NEW),
                    old.get("metadata.namespace").remove(),
                ],
            ]
            .concat(),
        )
    };
    let twins = configs.iter().map(twin).collect::<Refusable<Vec<_>>>()?;
    let note = format!("Resources in any namespace can use a {NEW}, as they could the old config.");
    Ok(Draft {
        edits: beside::write(repository, "config", &twins)?,
        notes: vec![note],
        ..Draft::default()
    })
}

/// An entry is a kind's plural or `*`, and then its group.
fn activation(migration: &Migration, policy: &Object) -> Option<Finding> {
    let list = policy.get("spec.activate");
    let entries: Vec<String> = list.items().iter().map(|it| it.text().to_owned()).collect();
    let twin = |entry: &String| {
        entry.split_once('.').and_then(|(kinds, group)| {
            Some(format!("{kinds}.{}", migration.kinds.new_group(group)?))
        })
    };
    let is_active = |name: &String| {
        entries.iter().any(|it| {
            it == name
                || it
                    .strip_prefix('*')
                    .is_some_and(|ending| name.ends_with(ending))
        })
    };
    let missing: Vec<String> = entries
        .iter()
        .filter_map(twin)
        .filter(|name| !is_active(name))
        .collect();
    let message = format!(
        "{} does not activate `{}`, which namespaced resources need.",
        policy.address(),
        missing.first()?
    );
    let draft = consent().and_then(|()| {
        policy.change(
            &missing
                .iter()
                .map(|name| list.append(Yaml::quote(name)))
                .collect::<Vec<_>>(),
        )
    });
    Some(policy.finding(
        "crossplane/inactive-kind",
        Severity::Warning,
        &list,
        &message,
        fix(draft.map(Draft::from), Safety::Unsafe),
    ))
}
