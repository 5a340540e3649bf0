//! Keeps a symlinked file consistent for all directories that share it.
//!
//! Renaming a resource type in such a file changes the code of every one of those directories, and
//! each needs its own state blocks. `propose` therefore merges their edit sets, and applies the
//! rename only if every directory has one.

use std::collections::BTreeMap;

use super::disjoint_sets::group_by_shared_keys;
use super::edit_set::Splice;
use super::refusal::{Withheld, withhold};
use super::{EditSet, Refusal};
use crate::model::Model;
use crate::report::RefusalKind;

/// Merges the edit sets that make the same rename in a shared file.
///
/// Withholds the merged edit set if a directory that shares the file did not contribute to it.
pub(super) fn merge_shared_renames(
    model: &Model,
    edit_sets: Vec<EditSet>,
    withheld: &mut Withheld,
) -> Vec<EditSet> {
    let renames = edit_sets
        .iter()
        .map(|edit_set| shared_renames(model, edit_set));
    let groups = group_by_shared_keys(renames);

    let mut merged_sets: BTreeMap<usize, EditSet> = BTreeMap::new();
    for (edit_set, group) in edit_sets.into_iter().zip(groups) {
        if let Some(first) = merged_sets.get_mut(&group) {
            first.merge(edit_set);
        } else {
            merged_sets.insert(group, edit_set);
        }
    }

    let mut complete_sets = Vec::new();
    for edit_set in merged_sets.into_values() {
        match find_incomplete_rename(model, &edit_set) {
            Some(refusal) => withhold(&edit_set, &refusal, withheld),
            None => complete_sets.push(edit_set),
        }
    }
    complete_sets
}

/// Lists the splices of an edit set that other directories must make too.
fn shared_renames<'e>(model: &Model, edit_set: &'e EditSet) -> Vec<&'e Splice> {
    let mut renames = Vec::new();
    for splice in &edit_set.splices {
        if splice.is_required_of_sharers
            && model
                .directories_sharing(&splice.place.path)
                .next()
                .is_some()
        {
            renames.push(splice);
        }
    }
    renames
}

/// Returns a refusal if a directory shares a renamed file but did not contribute to the edit set.
fn find_incomplete_rename(model: &Model, edit_set: &EditSet) -> Option<Refusal> {
    for splice in shared_renames(model, edit_set) {
        let file = &splice.place.path;

        for sharer in model.directories_sharing(file) {
            if !edit_set.checked_directories.contains(sharer.path()) {
                return Some(Refusal::new(
                    RefusalKind::Conflict,
                    format!(
                        "{file} is shared through a link with {}, which cannot take the same \
                         change.",
                        sharer.path()
                    ),
                    "Clear the way there first.",
                ));
            }
        }
    }
    None
}
