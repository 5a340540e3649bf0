//! `crossplane/short-package-name`

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, Refusable, fix};
use regraft_sdk::{Finding, Fix, Safety, Version, Yaml, setting};

use super::flags;
use crate::functions::{dependency, split_reference};
use crate::{Context, PACKAGES, release};

const RULE: &str = "crossplane/short-package-name";

/// The first release in which each host was the default, newest first.
const DEFAULT_HOSTS: [(Version, &str); 2] = [
    (Version::new(1, 20, 0), "xpkg.crossplane.io"),
    (Version::new(1, 15, 0), "xpkg.upbound.io"),
];

/// Each package reference that no template or variable has a hand in, and whether it needs a tag.
fn references<'r>(repository: &'r Repository) -> impl Iterator<Item = (&'r Object, Yaml, bool)> {
    let installed = repository
        .objects
        .iter()
        .filter(|it| it.group() == PACKAGES)
        .map(|it| (it, it.get("spec.package"), true));
    let dependencies = release::packages(repository).flat_map(|it| {
        it.get("spec.dependsOn")
            .items()
            .into_iter()
            .filter_map(move |entry| Some((it, dependency(&entry)?, false)))
    });
    let is_literal = |object: &Object, node: &Yaml| {
        node.text().contains('/')
            && !object.is_templated(node)
            && !node.text().contains(['$', '{', '<', '%'])
    };
    let listed = flags::listed_packages(repository)
        .into_iter()
        .map(|(object, node)| (object, node, true));
    installed
        .chain(dependencies)
        .chain(listed)
        .filter(move |(object, node, _)| is_literal(object, node))
}

fn has_host(package: &str) -> bool {
    package
        .split_once('/')
        .is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost")
}

pub fn any_short(repository: &Repository) -> bool {
    references(repository).any(|(_, node, _)| !has_host(node.text()))
}

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for (object, node, needs_tag) in references(context.repository) {
        let (package, release) = (node.text(), context.releases.of(&object.file.path));
        let (lacks, fix) = if !has_host(package) {
            let draft = host(context)
                .and_then(|host| object.change(&[node.set_text(&format!("{host}/{package}"))]));
            (
                "registry host",
                release.gate(
                    Version::new(1, 0, 0),
                    fix(draft.map(Draft::from), Safety::Safe),
                ),
            )
        } else if needs_tag && split_reference(package).1.is_none() && !package.contains('@') {
            (
                "tag or digest",
                Fix::Manual(
                    "Add the version that is installed, which `kubectl get pkgrev` shows."
                        .to_owned(),
                ),
            )
        } else {
            continue;
        };
        let message =
            format!("The package `{package}` has no {lacks}, and Crossplane 2 needs one.");
        let finding = object.finding(RULE, release.on_version_2(), &node, &message, fix);
        findings.push(finding.about(format!(
            "{} {}",
            object.address(),
            regraft_crossplane_shared::path::name(split_reference(package).0)
        )));
    }
}

/// The host that the cluster has put before such a name.
fn host(context: &Context) -> Refusable<String> {
    let by_release = || {
        let running = context.releases.running()?;
        let position = DEFAULT_HOSTS
            .iter()
            .position(|(since, _)| running.starts_by(*since))?;
        let next = position
            .checked_sub(1)
            .map_or(release::VERSION_2, |newer| DEFAULT_HOSTS[newer].0);
        (!running.reaches(next)).then(|| DEFAULT_HOSTS[position].1.to_owned())
    };
    let by_repository = || match &flags::registries(context.repository)[..] {
        [] => by_release(),
        [only] => Some(only.clone()),
        _ => None,
    };
    setting("crossplane.registry").or_else(by_repository).map(|host| host.trim_end_matches('/').to_owned()).ok_or_else(|| {
        "The host depends on the cluster: xpkg.upbound.io from Crossplane 1.15, xpkg.crossplane.io in 1.20, or its `--registry` flag. Pass `--set crossplane.registry=HOST`.".to_owned()
    })
}
