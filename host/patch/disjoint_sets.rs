//! Groups items that share a key, directly or transitively, with the union-find algorithm. The
//! patch pipeline uses this to group edit sets that touch the same directory or file.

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
    let mut first_member_by_key = HashMap::new();

    for (member, keys) in members.enumerate() {
        parents.push(member);

        for key in keys {
            let first_with_key = *first_member_by_key.entry(key).or_insert(member);
            let member_group = find_group(&parents, member);
            let key_group = find_group(&parents, first_with_key);
            // Join the two groups under the lower index, so that the root is always the first
            // member.
            parents[member_group.max(key_group)] = member_group.min(key_group);
        }
    }

    (0..parents.len())
        .map(|member| find_group(&parents, member))
        .collect()
}

/// Returns the first member of the group, which is the root of the tree that contains `member`.
fn find_group(parents: &[usize], mut member: usize) -> usize {
    while parents[member] != member {
        member = parents[member];
    }
    member
}
