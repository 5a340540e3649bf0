//! Finds package references that lack a registry host, or have neither a tag nor a digest.
//!
//! Crossplane 1 filled in a default, but Crossplane 2 rejects such references. The patch adds the
//! host that the cluster has been using, so that the same package remains installed:
//!
//! ```text
//! before: team/provider-a:v1
//! after:  xpkg.upbound.io/team/provider-a:v1
//! ```

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal, to_fix};
use regraft_sdk::{Finding, Fix, Safety, Version, VersionRange, Yaml, setting};

use super::chart_values::{self, ChartValue};
use crate::package::{self, PackageReference};
use crate::release::{VERSION_1, VERSION_2};
use crate::{Context, PACKAGES_GROUP};

pub const ID: &str = "crossplane/short-package-name";
pub const PAGE: &str = include_str!("short_package_name.md");

const UPBOUND_HOST_SINCE: Version = Version::new(1, 15, 0);
const CROSSPLANE_HOST_SINCE: Version = Version::new(1, 20, 0);

const ADD_TAG_STEP: &str = "Add the version that is installed, which `kubectl get pkgrev` shows.";
const UNKNOWN_HOST_REFUSAL: &str = "The host depends on the cluster: xpkg.upbound.io from \
    Crossplane 1.15, xpkg.crossplane.io in 1.20, or its `--registry` flag. Pass `--set \
    crossplane.registry=HOST`.";

/// A YAML node that contains a package reference.
struct ReferenceNode<'r> {
    object: &'r Object,
    node: Yaml,
    /// Whether a tag or digest is required. False for dependencies, which have a `version` field.
    needs_tag: bool,
}

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    for reference in find_references(context.repository) {
        let ReferenceNode { object, node, .. } = &reference;
        let releases = context.releases.for_object(object);

        let (missing_part, fix) = if reference.lacks_host() {
            let fix = to_fix(add_host(context, &reference), Safety::Safe);
            (
                "registry host",
                // Every release is at least 1.0, so this blocks the fix if no lowest release is
                // known.
                releases.block_unless_at_least(VERSION_1, fix),
            )
        } else if reference.lacks_version() {
            ("tag or digest", Fix::Manual(ADD_TAG_STEP.to_owned()))
        } else {
            continue;
        };

        let severity = releases.severity_if_removed_in_2();
        let finding = object.finding(ID, severity, node, &message(node.text(), missing_part), fix);
        findings.push(finding.about(subject(&reference)));
    }
}

/// Returns whether any package reference in the repository relies on the default host.
pub(super) fn any_lacks_host(repository: &Repository) -> bool {
    find_references(repository)
        .iter()
        .any(ReferenceNode::lacks_host)
}

/// Returns the references in package objects, in dependencies and in the chart's values.
fn find_references<'r>(repository: &'r Repository) -> Vec<ReferenceNode<'r>> {
    let mut references = Vec::new();

    for object in &repository.objects {
        if object.group() == PACKAGES_GROUP {
            references.push(ReferenceNode {
                object,
                node: object.get("spec.package"),
                needs_tag: true,
            });
        }
    }
    for object in package::built_in_repository(repository) {
        for entry in object.get("spec.dependsOn").items() {
            if let Some(node) = package::dependency_reference(&entry) {
                references.push(ReferenceNode {
                    object,
                    node,
                    needs_tag: false,
                });
            }
        }
    }
    for ChartValue { object, node } in chart_values::find_packages(repository) {
        references.push(ReferenceNode {
            object,
            node,
            needs_tag: true,
        });
    }

    references.retain(ReferenceNode::is_literal);
    references
}

impl ReferenceNode<'_> {
    /// Returns whether the node is a literal reference, with no template action or placeholder such
    /// as `${VAR}`, `<name>` or `%s`.
    fn is_literal(&self) -> bool {
        let text = self.node.text();
        text.contains('/')
            && !self.object.is_templated(&self.node)
            && !text.contains(['$', '{', '<', '%'])
    }

    /// Returns whether the first path component is not a host: a domain, `host:port` or
    /// `localhost`.
    fn lacks_host(&self) -> bool {
        match self.node.text().split_once('/') {
            Some((first_part, _)) => !first_part.contains(['.', ':']) && first_part != "localhost",
            None => true,
        }
    }

    fn lacks_version(&self) -> bool {
        let text = self.node.text();
        // An `@` starts a digest, as in `provider-a@sha256:...`.
        self.needs_tag && PackageReference::parse(text).tag.is_none() && !text.contains('@')
    }
}

fn add_host(context: &Context, reference: &ReferenceNode) -> Result<FixDraft, Refusal> {
    let Some(host) = find_default_host(context) else {
        return Err(UNKNOWN_HOST_REFUSAL.to_owned());
    };

    let node = &reference.node;
    let edit = node.set_text(&format!("{}/{}", host.trim_end_matches('/'), node.text()));
    Ok(FixDraft::from(reference.object.edit(&[edit])?))
}

/// Returns the registry host that the cluster uses for references without one, if known.
///
/// Uses the `crossplane.registry` setting, then the chart's `--registry` flag, then the built-in
/// default of the installed release. Returns `None` if `--registry` has conflicting values.
fn find_default_host(context: &Context) -> Option<String> {
    if let Some(host) = setting("crossplane.registry") {
        return Some(host);
    }

    match &chart_values::find_registries(context.repository)[..] {
        [] => built_in_host(context.releases.installed()?).map(str::to_owned),
        [host] => Some(host.clone()),
        _ => None,
    }
}

/// Returns the built-in default host, if it is the same for every release in `installed`.
fn built_in_host(installed: VersionRange) -> Option<&'static str> {
    let (host, default_until) = if installed.requires_at_least(CROSSPLANE_HOST_SINCE) {
        ("xpkg.crossplane.io", VERSION_2)
    } else if installed.requires_at_least(UPBOUND_HOST_SINCE) {
        ("xpkg.upbound.io", CROSSPLANE_HOST_SINCE)
    } else {
        return None;
    };

    if installed.reaches(default_until) {
        return None;
    }
    Some(host)
}

fn message(reference: &str, missing_part: &str) -> String {
    format!("The package `{reference}` has no {missing_part}, and Crossplane 2 needs one.")
}

fn subject(reference: &ReferenceNode) -> String {
    let name = PackageReference::parse(reference.node.text()).short_name();
    format!("{} {name}", reference.object.address())
}
