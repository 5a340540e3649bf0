//! Detects changes to *directives*: comments that control regraft, such as `# regraft:ignore`.
//!
//! Editing a directive changes no block or value, but does change what later runs do.
//! `resource_changes` therefore checks an untrusted rule's patch for such edits.

use std::collections::BTreeSet;

use crate::patch::PENDING_MARK;
use crate::syntax::without_bom;
use crate::workspace::comments::{Comments, find_comments};

/// The prefix that identifies a directive.
const DIRECTIVE_PREFIX: &str = "regraft:";

/// A line that contains a directive.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Directive<'t> {
    line: &'t str,
    /// The number of code lines before the directive. Comparing it detects a directive that was
    /// moved to other code.
    code_lines_above: usize,
}

/// Returns the name of a directive that the new text removes, moves or adds, such as
/// `regraft:ignore`.
pub(super) fn find_changed_directive(path: &str, old_text: &str, new_text: &str) -> Option<String> {
    let old = find_directives(path, old_text);
    let new = find_directives(path, new_text);

    // A moved directive has another `code_lines_above`, so it counts as removed.
    let removed = old.difference(&new).next();
    // Allow a rule to add a pending mark, since that only delays an upgrade.
    let added = new
        .difference(&old)
        .find(|directive| !is_only_pending_mark(directive.line));

    let (_, rest) = removed.or(added)?.line.rsplit_once(DIRECTIVE_PREFIX)?;
    let word: String = rest.chars().take_while(char::is_ascii_alphabetic).collect();
    Some(format!("{DIRECTIVE_PREFIX}{word}"))
}

/// Returns whether a line is a pending mark, with no other directive in its text.
fn is_only_pending_mark(line: &str) -> bool {
    line.strip_prefix(PENDING_MARK)
        .is_some_and(|rest| !rest.contains(DIRECTIVE_PREFIX))
}

/// Lists the lines that contain a directive.
///
/// Matches inside strings are included, because a rule may search the raw text for its own markers.
fn find_directives<'t>(path: &str, text: &'t str) -> BTreeSet<Directive<'t>> {
    let spans = find_comments(path, text);
    let comments = Comments::new(text, &spans);

    let mut directives = BTreeSet::new();
    let mut code_lines_above = 0;
    let mut start = 0;

    for whole_line in text.split_inclusive('\n') {
        let end = start + whole_line.len();
        let line = without_bom(whole_line).trim();
        if line.contains(DIRECTIVE_PREFIX) {
            directives.insert(Directive {
                line,
                code_lines_above,
            });
        }
        if !line.is_empty() && !comments.is_comment_only_line(start..end) {
            code_lines_above += 1;
        }
        start = end;
    }

    directives
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &str = "a {\n}\n";

    #[test]
    fn a_pending_mark_cannot_bring_another_directive_along() {
        let pending = format!("{PENDING_MARK} why\n{BLOCK}");
        assert_eq!(find_changed_directive("a.tf", BLOCK, &pending), None);

        let both = format!("{PENDING_MARK} # regraft:ignore aws\n{BLOCK}");
        let changed = find_changed_directive("a.tf", BLOCK, &both);
        assert_eq!(changed.as_deref(), Some("regraft:ignore"));
    }

    #[test]
    fn a_new_block_comment_moves_no_directive() {
        let old = format!("# regraft:ignore aws\n{BLOCK}");
        let new = format!("/*\nA note\n*/\n\n{old}");

        assert_eq!(find_changed_directive("a.tf", &old, &new), None);
    }
}
