//! The keys that `ignore_labels` and `ignore_annotations` hide, in the provider blocks that may serve a directory.

use std::cell::OnceCell;
use std::collections::HashSet;

use regex_lite::Regex;
use regraft_sdk::{Directory, ExpressionKind};

pub struct Providers<'d> {
    pub directory: &'d Directory,
    /// Read when the first key is asked about.
    patterns: OnceCell<Vec<Pattern>>,
}

struct Pattern {
    /// `labels` or `annotations`.
    map: &'static str,
    /// Absent if it cannot be worked out.
    regex: Option<Regex>,
}

impl<'d> Providers<'d> {
    pub fn of(directory: &'d Directory) -> Self {
        Self {
            directory,
            patterns: OnceCell::new(),
        }
    }

    /// Whether any of them ignores a key of that map. `None` is maybe.
    pub fn ignore(&self, map: &str, key: &str) -> Option<bool> {
        let mut answer = Some(false);
        for pattern in self
            .patterns
            .get_or_init(|| self.read())
            .iter()
            .filter(|pattern| pattern.map == map)
        {
            match &pattern.regex {
                Some(regex) if regex.is_match(key) => return Some(true),
                Some(_) => {}
                None => answer = None,
            }
        }
        answer
    }

    /// From the directory itself, and from all that call it, however indirectly.
    fn read(&self) -> Vec<Pattern> {
        let mut patterns = patterns_in(self.directory);
        let mut seen = HashSet::from([self.directory.path()]);
        let mut open = self.directory.callers();
        while let Some((caller, _)) = open.pop() {
            if seen.insert(caller.path()) {
                patterns.extend(patterns_in(&caller));
                open.extend(caller.callers());
            }
        }
        patterns
    }
}

fn patterns_in(directory: &Directory) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    for provider in directory.find(&["provider"], Some(crate::PROVIDER)) {
        for map in ["labels", "annotations"] {
            for list in directory.values(&provider, &format!("ignore_{map}")) {
                let items = match list.kind {
                    ExpressionKind::Null | ExpressionKind::Sequence => &list.children[..],
                    _ => std::slice::from_ref(&list),
                };
                let regexes = items
                    .iter()
                    .map(|item| item.text().and_then(|text| Regex::new(text).ok()));
                patterns.extend(regexes.map(|regex| Pattern { map, regex }));
            }
        }
    }
    patterns
}
