//! Finds installed modules, and tells whether a change raises or lowers their release.

use regraft_sdk::address::Destinations;
use regraft_sdk::{Address, DeclaredCall, Directory, Inventory, Version};

use super::context::Context;

#[derive(Clone, Copy, PartialEq)]
pub enum ReleaseChange {
    Unchanged,
    /// The head asks for another release, which is not known to be an older one.
    Raised,
    Lowered,
}

/// Finds the outermost call of an installed module that holds `address`.
pub fn find_installed_call<'i>(
    inventory: &'i Inventory,
    address: &Address,
) -> Option<&'i DeclaredCall> {
    inventory
        .calls
        .iter()
        .find(|call| call.installed && call.address.covers(address))
}

/// Compares the releases of the installed modules that hold `address`. The outermost call whose
/// release differs decides.
pub fn find_release_change(context: &Context, address: &Address) -> ReleaseChange {
    let (Some(base_directory), Some(base)) = (context.base.directory(), context.base.inventory())
    else {
        return ReleaseChange::Unchanged;
    };
    let head = context.tree().inventory();

    for call in &head.calls {
        if !call.installed || !call.address.covers(address) {
            continue;
        }
        let Some(base_call) = find_in_base(base, head, call) else {
            continue;
        };
        if base_call.release == call.release {
            continue;
        }

        let base_version = find_version(base_directory, base_call);
        let head_version = find_version(context.directory, call);
        return match (base_version, head_version) {
            (Some(base), Some(head)) if head < base => ReleaseChange::Lowered,
            _ => ReleaseChange::Raised,
        };
    }
    ReleaseChange::Unchanged
}

/// Finds the call in the base that became `call`, under the same name or through `moved` blocks.
fn find_in_base<'b>(
    base: &'b Inventory,
    head: &Inventory,
    call: &DeclaredCall,
) -> Option<&'b DeclaredCall> {
    let destinations = Destinations::new(head);
    base.calls
        .iter()
        .find(|old| destinations.find(&old.address).contains(&call.address))
}

/// Finds the release that a call asks for: the last one in its `version`, or else the one in its
/// `source`. Returns `None` for a commit or a branch.
fn find_version(directory: &Directory, call: &DeclaredCall) -> Option<Version> {
    let mut calls = directory.module_calls().into_iter();
    let call = calls.find(|other| other.address == call.address)?;

    match call.version {
        Some(constraint) => Version::find(constraint.rsplit(',').next()?),
        None => Version::find(release_tag(&call.source?)?),
    }
}

/// Returns the part of a source that may name a release: the end of its `ref`, or else of itself.
fn release_tag(source: &str) -> Option<&str> {
    let query = source.split_once('?').map_or("", |(_, query)| query);
    let mut parameters = query.split('&');
    let reference = parameters.find_map(|parameter| parameter.strip_prefix("ref="));

    reference.unwrap_or(source).rsplit(['/', '=']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version_in(source: &str) -> Option<Version> {
        Version::find(release_tag(source)?)
    }

    #[test]
    fn a_source_names_its_release_in_any_parameter() {
        for source in [
            "git::https://example.com/m2.git?ref=v1.4.0",
            "git::https://example.com/m2.git?ref=v1.4.0&depth=1",
            "git::https://example.com/m2.git?depth=1&ref=k8s/v1.4.0-rc1",
            "https://example.com/m2?version=1.4",
        ] {
            assert_eq!(version_in(source), Some(Version::new(1, 4, 0)), "{source}");
        }
        assert_eq!(version_in("git::https://example.com/m2.git?ref=main"), None);
    }
}
