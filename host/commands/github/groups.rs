//! Sorts patches into groups of roots, each of which can be merged and applied without the others.

use std::collections::{BTreeSet, HashMap};

use crate::report::{Patch, Report, Safety};
use crate::workspace::path;

pub struct Group<'a> {
    pub patches: Vec<&'a Patch>,
    /// Its roots, or the directories that it edits if it has none.
    pub roots: BTreeSet<&'a str>,
}

impl Group<'_> {
    /// Also takes in the patches that its own make possible.
    pub fn wants(&self, patch: &Patch) -> bool {
        let own: BTreeSet<_> = self
            .patches
            .iter()
            .flat_map(|patch| places(patch))
            .collect();
        patch.safety != Safety::Unsafe && places(patch).any(|place| own.contains(place))
    }
}

/// Patches that share a root or a directory go together. Unsafe ones are left to a person.
pub fn of(report: &Report) -> Vec<Group<'_>> {
    let mut groups: Vec<Vec<&Patch>> = Vec::new();
    let mut owners: HashMap<&str, usize> = HashMap::new();
    for patch in report
        .patches
        .iter()
        .filter(|patch| patch.safety != Safety::Unsafe)
    {
        let joined: BTreeSet<usize> = places(patch)
            .filter_map(|place| owners.get(place).copied())
            .collect();
        let mut patches: Vec<_> = joined
            .into_iter()
            .flat_map(|index| std::mem::take(&mut groups[index]))
            .collect();
        patches.push(patch);
        owners.extend(
            patches
                .iter()
                .flat_map(|patch| places(patch))
                .map(|place| (place, groups.len())),
        );
        groups.push(patches);
    }
    let groups = groups
        .into_iter()
        .filter(|patches| !patches.is_empty())
        .map(|patches| {
            let roots: BTreeSet<_> = patches
                .iter()
                .flat_map(|patch| &patch.roots)
                .map(String::as_str)
                .collect();
            let roots = if roots.is_empty() {
                patches.iter().flat_map(|patch| places(patch)).collect()
            } else {
                roots
            };
            Group { patches, roots }
        });
    let mut groups: Vec<_> = groups.collect();
    groups.sort_by(|one, other| one.roots.cmp(&other.roots));
    groups
}

fn places(patch: &Patch) -> impl Iterator<Item = &str> {
    patch
        .roots
        .iter()
        .map(String::as_str)
        .chain(patch.files.iter().map(|file| path::parent(file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_directory_joins_groups_and_unsafe_patches_stay_out() {
        let mut report = crate::report::sample::report(5);
        report.patches[0].files.push("modules/a/main.tf".into());
        report.patches[2].files.push("modules/b/main.tf".into());
        report.patches[3]
            .files
            .extend(["modules/a/other.tf".into(), "modules/b/other.tf".into()]);
        report.patches[4].safety = Safety::Unsafe;
        let sizes: Vec<_> = of(&report)
            .iter()
            .map(|group| (group.patches.len(), group.roots.len()))
            .collect();
        assert_eq!(sizes, [(3, 3), (1, 1)]);
    }
}
