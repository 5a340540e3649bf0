//! The law that comments stay. Only the unsafe patch of a third party's rule may lose one.

use crate::commands::author::trial::{Trial, TrialSetup};
use crate::model::MIGRATIONS_FILE;
use crate::workspace::comments::find_comments;

/// Starts the comment in a migrations file that names the engines, which a patch may rewrite.
const ENGINES_NEEDED: &str = "Needs ";

/// Returns a message for the first comment that each changed file has lost.
pub(super) fn check(trial: &Trial, setup: &TrialSetup) -> Vec<String> {
    let mut messages = Vec::new();
    for (path, old_text) in &trial.change.originals {
        let new_text = &trial.change.files[path];
        let is_lost = |comment: &&str| !new_text.contains(comment);

        if !trial.applied_unsafe_patch
            && let Some(lost) = comment_lines(path, old_text).iter().copied().find(is_lost)
        {
            messages.push(format!(
                "only an unsafe patch may lose a comment, but {path} lost `{lost}`"
            ));
        } else if setup.tests_built_in_rules()
            && let Some(lost) = find_texts_after_hash(path, old_text).find(is_lost)
        {
            messages.push(format!(
                "no built-in rule may lose a comment, but {path} lost `{lost}`"
            ));
        }
    }
    messages
}

/// Lists the lines of the comments in a user's file.
fn comment_lines<'t>(path: &str, text: &'t str) -> Vec<&'t str> {
    if path.ends_with(MIGRATIONS_FILE) || path.ends_with(".md") {
        return Vec::new();
    }

    let spans = find_comments(path, text);
    let lines = spans.iter().flat_map(|span| text[span.range()].lines());
    lines.map(str::trim).collect()
}

/// Finds whatever follows `# ` in a file of any kind, even in a string, which may hold a script.
fn find_texts_after_hash<'t>(path: &str, text: &'t str) -> impl Iterator<Item = &'t str> {
    let is_generated = path.ends_with(MIGRATIONS_FILE);
    text.lines()
        .filter_map(|line| Some(line.split_once("# ")?.1))
        .filter(move |comment| !(is_generated && comment.starts_with(ENGINES_NEEDED)))
}
