//! Finds where the call graph cannot be followed to its end.

use std::collections::HashMap;

use super::calls::MOST_PATHS;
use super::{Directory, DirectoryKind, Model};

struct Search<'m> {
    model: &'m Model,
    /// The ways down from each directory. Nothing while they are being counted.
    counts: HashMap<&'m str, Option<usize>>,
    tangles: Vec<(String, String)>,
}

impl Model {
    /// Each call that closes a cycle, and each top directory with too many call paths: the path, and the cause.
    pub fn tangles(&self) -> Vec<(String, String)> {
        let mut search = Search::new(self);
        for directory in self.directories.values().filter(|it| !it.calls.is_empty()) {
            if search.count(directory) > MOST_PATHS && directory.kind != DirectoryKind::Child {
                let why = format!(
                    "more than {MOST_PATHS} call paths start here, and the rest were not followed; split it"
                );
                search.tangles.push((directory.path().to_owned(), why));
            }
        }
        search.tangles
    }

    /// Whether every file of a directory is read, and every path from it followed.
    pub fn sees_whole(&self, directory: &Directory) -> bool {
        directory.module.fault().is_none() && Search::new(self).count(directory) <= MOST_PATHS
    }
}

impl<'m> Search<'m> {
    fn new(model: &'m Model) -> Self {
        Self {
            model,
            counts: HashMap::new(),
            tangles: Vec::new(),
        }
    }

    fn count(&mut self, directory: &'m Directory) -> usize {
        if let Some(known) = self.counts.get(directory.path()) {
            return known.unwrap_or(0);
        }
        self.counts.insert(directory.path(), None);
        let mut count = 1usize;
        for name in directory.calls.keys() {
            let Some(called) = self.model.called(directory, name) else {
                continue;
            };
            if self.counts.get(called.path()) == Some(&None) {
                let why = format!(
                    "module.{name}: it leads back to {}; break the cycle",
                    called.display_name()
                );
                let call = directory.module.get(&format!("module.{name}"));
                self.tangles
                    .extend(call.map(|call| (call.source.path.clone(), why)));
            }
            count = count.saturating_add(self.count(called));
        }
        self.counts.insert(directory.path(), Some(count));
        count
    }
}
