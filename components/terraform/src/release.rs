//! Which way a change takes the release of an installed module.

use regraft_sdk::{Address, Inventory};

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    None,
    /// To another release, and not to one that is known to be earlier.
    Up,
    Down,
}

impl Step {
    /// For the outermost call above an address that asks for another release than in the base.
    pub fn of(before: &Inventory, now: &Inventory, address: &Address) -> Self {
        let mut calls = now
            .calls
            .iter()
            .filter(|call| call.installed && call.address.covers(address));
        let changed = calls.find_map(|call| {
            let earlier = before
                .calls
                .iter()
                .find(|it| now.destinations(&it.address).contains(&call.address))?;
            (earlier.release != call.release)
                .then(|| (numbers(&earlier.release), numbers(&call.release)))
        });
        match changed {
            Some((earlier, later)) if !later.is_empty() && later < earlier => Self::Down,
            Some(_) => Self::Up,
            None => Self::None,
        }
    }
}

/// The version at the end of a source or a constraint. A commit or a branch has none.
fn numbers(release: &str) -> Vec<u64> {
    let last = release.rsplit([' ', '=', '/']).next().unwrap_or_default();
    let version = last
        .trim_start_matches(|it: char| !it.is_ascii_digit())
        .split(['-', '+'])
        .next()
        .unwrap_or_default();
    version
        .split('.')
        .map(|part| part.parse().ok())
        .collect::<Option<_>>()
        .unwrap_or_default()
}
