//! Reads `ignore_labels` and `ignore_annotations` from the provider blocks that may configure a
//! directory.
//!
//! Each is a list of regular expressions. An import leaves matching keys out of the state, which
//! `hidden_keys` takes into account.
//!
//! ```hcl
//! provider "kubernetes" {
//!   ignore_annotations = ["^example\\.com/"]
//! }
//! ```

use std::cell::OnceCell;
use std::collections::HashSet;

use regex_lite::Regex;
use regraft_sdk::{Directory, Expr, ExpressionKind};

use super::Certainty;
use super::hidden_keys::MAP_NAMES;
use crate::PROVIDER;

/// The label and annotation keys that the provider is configured to ignore in one directory.
pub(super) struct ProviderIgnores<'d> {
    directory: &'d Directory,
    /// The patterns of all relevant provider blocks, loaded on the first lookup.
    patterns: OnceCell<Vec<Pattern>>,
}

/// One item of `ignore_labels` or `ignore_annotations`.
struct Pattern {
    /// The map that the pattern applies to: `labels` or `annotations`.
    map_name: &'static str,
    /// The compiled pattern, or `None` if it is not statically known or is invalid.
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

        let mut certainty = Certainty::No;
        for pattern in patterns {
            if pattern.map_name != map_name {
                continue;
            }
            match &pattern.regex {
                Some(regex) if regex.is_match(key) => return Certainty::Yes,
                Some(_) => {}
                None => certainty = Certainty::Maybe,
            }
        }
        certainty
    }
}

/// Reads the patterns of a directory and of every module that calls it, directly or indirectly.
fn read_with_callers(directory: &Directory) -> Vec<Pattern> {
    let mut patterns = read_patterns(directory);
    let mut visited_paths = HashSet::from([directory.path()]);
    let mut pending_callers = directory.callers();

    while let Some((caller, _)) = pending_callers.pop() {
        if visited_paths.insert(caller.path()) {
            patterns.extend(read_patterns(&caller));
            pending_callers.extend(caller.callers());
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

/// Returns the items of a list literal. Any other non-null expression counts as one item.
fn list_items(list: &Expr) -> &[Expr] {
    match list.kind {
        // Null has no children, so it yields no items.
        ExpressionKind::Null | ExpressionKind::Sequence => &list.children,
        _ => std::slice::from_ref(list),
    }
}

fn compile(pattern: &Expr) -> Option<Regex> {
    Regex::new(pattern.text()?).ok()
}
