//! Splits a heredoc into its opening line, content and closing line.
//!
//! The `legacy-syntax` rule uses this to check the closing marker, and `changed-value` to check how
//! indentation is stripped.

use regraft_sdk::Span;

use super::module::Node;
use super::source::span_of_length;

/// The source lines of a heredoc string.
pub struct Heredoc<'a> {
    /// The span of the first line, such as `<<EOF`. Findings point only at this line, since the
    /// content may be a secret.
    pub opening: Span,
    /// Whether the heredoc opens with `<<-`, which strips indentation.
    pub is_indented: bool,
    /// The lines between the opening line and the closing line.
    pub content: Vec<&'a str>,
    /// The last line, which ends with the marker.
    pub closing: &'a str,
    /// The delimiter, such as `EOF`.
    marker: &'a str,
}

impl<'a> Heredoc<'a> {
    /// Parses an expression as a heredoc. Returns `None` if the expression is not a heredoc, or is
    /// nested in another string.
    pub fn read(node: &Node<'a>) -> Option<Self> {
        if !node.is_outermost_string() {
            return None;
        }
        let mut lines = node.source().slice(node.expr.span).lines();
        let opening = lines.next()?;
        let marker = opening.strip_prefix("<<")?;
        let closing = lines.next_back()?;

        Some(Self {
            opening: span_of_length(node.expr.span.start, opening.len()),
            is_indented: marker.starts_with('-'),
            content: lines.collect(),
            closing,
            marker: marker.trim_start_matches('-').trim(),
        })
    }

    /// Returns whether the closing marker is on its own line, as the current grammar requires.
    pub fn closes_on_own_line(&self) -> bool {
        self.closing.trim() == self.marker
    }
}
