//! The law that comments stay. Only the unsafe patch of a third party's rule may lose one.

use crate::commands::author::trial::{Trial, TrialSetup};
use crate::model::MIGRATIONS_FILE;

/// Starts the comment in a migrations file that names the engines, which a patch may rewrite.
const ENGINES_NEEDED: &str = "Needs ";

/// Returns a message for the first comment that each changed file has lost.
pub(super) fn check(trial: &Trial, setup: &TrialSetup) -> Vec<String> {
    let mut messages = Vec::new();
    for (path, old_text) in &trial.change.originals {
        let new_text = &trial.change.files[path];
        let is_lost = |comment: &&str| !new_text.contains(comment);

        if !trial.applied_unsafe_patch
            && let Some(lost) = find_comments(path, old_text).iter().copied().find(is_lost)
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

/// Finds the comments that end the lines of a user's HCL or YAML file.
fn find_comments<'t>(path: &str, text: &'t str) -> Vec<&'t str> {
    if path.ends_with(MIGRATIONS_FILE) || path.ends_with(".md") {
        return Vec::new();
    }
    text.lines().filter_map(find_comment).collect()
}

/// Finds whatever follows `# ` in a file of any kind, even in a string, which may hold a script.
fn find_texts_after_hash<'t>(path: &str, text: &'t str) -> impl Iterator<Item = &'t str> {
    let is_generated = path.ends_with(MIGRATIONS_FILE);
    text.lines()
        .filter_map(|line| Some(line.split_once("# ")?.1))
        .filter(move |comment| !(is_generated && comment.starts_with(ENGINES_NEEDED)))
}

/// Finds the comment that ends a line of HCL or YAML.
fn find_comment(line: &str) -> Option<&str> {
    let mut in_string = false;
    let mut after_space = true;

    for (offset, character) in line.char_indices() {
        let rest = &line[offset..];
        if after_space && !in_string && (rest.starts_with('#') || rest.starts_with("//")) {
            return Some(rest.trim_end());
        }

        if character == '"' {
            in_string = !in_string;
        }
        after_space = character.is_whitespace();
    }
    None
}
