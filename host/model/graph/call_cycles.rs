//! Detects the parts of the call graph that cannot be traversed completely.
//!
//! Modules may call each other in a cycle, or be reachable through more than [`MAX_CALL_PATHS`]
//! chains of calls. Both are returned as problems to report, since the analysis is then incomplete.

use std::collections::HashMap;

use super::call_paths::MAX_CALL_PATHS;
use crate::model::{Directory, DirectoryKind, Model, call_address};
use crate::workspace::{Obstacle, UnreadPath};

impl Model {
    /// Finds each call that closes a cycle, and each entry point with too many call paths.
    pub fn find_call_graph_problems(&self) -> Vec<UnreadPath> {
        let mut counter = PathCounter::new(self);

        for directory in self.directories.values() {
            if directory.calls.is_empty() {
                continue;
            }

            let count = counter.count_paths(directory);
            if count > MAX_CALL_PATHS && directory.kind != DirectoryKind::Child {
                let cause = format!(
                    "more than {MAX_CALL_PATHS} call paths start here, and the rest were not \
                     followed"
                );
                let cause = Obstacle::new(cause, "split it");
                counter
                    .problems
                    .push(UnreadPath::new(directory.path(), cause));
            }
        }
        counter.problems
    }

    /// Returns whether all of a directory's code parses, and its call paths are within the limit.
    pub fn is_fully_read(&self, directory: &Directory) -> bool {
        directory.module.first_error().is_none()
            && PathCounter::new(self).count_paths(directory) <= MAX_CALL_PATHS
    }
}

#[derive(Clone, Copy, PartialEq)]
enum PathCount {
    /// The directory is still being visited, so a call to it closes a cycle.
    InProgress,
    Done(usize),
}

/// A depth-first search that counts call paths without listing them, and records any cycles.
struct PathCounter<'m> {
    model: &'m Model,
    /// How many paths start at each directory that was visited.
    counts: HashMap<&'m str, PathCount>,
    /// The result of [`Model::find_call_graph_problems`] so far.
    problems: Vec<UnreadPath>,
}

impl<'m> PathCounter<'m> {
    fn new(model: &'m Model) -> Self {
        Self {
            model,
            counts: HashMap::new(),
            problems: Vec::new(),
        }
    }

    /// Returns how many paths start at `directory`, the empty one included.
    fn count_paths(&mut self, directory: &'m Directory) -> usize {
        match self.counts.get(directory.path()) {
            Some(PathCount::Done(count)) => return *count,
            // The call closes a cycle, which the caller has recorded. It adds no paths.
            Some(PathCount::InProgress) => return 0,
            None => {}
        }
        self.counts.insert(directory.path(), PathCount::InProgress);

        let mut count: usize = 1;
        for name in directory.calls.keys() {
            let Some(called) = self.model.callee(directory, name) else {
                continue;
            };
            if self.counts.get(called.path()) == Some(&PathCount::InProgress) {
                self.record_cycle(directory, name, called);
            }
            count = count.saturating_add(self.count_paths(called));
        }

        self.counts.insert(directory.path(), PathCount::Done(count));
        count
    }

    fn record_cycle(&mut self, caller: &Directory, name: &str, called: &Directory) {
        let address = call_address(name);
        let Some(call) = caller.module.get(&address) else {
            return;
        };

        let cause = format!("{address}: it leads back to {}", called.display_name());
        let cause = Obstacle::new(cause, "break the cycle");
        self.problems
            .push(UnreadPath::new(&call.source.path, cause));
    }
}
