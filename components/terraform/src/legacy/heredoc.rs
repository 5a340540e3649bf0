//! The lines of a heredoc.

use regraft_sdk::Span;

use super::module::Node;
use super::source::span_of_length;

pub struct Heredoc<'a> {
    /// The first line. Findings point only there, since the rest may be a secret.
    pub opening: Span,
    /// Whether it opens with `<<-`.
    pub is_indented: bool,
    pub content: Vec<&'a str>,
    /// The last line, which ends with the marker.
    pub closing: &'a str,
    marker: &'a str,
}

impl<'a> Heredoc<'a> {
    /// Reads an expression as a heredoc. Returns `None` if it is none, or lies in another string.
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

    /// Returns whether the closing marker has a line of its own, as it now must.
    pub fn closes_on_own_line(&self) -> bool {
        self.closing.trim() == self.marker
    }
}
