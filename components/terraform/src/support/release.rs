//! Finds installed modules, and tells whether a change raises or lowers their release.

use regraft_sdk::{Address, DeclaredCall, Inventory};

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
pub fn find_release_change(base: &Inventory, head: &Inventory, address: &Address) -> ReleaseChange {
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

        let base_version = parse_version(&base_call.release).unwrap_or_default();
        return match parse_version(&call.release) {
            Some(head_version) if head_version < base_version => ReleaseChange::Lowered,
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
    base.calls
        .iter()
        .find(|old| head.destinations(&old.address).contains(&call.address))
}

/// Parses the version at the end of a source or a constraint, such as `?ref=v1.2.0`. Returns
/// `None` for a commit or a branch.
fn parse_version(release: &str) -> Option<Vec<u64>> {
    let last_word = release.rsplit([' ', '=', '/']).next()?;
    let from_first_digit = last_word.trim_start_matches(|c: char| !c.is_ascii_digit());
    let numbers = from_first_digit.split(['-', '+']).next()?;

    numbers.split('.').map(|part| part.parse().ok()).collect()
}
