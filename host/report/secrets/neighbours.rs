//! Finds secrets that can be recognised only from the code next to them.
//!
//! There are two cases: a comment beside a secret argument, and a value whose name is set by
//! another item of the same list. The scan in `uses` calls both.

use super::names::is_secret_name;
use super::trace::Tracer;
use crate::syntax::Expr;
use crate::workspace::comments::COMMENT_OPENERS;

/// An item of a list of settings, such as a `set` block of a Helm release.
pub(super) struct NamedItem<'a> {
    name: &'a str,
    value: &'a Expr,
}

impl<'a> NamedItem<'a> {
    /// Returns `None` unless the item has a value, and a name that is a plain string.
    pub fn new(name: Option<&'a Expr>, value: Option<&'a Expr>) -> Option<Self> {
        Some(Self {
            name: name?.as_str()?,
            value: value?,
        })
    }
}

impl<'a> Tracer<'a> {
    /// Masks the comments beside the value of a secret argument.
    ///
    /// People leave the old value in a comment after the new one, or comment its line out:
    ///
    /// ```hcl
    /// # password = "hunter1"
    /// password = var.password # was hunter2
    /// ```
    pub fn mask_comments_beside(&mut self, value: &Expr) {
        let file = self.file;
        let span = value.span;
        // JSON has no comments.
        if file.path.ends_with(".json") {
            return;
        }
        let (Some(before), Some(after)) = (file.text.get(..span.start), file.text.get(span.end..))
        else {
            return;
        };

        let mut lines_after = after.split_inclusive('\n');
        let rest_of_line = lines_after.next().unwrap_or_default();
        let line_end = span.end + rest_of_line.len();
        if let Some(comment) = comment_text(rest_of_line) {
            // `comment` runs to the end of the line, including the line ending.
            let range = line_end - comment.len()..line_end;
            self.literals.add_place(file, range);
        }

        // Check the lines above and below for a commented-out assignment to the same argument.
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let name = before[line_start..].trim().trim_end_matches('=').trim_end();
        if let Some(line_above) = before[..line_start].split_inclusive('\n').next_back() {
            self.mask_commented_out_value(name, line_above, line_start);
        }
        if let Some(line_below) = lines_after.next() {
            self.mask_commented_out_value(name, line_below, line_end + line_below.len());
        }
    }

    /// Masks the value in a line of the form `# name = value`, which ends at `line_end`.
    fn mask_commented_out_value(&mut self, name: &str, line: &str, line_end: usize) {
        if let Some(comment) = comment_text(line)
            && let Some(after_name) = comment.strip_prefix(name)
            && let Some(value) = after_name.trim_start().strip_prefix('=')
        {
            let start = line_end - value.trim_start().len();
            self.literals.add_place(self.file, start..line_end);
        }
    }

    /// Traces each `X.value` item whose matching `X.name` item is set to the name of a secret.
    ///
    /// A chart's environment variable takes two items: `env[0].name` is set to `DB_PASSWORD`, and
    /// `env[0].value` to the secret.
    pub fn trace_paired_items(&mut self, items: &[NamedItem<'a>]) {
        for item in items {
            let Some(variable) = item.name.strip_suffix(".name") else {
                continue;
            };
            if !item.value.as_str().is_some_and(is_secret_name) {
                continue;
            }

            for other in items {
                if other.name.strip_suffix(".value") == Some(variable) {
                    self.trace_whole(other.value);
                }
            }
        }
    }
}

/// Returns the text of a comment, if only whitespace or a comma precedes it in `line`.
fn comment_text(line: &str) -> Option<&str> {
    let line = line.trim_start().trim_start_matches(',').trim_start();
    let comment = COMMENT_OPENERS
        .iter()
        .find_map(|opener| line.strip_prefix(opener))?;
    Some(comment.trim_start())
}
