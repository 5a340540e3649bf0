//! Groups things that share a key, directly or through others.

use std::collections::HashMap;
use std::hash::Hash;

/// Returns the group of each member, as the index of the group's first member.
///
/// Each member is given by its keys, and members that share a key share a group. For example,
/// `[a]`, `[b]`, `[c]` and `[a, c]` give `[0, 1, 0, 0]`.
pub(super) fn group_by_shared_keys<Key: Hash + Eq>(
    members: impl Iterator<Item = impl IntoIterator<Item = Key>>,
) -> Vec<usize> {
    // Each member points at an earlier member of its group, and the first one at itself.
    let mut parents = Vec::new();
    let mut first_holders = HashMap::new();

    for (member, keys) in members.enumerate() {
        parents.push(member);

        for key in keys {
            let first_holder = *first_holders.entry(key).or_insert(member);
            let ours = first_in_group(&parents, member);
            let theirs = first_in_group(&parents, first_holder);
            parents[ours.max(theirs)] = ours.min(theirs);
        }
    }

    (0..parents.len())
        .map(|member| first_in_group(&parents, member))
        .collect()
}

fn first_in_group(parents: &[usize], mut member: usize) -> usize {
    while parents[member] != member {
        member = parents[member];
    }
    member
}
