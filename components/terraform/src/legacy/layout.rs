//! Creates the whitespace edits that the current grammar requires in blocks and arguments.
//!
//! Terraform 0.11 allowed several entries on one line, commas between them, and a line break before
//! a value. The `legacy-syntax` and `block-or-attribute` rules use these helpers to fix that. A
//! *gap* is the text between two entries, or between an entry and a brace.

use regraft_sdk::{Expr, Span};

use super::key_value::{KeyValue, entries};
use super::proposal::UpgradeProposal;
use super::source::{Gap, span};

/// Replaces the text between a key and the value at `value_start` with `separator`.
///
/// Any comments in that text are moved above the key.
pub fn join_key_and_value(
    proposal: &mut UpgradeProposal,
    entry: KeyValue,
    value_start: u32,
    separator: &str,
) {
    let source = proposal.source;
    let key = entry.key.span;
    let between = span(key.end, value_start);

    let mut comments = String::new();
    for comment in source.gap(between).comments {
        comments += &format!("{}\n{}", source.slice(comment), source.indent(key.start));
    }
    proposal.insert(key.start, comments);
    proposal.replace(between, separator);
}

/// Returns the indentation of a line that is nested in `depth` blocks.
pub fn indentation(depth: usize) -> String {
    "  ".repeat(depth)
}

/// The settings for formatting the body of a block, or a whole file.
pub struct BodyLayout {
    /// The number of blocks that enclose the body's entries. This is zero for a file.
    pub depth: usize,
    /// Whether to reindent existing lines, because the list around the body is being removed.
    pub reindent: bool,
}

impl BodyLayout {
    /// Puts each entry of a body on its own line, and removes the commas between entries.
    ///
    /// ```hcl
    /// # Before
    /// variable "a" { type = "string", default = "x" }
    ///
    /// # After
    /// variable "a" {
    ///   type = "string"
    ///   default = "x"
    /// }
    /// ```
    pub fn apply(&self, proposal: &mut UpgradeProposal, body: &Expr) {
        let source = proposal.source;
        let entries: Vec<KeyValue> = entries(source, body).collect();
        let gaps = self.find_gaps(body, &entries);
        let keeps_one_line = may_stay_on_one_line(proposal, &entries, &gaps);

        for (index, &between) in gaps.iter().enumerate() {
            let gap = source.gap(between);
            for &comma in &gap.commas {
                proposal.replace(comma, "");
            }

            // The last gap ends at the closing brace, which is indented one level less.
            let is_last = index == entries.len();
            let indent = indentation(self.depth.saturating_sub(usize::from(is_last)));
            // A file needs no line break before its first entry or after its last.
            let is_edge_of_file = self.depth == 0 && (index == 0 || is_last);

            if gap.line_break.is_none() && !keeps_one_line && !is_edge_of_file {
                proposal.replace(source.space_before(between.end), format!("\n{indent}"));
            } else if self.reindent {
                self.reindent_comments(proposal, &gap);
                reindent_line(proposal, between.end, &indent);
            }
        }
    }

    /// Returns the span before each entry, and then the span after the last one.
    fn find_gaps(&self, body: &Expr, entries: &[KeyValue]) -> Vec<Span> {
        // A block's span includes its braces. A file, at depth zero, has none.
        let brace_width = u32::from(self.depth > 0);

        let mut gaps = Vec::new();
        let mut start = body.span.start + brace_width;
        for entry in entries {
            gaps.push(span(start, entry.key.span.start));
            start = entry.value.span.end;
        }
        gaps.push(span(start, body.span.end - brace_width));
        gaps
    }

    fn reindent_comments(&self, proposal: &mut UpgradeProposal, gap: &Gap) {
        for comment in &gap.comments {
            reindent_line(proposal, comment.start, &indentation(self.depth));
        }
    }
}

/// Returns whether a body is on one line and can remain there.
///
/// The grammar allows a single-line body with at most one argument and no nested block.
fn may_stay_on_one_line(proposal: &UpgradeProposal, entries: &[KeyValue], gaps: &[Span]) -> bool {
    let source = proposal.source;
    let is_allowed = match entries {
        [] => true,
        [only_entry] => {
            // Inside a block that is being converted, an argument in braces may become a block too.
            let may_become_block = proposal.has_edits() && !only_entry.bodies(source).is_empty();
            !only_entry.is_block() && !may_become_block
        }
        _ => false,
    };
    is_allowed && gaps.iter().all(|gap| source.gap(*gap).line_break.is_none())
}

/// Sets the indentation of the token at `offset`, if the token is the first on its line.
fn reindent_line(proposal: &mut UpgradeProposal, offset: u32, indent: &str) {
    let space = proposal.source.space_before(offset);
    if proposal.source.follows_line_break(space.start) {
        proposal.replace(space, indent);
    }
}
