//! Edits that lay out a block or an argument as the current grammar needs it.

use regraft_sdk::{Expr, Span};

use super::key_value::{KeyValue, entries};
use super::proposal::Proposal;
use super::source::{Gap, span};

/// Puts `separator` between a key and the value that starts at `value_start`. Comments that stood
/// between them move above the key.
pub fn join_key_and_value(
    proposal: &mut Proposal,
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

/// Returns the indentation of a line that lies inside `depth` blocks.
pub fn indentation(depth: usize) -> String {
    "  ".repeat(depth)
}

/// How the body of a block, or a whole file, is laid out.
pub struct BodyLayout {
    /// How many blocks are around the body's entries. It is zero for a file.
    pub depth: usize,
    /// Whether its lines were indented for a list that is going away.
    pub reindent: bool,
}

impl BodyLayout {
    /// Gives each entry of a body a line of its own, and takes away the commas between them.
    pub fn apply(&self, proposal: &mut Proposal, body: &Expr) {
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

    fn reindent_comments(&self, proposal: &mut Proposal, gap: &Gap) {
        for comment in &gap.comments {
            reindent_line(proposal, comment.start, &indentation(self.depth));
        }
    }
}

/// Returns whether a body is on one line, and may stay so. The grammar allows that for at most one
/// argument, and for no nested block.
fn may_stay_on_one_line(proposal: &Proposal, entries: &[KeyValue], gaps: &[Span]) -> bool {
    let source = proposal.source;
    let is_allowed = match entries {
        [] => true,
        [only] => {
            // Inside a block that is being converted, an argument in braces may become a block too.
            let may_become_block = proposal.has_edits() && !only.bodies(source).is_empty();
            !only.is_block() && !may_become_block
        }
        _ => false,
    };
    is_allowed && gaps.iter().all(|gap| source.gap(*gap).line_break.is_none())
}

/// Sets the indentation before the token at `offset`, if that is the first on its line.
fn reindent_line(proposal: &mut Proposal, offset: u32, indent: &str) {
    let space = proposal.source.space_before(offset);
    if proposal.source.follows_line_break(space.start) {
        proposal.replace(space, indent);
    }
}
