//! Keeps `ignore_changes` in step with an entry.

use super::{Done, Refusal, Rewrite};
use crate::vocabulary::entry::{Entry, Index, Operation, Shape, names};
use crate::vocabulary::hcl::{self, Range};
use crate::vocabulary::references::{Effect, Reading};

impl Rewrite<'_> {
    /// Each ignored path, and its place. The last comes first.
    pub(super) fn ignored(&self) -> Vec<(Reading, Range)> {
        let tree = self.draft.tree();
        let Some(list) = tree
            .at(&["lifecycle", "ignore_changes"])
            .first()
            .map(|item| item.inside.clone())
        else {
            return Vec::new();
        };
        let value = self.text(&list);
        let read = |at: Range| {
            (
                Reading::path(&format!(".{}", value[at.clone()].trim_matches('"'))),
                list.start + at.start..list.start + at.end,
            )
        };
        hcl::list_items(&value)
            .unwrap_or_default()
            .into_iter()
            .rev()
            .map(read)
            .collect()
    }

    /// Whether `ignore_changes` covers a path.
    pub(super) fn is_ignored(&self, path: &str) -> bool {
        let tree = self.draft.tree();
        let is_all = tree
            .at(&["lifecycle", "ignore_changes"])
            .iter()
            .any(|item| self.text(&item.inside) == "all");
        let covers = |ignored: &Reading| {
            let steps = hcl::steps(&ignored.tail);
            names(path).starts_with(&steps.iter().filter_map(hcl::Step::name).collect::<Vec<_>>())
        };
        is_all || self.ignored().iter().any(|(ignored, _)| covers(ignored))
    }

    pub(super) fn ignore_changes(&mut self, entry: &Entry) -> Done {
        let is_filtered = matches!(
            &entry.operation,
            Operation::Reference {
                index: Index::Keep | Index::Unordered,
                ..
            }
        );
        if !entry.concerns_references() || is_filtered {
            return Ok(());
        }
        let (ignored, is_written) = (self.ignored(), self.found.is_some());
        for (reading, at) in &ignored {
            let Some(mut paths) = replacements(reading, entry) else {
                continue;
            };
            let keeps_old = match self.fate_of_left_block(reading, entry) {
                Some(Fate::Stays) if !is_written => continue,
                fate => fate.is_some_and(|fate| fate != Fate::Goes),
            };
            self.find(at);
            if matches!(entry.operation, Operation::Flag) {
                return Err(Refusal::Misfit("`ignore_changes` names it.".to_owned()));
            }
            paths.retain(|path| ignored.iter().all(|(other, _)| other.tail != *path));
            if keeps_old {
                self.draft.splice(
                    at.end..at.end,
                    &paths
                        .iter()
                        .map(|path| format!(", {}", &path[1..]))
                        .collect::<String>(),
                );
            } else if paths.is_empty() {
                let text = self.draft.text();
                let comma = text[at.end..]
                    .trim_start()
                    .strip_prefix(',')
                    .map(|rest| text.len() - rest.len());
                let before = text[..at.start]
                    .strip_suffix(", ")
                    .map_or(at.start, str::len);
                self.draft
                    .cut(comma.map_or(before..at.end, |end| at.start..end));
            } else {
                self.draft.splice(
                    at.clone(),
                    &paths
                        .iter()
                        .map(|path| &path[1..])
                        .collect::<Vec<_>>()
                        .join(", "),
                );
            }
        }
        Ok(())
    }

    /// Nothing unless an ignored path is a whole block, and the entry takes a value out of that.
    fn fate_of_left_block(&self, ignored: &Reading, entry: &Entry) -> Option<Fate> {
        let block = names(&ignored.tail[1..]);
        let leaves = |it: &Entry| match &it.operation {
            Operation::Move { to, .. } => {
                names(it.parent_and_name().0).starts_with(&block)
                    && !names(&to[0]).starts_with(&block)
            }
            _ => false,
        };
        if !leaves(entry) {
            return None;
        }
        let is_own = |it: &Entry| std::ptr::eq(it, entry);
        let outer = self
            .entries
            .iter()
            .find(|outer| outer.inner.iter().any(is_own));
        let mut later = outer
            .map_or(self.entries, |outer| &outer.inner)
            .iter()
            .skip_while(|it| !is_own(it))
            .skip(1);
        let ends_block = |it: &Entry| {
            matches!(it.operation, Operation::Drop | Operation::Flag)
                && it.when.is_empty()
                && names(&it.path) == block
        };
        Some(match (later.clone().any(ends_block), later.any(leaves)) {
            (false, _) => Fate::Stays,
            (true, true) => Fate::GoesLater,
            (true, false) => Fate::Goes,
        })
    }
}

/// What becomes of a block that a value leaves.
#[derive(PartialEq)]
enum Fate {
    Stays,
    /// Another value leaves it first.
    GoesLater,
    Goes,
}

/// What takes the place of one ignored path, if the entry touches it.
fn replacements(reading: &Reading, entry: &Entry) -> Option<Vec<String>> {
    let path = names(&entry.path);
    let renamed = |reading: &Reading, path: &[&str], to: &str| {
        Some(reading.renamed(&reading.find(path)?, path, to)?.0.tail)
    };
    match &entry.operation {
        Operation::Move { to, also_drop, .. } => {
            // A block that the value leaves may be ignored as a whole.
            let whole = names(&reading.tail[1..]);
            let is_left = path.starts_with(&whole) && !names(&to[0]).starts_with(&whole);
            let from = if is_left { &whole } else { &path };
            let dropped = also_drop
                .iter()
                .any(|other| reading.find(&names(other)).is_some());
            let new: Option<Vec<String>> = to.iter().map(|to| renamed(reading, from, to)).collect();
            new.or(dropped.then(Vec::new))
        }
        Operation::Reshape {
            to,
            shape: Shape::Blocks { .. },
            ..
        } => Some(vec![renamed(reading, &path, to)?]),
        _ => match reading.after(entry) {
            Effect::Rewritten(new) => Some(vec![new.tail]),
            Effect::Broken => Some(Vec::new()),
            Effect::Untouched | Effect::Altered(_) => None,
        },
    }
}
