//! Collects the module calls that cannot be followed, and attaches them to their possible targets.
//!
//! A call cannot be followed if, for example, its file does not parse or its `source` is computed.
//! Each linking step adds such calls to [`UnfollowedCalls`]. [`assign_hidden_callers`] then records
//! each as a *hidden caller* of the directories that it may call, because a patch to those
//! directories could miss that caller.

use super::possible_callees::scan_for_sources;
use super::{Callees, callees_of_text};
use crate::model::{Directory, DirectoryKind, Model};
use crate::workspace::{CONFIG_FILE, File, Obstacle, UnreadPath};

/// The calls that are missing from the graph, in the order in which they were found.
#[derive(Default)]
pub struct UnfollowedCalls(Vec<UnfollowedCall>);

struct UnfollowedCall {
    /// The file or folder that contains the call.
    place: String,
    why: Obstacle,
    callees: Callees,
    /// A target that the graph already has for this call, and that needs no hidden caller.
    followed: Option<String>,
}

impl UnfollowedCalls {
    /// Records that the file or folder `place` may call `callees`, and why that is not followed.
    pub fn add(&mut self, place: &str, why: &Obstacle, callees: Callees) {
        self.add_except(place, why, callees, None);
    }

    /// Records a call that the graph follows to one directory, but that may also lead to others.
    pub fn add_except(
        &mut self,
        place: &str,
        why: &Obstacle,
        callees: Callees,
        followed: Option<&str>,
    ) {
        self.0.push(UnfollowedCall {
            place: place.to_owned(),
            why: why.clone(),
            callees,
            followed: followed.map(str::to_owned),
        });
    }

    /// Scans a file that does not parse for `source` strings, and records them as calls from
    /// `place`.
    ///
    /// Relative sources are resolved from `folder`. Returns the directories that the file
    /// definitely names.
    pub fn add_unparsed_file(
        &mut self,
        model: &Model,
        file: &File,
        place: &str,
        folder: &str,
        why: &Obstacle,
    ) -> Vec<String> {
        let Ok(text) = file.text() else {
            // Skip a void file, such as a broken symlink: Terraform cannot read any content from it
            // either.
            if !file.is_unreadable_by_engine() {
                self.add(place, why, Callees::AnyChild);
            }
            return Vec::new();
        };

        let mut certain_paths = Vec::new();
        for source in scan_for_sources(text) {
            match callees_of_text(model, folder, &source) {
                Callees::Certain(paths) => certain_paths.extend(paths),
                Callees::Possible(paths) => self.add(place, why, Callees::Possible(paths)),
                // Ignore a fully computed `source`, since resources often have such an argument
                // too.
                Callees::AnyChild => {}
            }
        }

        self.add(place, why, Callees::Certain(certain_paths.clone()));
        certain_paths
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

/// Fills in `hidden_callers` for every directory. Must run after classification.
pub(super) fn assign_hidden_callers(model: &mut Model, mut unfollowed: UnfollowedCalls) {
    for folder in &model.tree.unlisted {
        unfollowed.add(&folder.path, &folder.cause, Callees::AnyChild);
    }

    // Record only the first call that may reach any child module. One is enough, and a partial
    // clone may have thousands.
    let mut every_child_has_hidden_caller = false;

    for call in unfollowed.0 {
        let (paths, why) = match call.callees {
            Callees::Certain(paths) => (paths, call.why),
            // The `calls-nothing` setting dismisses only guesses. A certain call is handled above.
            _ if model.facts.calls_nothing(&call.place) => continue,
            Callees::Possible(mut paths) => {
                paths.retain(|path| model.get(path).is_some_and(may_be_module));
                (paths, suggest_calls_nothing(&call.why))
            }
            Callees::AnyChild if every_child_has_hidden_caller => continue,
            Callees::AnyChild => {
                // A call with a followed target skips that directory, so it does not cover every
                // child.
                every_child_has_hidden_caller = call.followed.is_none();
                (child_modules(model), suggest_calls_nothing(&call.why))
            }
        };

        for path in paths {
            if call.followed.as_ref() != Some(&path)
                && let Some(directory) = model.directories.get_mut(&path)
            {
                let hidden_caller = UnreadPath::new(&call.place, why.clone());
                directory.hidden_callers.push(hidden_caller);
            }
        }
    }
}

/// Returns whether a directory may be called as a module. This is false only if it has a backend
/// and no known caller.
fn may_be_module(directory: &Directory) -> bool {
    directory.backend().is_none() || !directory.callers.is_empty()
}

fn child_modules(model: &Model) -> Vec<String> {
    let mut paths = Vec::new();
    for directory in model.directories.values() {
        if directory.kind == DirectoryKind::Child {
            paths.push(directory.path().to_owned());
        }
    }
    paths
}

fn suggest_calls_nothing(why: &Obstacle) -> Obstacle {
    why.with_alternative(format!(
        "if it calls no module here, name it in `calls-nothing` in {CONFIG_FILE}"
    ))
}
