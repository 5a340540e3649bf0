//! Reads `ignore_labels` and `ignore_annotations` from the provider blocks that may serve a
//! directory. Each is a list of regular expressions, and an import hides the keys that match.

use std::cell::OnceCell;
use std::collections::HashSet;

use regex_lite::Regex;
use regraft_sdk::{Directory, Expr, ExpressionKind};

use super::Certainty;
use super::hidden_keys::MAP_NAMES;
use crate::PROVIDER;

/// The keys that the provider is set to ignore in one directory.
pub(super) struct ProviderIgnores<'d> {
    directory: &'d Directory,
    /// They are read when the first key is looked up.
    patterns: OnceCell<Vec<Pattern>>,
}

/// One item of `ignore_labels` or `ignore_annotations`.
struct Pattern {
    /// `labels` or `annotations`.
    map_name: &'static str,
    /// Absent if the item is not known, or does not compile.
    regex: Option<Regex>,
}

impl<'d> ProviderIgnores<'d> {
    pub fn new(directory: &'d Directory) -> Self {
        Self {
            directory,
            patterns: OnceCell::new(),
        }
    }

    /// Returns whether any of the provider blocks ignores `key` in the map called `map_name`.
    pub fn is_ignored(&self, map_name: &str, key: &str) -> Certainty {
        let patterns = self
            .patterns
            .get_or_init(|| read_with_callers(self.directory));

        let mut answer = Certainty::No;
        for pattern in patterns {
            if pattern.map_name != map_name {
                continue;
            }
            match &pattern.regex {
                Some(regex) if regex.is_match(key) => return Certainty::Yes,
                Some(_) => {}
                None => answer = Certainty::Maybe,
            }
        }
        answer
    }
}

/// Reads the patterns of a directory, and of all that call it, however indirectly.
fn read_with_callers(directory: &Directory) -> Vec<Pattern> {
    let mut patterns = read_patterns(directory);
    let mut seen = HashSet::from([directory.path()]);
    let mut pending = directory.callers();

    while let Some((caller, _)) = pending.pop() {
        if seen.insert(caller.path()) {
            patterns.extend(read_patterns(&caller));
            pending.extend(caller.callers());
        }
    }
    patterns
}

/// Reads the patterns in a directory's own provider blocks.
fn read_patterns(directory: &Directory) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    for provider in directory.find(&["provider"], Some(PROVIDER)) {
        for map_name in MAP_NAMES {
            let lists = directory.values(&provider, &format!("ignore_{map_name}"));
            for item in lists.iter().flat_map(list_items) {
                let regex = compile(item);
                patterns.push(Pattern { map_name, regex });
            }
        }
    }
    patterns
}

/// Returns the items of a list. A list that is not written out counts as one item.
fn list_items(list: &Expr) -> &[Expr] {
    match list.kind {
        ExpressionKind::Null | ExpressionKind::Sequence => &list.children,
        _ => std::slice::from_ref(list),
    }
}

fn compile(pattern: &Expr) -> Option<Regex> {
    Regex::new(pattern.text()?).ok()
}
