//! Partitions patches into groups that can be merged and applied independently.
//!
//! Two patches belong to the same group if they affect the same root module or edit files in the
//! same directory, either directly or through other patches. `migrations` opens one pull request
//! for each group.

use std::collections::{BTreeSet, HashMap};

use crate::report::{Patch, Report, Safety};
use crate::workspace::path;

/// The patches of one migration pull request.
pub(super) struct Group<'a> {
    pub patches: Vec<&'a Patch>,
    /// The root modules that the patches affect. If there are none, the edited directories.
    pub roots: BTreeSet<&'a str>,
    /// The affected root modules together with the edited directories.
    directories: BTreeSet<&'a str>,
}

/// Groups the patches that share a root or a directory. Unsafe patches are excluded, since they
/// need a person's judgement.
///
/// For example, given three patches that affect these directories, the first two form one group and
/// the third forms another:
///
/// ```text
/// envs/dev,  modules/vpc
/// envs/prod, modules/vpc
/// envs/test
/// ```
pub(super) fn group_patches(report: &Report) -> Vec<Group<'_>> {
    // For each patch, move the contents of all sets that share a directory with it into a new set.
    // The emptied sets are kept until the end, so that indices remain valid.
    let mut sets: Vec<Vec<&Patch>> = Vec::new();
    let mut set_by_directory: HashMap<&str, usize> = HashMap::new();

    for patch in &report.patches {
        if patch.safety == Safety::Unsafe {
            continue;
        }

        let touched_sets: BTreeSet<usize> = affected_directories(patch)
            .filter_map(|directory| set_by_directory.get(directory).copied())
            .collect();
        let mut merged = Vec::new();
        for index in touched_sets {
            merged.append(&mut sets[index]);
        }
        merged.push(patch);

        for member in &merged {
            for directory in affected_directories(member) {
                set_by_directory.insert(directory, sets.len());
            }
        }
        sets.push(merged);
    }

    sets.retain(|patches| !patches.is_empty());
    let mut groups: Vec<Group> = sets.into_iter().map(Group::new).collect();
    groups.sort_by(|left, right| left.roots.cmp(&right.roots));
    groups
}

impl<'a> Group<'a> {
    fn new(patches: Vec<&'a Patch>) -> Self {
        let mut roots = BTreeSet::new();
        let mut directories = BTreeSet::new();
        for patch in &patches {
            roots.extend(patch.roots.iter().map(String::as_str));
            directories.extend(affected_directories(patch));
        }
        if roots.is_empty() {
            roots = directories.clone();
        }

        Self {
            patches,
            roots,
            directories,
        }
    }

    /// Returns whether `patch` is not unsafe and affects one of this group's directories.
    ///
    /// This also matches follow-up patches that only become possible once the group's own patches
    /// are applied.
    pub fn includes(&self, patch: &Patch) -> bool {
        patch.safety != Safety::Unsafe
            && affected_directories(patch).any(|directory| self.directories.contains(directory))
    }

    pub fn first_root(&self) -> &str {
        self.roots.first().copied().unwrap_or(".")
    }
}

/// Returns a patch's roots, and the directories of the files that it edits.
fn affected_directories(patch: &Patch) -> impl Iterator<Item = &str> {
    let roots = patch.roots.iter().map(String::as_str);
    let edited = patch.files.iter().map(|file| path::parent(file));
    roots.chain(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_directory_joins_groups_and_unsafe_patches_stay_out() {
        let mut report = crate::report::sample::report(5);
        report.patches[0].files.push("modules/a/main.tf".into());
        report.patches[2].files.push("modules/b/main.tf".into());
        report.patches[3].files.push("modules/a/other.tf".into());
        report.patches[3].files.push("modules/b/other.tf".into());
        report.patches[4].safety = Safety::Unsafe;

        let sizes: Vec<_> = group_patches(&report)
            .iter()
            .map(|group| (group.patches.len(), group.roots.len()))
            .collect();
        assert_eq!(sizes, [(3, 3), (1, 1)]);
    }
}
