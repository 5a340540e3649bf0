//! Finds changes to the comments that regraft obeys, such as `# regraft:ignore`.
//!
//! Such an edit leaves every block and value as it was, and still changes what later runs do.

use std::collections::BTreeSet;

use crate::patch::PENDING_MARK;

/// Starts the word of each comment that regraft obeys.
const DIRECTIVE_PREFIX: &str = "regraft:";

/// A line that holds a directive.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Directive<'t> {
    line: &'t str,
    /// Tells which code the directive is about, so that one that has moved counts as changed.
    code_lines_above: usize,
}

/// Returns the word of a directive that the new text removes, moves or adds.
pub(super) fn find_changed_directive(old_text: &str, new_text: &str) -> Option<String> {
    let old = find_directives(old_text);
    let new = find_directives(new_text);

    let removed = old.difference(&new).next();
    // A pending mark only holds an upgrade back, so a rule may add one.
    let added = new
        .difference(&old)
        .find(|directive| !directive.line.starts_with(PENDING_MARK));

    let (_, rest) = removed.or(added)?.line.split_once(DIRECTIVE_PREFIX)?;
    let word: String = rest.chars().take_while(char::is_ascii_alphabetic).collect();
    Some(format!("{DIRECTIVE_PREFIX}{word}"))
}

/// Returns whether a line holds only a `#` or `//` comment.
pub(super) fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with('#') || line.starts_with("//")
}

fn find_directives(text: &str) -> BTreeSet<Directive<'_>> {
    let mut directives = BTreeSet::new();
    let mut code_lines_above = 0;

    for line in text.trim_start_matches('\u{feff}').lines() {
        let line = line.trim();
        if line.contains(DIRECTIVE_PREFIX) {
            directives.insert(Directive {
                line,
                code_lines_above,
            });
        }
        if !line.is_empty() && !is_comment(line) {
            code_lines_above += 1;
        }
    }

    directives
}
