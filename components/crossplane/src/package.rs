//! Parses references to Crossplane packages, and finds the packages that the repository builds.
//!
//! A package is an OCI image that contains a provider, a function or a configuration. Rules use
//! this module to inspect package names and dependencies.

use crate::manifests::object::Object;
use crate::manifests::path;
use crate::manifests::repository::Repository;
use regraft_sdk::Yaml;

/// The longest name that Crossplane gives a package.
const MAX_NAME_LENGTH: usize = 63;

/// A parsed image reference, such as `xpkg.crossplane.io/team/function-a:v1`, without its digest.
#[derive(Debug, PartialEq)]
pub struct PackageReference<'a> {
    /// The registry host, if any, and the image repository: `xpkg.crossplane.io/team/function-a`.
    pub source: &'a str,
    pub tag: Option<&'a str>,
}

impl<'a> PackageReference<'a> {
    pub fn parse(text: &'a str) -> Self {
        let without_digest = text.split('@').next().unwrap_or(text);
        match without_digest.rsplit_once(':') {
            // A colon before a slash belongs to the port of the host.
            Some((source, tag)) if !tag.contains('/') => Self {
                source,
                tag: Some(tag),
            },
            _ => Self {
                source: without_digest,
                tag: None,
            },
        }
    }

    /// Returns the last part of the repository, such as `function-a`.
    pub fn short_name(&self) -> &'a str {
        path::name(self.source)
    }
}

/// Yields the manifests of the packages that the repository builds.
pub fn built_in_repository<'r>(repository: &'r Repository) -> impl Iterator<Item = &'r Object> {
    let configurations = repository.objects_of_kind("meta.pkg.crossplane.io", "Configuration");
    let projects = repository.objects_of_kind("meta.dev.upbound.io", "Project");
    configurations.chain(projects)
}

/// Returns the node of a `dependsOn` entry that names its package.
pub fn dependency_reference(entry: &Yaml) -> Option<Yaml> {
    // An entry names its package under its type, or under `package` beside a `kind`.
    ["function", "provider", "configuration", "package"]
        .into_iter()
        .map(|key| entry.key(key))
        .find(Yaml::exists)
}

/// Returns the object name that Crossplane assigns to a package installed as a dependency.
///
/// For example, `xpkg.crossplane.io/team/function-a` becomes `team-function-a`.
pub fn installed_name(source: &str) -> String {
    let repository = match source.split_once('/') {
        // The first part is a registry host only if it has a dot or a port.
        Some((host, repository)) if host.contains(['.', ':']) => repository,
        _ => source,
    };

    let mut name = repository.replace(['/', '.', ':'], "-");
    name.retain(|character| character.is_ascii_alphanumeric() || character == '-');
    name.truncate(MAX_NAME_LENGTH);
    name.trim_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_split_at_the_tag_and_not_at_a_port() {
        let tagged = PackageReference::parse("host:5000/a/b:v1@sha256:0");
        assert_eq!(tagged.source, "host:5000/a/b");
        assert_eq!(tagged.tag, Some("v1"));

        let untagged = PackageReference::parse("host:5000/a/b");
        assert_eq!(untagged.source, "host:5000/a/b");
        assert_eq!(untagged.tag, None);

        assert_eq!(
            installed_name("host.example/team/function_a.b"),
            "team-functiona-b"
        );
    }
}
