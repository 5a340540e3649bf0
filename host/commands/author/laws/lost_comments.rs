//! Checks the law that patches preserve comments.
//!
//! A law is an invariant that is checked for every fixture (see the parent module). The only
//! exception to this one is an unsafe patch from a third-party rule.

use crate::commands::author::trial::{Trial, TrialSetup};
use crate::model::MIGRATIONS_FILE;
use crate::workspace::comments::find_comments;

/// The prefix of the generated comment that lists the required engine versions in a migrations
/// file. Patches are allowed to rewrite that comment.
const ENGINES_NEEDED: &str = "Needs ";

/// Returns a message for the first comment that each changed file has lost.
pub(super) fn find_violations(trial: &Trial, setup: &TrialSetup) -> Vec<String> {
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

/// Returns the trimmed lines of all comments in a file. Migrations files and Markdown are exempt.
fn comment_lines<'t>(path: &str, text: &'t str) -> Vec<&'t str> {
    if path.ends_with(MIGRATIONS_FILE) || path.ends_with(".md") {
        return Vec::new();
    }

    let spans = find_comments(path, text);
    let lines = spans.iter().flat_map(|span| text[span.range()].lines());
    lines.map(str::trim).collect()
}

/// Returns the text after `# ` on each line, whatever the file's language.
///
/// This is stricter than [`comment_lines`]: it also finds comments in scripts embedded in strings.
fn find_texts_after_hash<'t>(path: &str, text: &'t str) -> impl Iterator<Item = &'t str> {
    let is_generated = path.ends_with(MIGRATIONS_FILE);
    text.lines()
        .filter_map(|line| Some(line.split_once("# ")?.1))
        .filter(move |comment| !(is_generated && comment.starts_with(ENGINES_NEEDED)))
}
