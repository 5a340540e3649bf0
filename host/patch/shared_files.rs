//! Keeps a file that several directories link to right for all of them.
//!
//! A rename in such a file changes the code of every directory that shares it. So it lands only
//! together with the same rename from each of the others, which brings their state blocks.

use std::collections::BTreeMap;

use super::disjoint_sets::group_by_shared_keys;
use super::edit_set::Splice;
use super::refusal::{Withheld, withhold};
use super::{EditSet, Refusal};
use crate::model::Model;
use crate::report::RefusalKind;

/// Merges the edit sets that make the same rename in a shared file.
///
/// Withholds the result if one of the directories that share the file has no part in it.
pub(super) fn merge_shared_renames(
    model: &Model,
    edit_sets: Vec<EditSet>,
    withheld: &mut Withheld,
) -> Vec<EditSet> {
    let renames = edit_sets
        .iter()
        .map(|edit_set| shared_renames(model, edit_set));
    let groups = group_by_shared_keys(renames);

    let mut merged: BTreeMap<usize, EditSet> = BTreeMap::new();
    for (edit_set, group) in edit_sets.into_iter().zip(groups) {
        if let Some(first) = merged.get_mut(&group) {
            first.merge(edit_set);
        } else {
            merged.insert(group, edit_set);
        }
    }

    let mut complete = Vec::new();
    for edit_set in merged.into_values() {
        match why_incomplete(model, &edit_set) {
            Some(refusal) => withhold(&edit_set, &refusal, withheld),
            None => complete.push(edit_set),
        }
    }
    complete
}

/// Lists the splices of an edit set that other directories must make too.
fn shared_renames<'e>(model: &Model, edit_set: &'e EditSet) -> Vec<&'e Splice> {
    let mut renames = Vec::new();
    for splice in &edit_set.splices {
        if splice.binds_sharers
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

/// Returns the reason to withhold an edit set in which a sharing directory has no part.
fn why_incomplete(model: &Model, edit_set: &EditSet) -> Option<Refusal> {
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
