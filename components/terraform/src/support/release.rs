//! Determines whether a change upgrades or downgrades an *installed* module, meaning a remote
//! module that has been downloaded.
//!
//! The version requested before the change (in the *base*) is compared with the one after it (in
//! the *head*). `missing-import` and `lost-state` use the result to infer which resource types the
//! state contains.

use regraft_sdk::address::Destinations;
use regraft_sdk::{Address, DeclaredCall, Directory, Inventory, Version};

use super::context::RuleContext;

/// The direction in which a change moves the version of an installed module.
#[derive(Clone, Copy, PartialEq)]
pub enum ReleaseChange {
    Unchanged,
    /// The head requests a different release that is not known to be older.
    Raised,
    Lowered,
}

/// Finds the outermost call of an installed module that contains `address`.
pub fn find_installed_call<'i>(
    inventory: &'i Inventory,
    address: &Address,
) -> Option<&'i DeclaredCall> {
    inventory
        .calls
        .iter()
        .find(|call| call.installed && call.address.covers(address))
}

/// Compares the base and head releases of the installed modules that contain `address`. Returns the
/// result for the outermost call whose release differs.
pub fn find_release_change(context: &RuleContext, address: &Address) -> ReleaseChange {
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
            // The release is newer, or cannot be ordered, as with a branch or a commit.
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

/// Returns the version that a module call requests, or `None` for a commit or a branch.
///
/// Uses the last constraint in `version` (`2.0` in `">= 1.0, < 2.0"`), or else the tag in `source`.
fn find_version(directory: &Directory, call: &DeclaredCall) -> Option<Version> {
    let call = directory
        .module_calls()
        .into_iter()
        .find(|other| other.address == call.address)?;

    match call.version {
        Some(constraint) => Version::find(constraint.rsplit(',').next()?),
        None => Version::find(release_tag(&call.source?)?),
    }
}

/// Extracts the part of a module source that may be a version: the last component of its `ref`
/// parameter, or else of the whole source.
///
/// ```text
/// git::https://example.com/m.git?ref=k8s/v1.4.0  ->  v1.4.0
/// https://example.com/m?version=1.4              ->  1.4
/// ```
fn release_tag(source: &str) -> Option<&str> {
    let query = source.split_once('?').map_or("", |(_, query)| query);
    let reference = query
        .split('&')
        .find_map(|parameter| parameter.strip_prefix("ref="));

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
