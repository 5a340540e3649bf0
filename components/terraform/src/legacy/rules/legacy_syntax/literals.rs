//! Checks numbers, strings and heredocs for syntax that only 0.11 accepted.
//!
//! This is the part of the `legacy-syntax` rule that handles individual values.
//!
//! ```hcl
//! size = 0x10    # becomes 16
//! name = "\x41"  # becomes "A"
//! text = "%{a}"  # becomes "%%{a}"
//! ```

use regraft_sdk::{ExpressionKind, Span};

use super::ID;
use crate::legacy::heredoc::Heredoc;
use crate::legacy::module::{Member, Node};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::span_of_length;

/// An escape such as `\x41`, which represented one byte in 0.11.
struct ByteEscape {
    byte: u8,
    length: usize,
}

/// Checks an expression in a file that does not parse.
pub(super) fn check<'a>(node: &Node<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let member = &node.member;
    let at = node.expr.span;

    match node.expr.kind {
        ExpressionKind::Number(value)
            if node.enclosing_string.is_none() && member.source.slice(at).contains(['x', 'X']) =>
        {
            let proposal = member.error(ID, at, "Numbers can no longer be hexadecimal");
            proposals.push(proposal.with_replacement(at, (value as i64).to_string()));
        }
        // The tree has `Unknown` in place of an interpolation that could not be parsed.
        ExpressionKind::Unknown => proposals.push(report_broken_interpolation(member, at)),
        _ => {}
    }

    if !node.is_outermost_string() {
        return;
    }
    for part in member.source.literal_parts(at) {
        report_directives(member, part, proposals);
        // A heredoc has no backslash escapes.
        if member.source.is_quoted(at) {
            report_escapes(member, part, proposals);
        }
    }
}

/// Reports a heredoc whose closing marker is at the end of its last line of text.
pub(super) fn report_heredoc<'a>(node: &Node<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let Some(heredoc) = Heredoc::read(node) else {
        return;
    };
    if heredoc.closes_on_own_line() {
        return;
    }

    let message = "This heredoc's closing marker needs a line of its own";
    let advice = "Put it on one. That adds a line break to the text, which `chomp` takes away \
                  again.";
    let proposal = node.member.error(ID, heredoc.opening, message);
    proposals.push(proposal.manual_syntax_error(advice));
}

/// Escapes each `%{` in the literal part of a string.
fn report_directives<'a>(
    member: &Member<'a>,
    part: Span,
    proposals: &mut Vec<UpgradeProposal<'a>>,
) {
    for (offset, sign) in member.source.slice(part).match_indices("%{") {
        let at = span_of_length(part.start + offset as u32, sign.len());
        let proposal = member.error(ID, at, "`%{` now starts a template directive");
        proposals.push(proposal.with_replacement(at, "%%{"));
    }
}

/// Replaces byte escapes such as `\x41` in the literal part of a string.
///
/// Consecutive escapes are decoded together, since they may encode one UTF-8 character.
fn report_escapes<'a>(member: &Member<'a>, part: Span, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let text = member.source.slice(part);
    let mut offset = 0;
    while let Some(rest) = text.get(offset..)
        && let Some(distance) = rest.find('\\')
    {
        let start = offset + distance;
        offset = start;
        let mut bytes = Vec::new();
        while let Some(escape) = parse_byte_escape(&text[offset..]) {
            bytes.push(escape.byte);
            offset += escape.length;
        }

        if bytes.is_empty() {
            // This is an escape that still exists, such as `\n`.
            offset += 2;
        } else {
            let run = span_of_length(part.start + start as u32, offset - start);
            proposals.push(replace_escapes(member, run, bytes));
        }
    }
}

/// Parses the hexadecimal, octal or control character escape at the start of `text`.
fn parse_byte_escape(text: &str) -> Option<ByteEscape> {
    let (byte, length) = match text.as_bytes() {
        // `\x41` has two hexadecimal digits, and `\101` three octal ones: four bytes each.
        [b'\\', b'x', ..] => (u8::from_str_radix(text.get(2..4)?, 16).ok()?, 4),
        [b'\\', b'0'..=b'7', ..] => (u8::from_str_radix(text.get(1..4)?, 8).ok()?, 4),
        // Bell, backspace, form feed and vertical tab.
        [b'\\', b'a', ..] => (0x07, 2),
        [b'\\', b'b', ..] => (0x08, 2),
        [b'\\', b'f', ..] => (0x0c, 2),
        [b'\\', b'v', ..] => (0x0b, 2),
        _ => return None,
    };
    Some(ByteEscape { byte, length })
}

fn replace_escapes<'a>(member: &Member<'a>, run: Span, bytes: Vec<u8>) -> UpgradeProposal<'a> {
    let proposal = member.error(ID, run, "This kind of escape no longer exists");
    let Ok(text) = String::from_utf8(bytes) else {
        let advice = "These bytes are not UTF-8, as a string must be. Pass them as base64.";
        return proposal.manual_syntax_error(advice);
    };
    proposal.with_replacement(run, text.chars().map(escape_character).collect::<String>())
}

/// Returns an ASCII letter or digit unchanged, and any other character as a Unicode escape.
fn escape_character(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        return character.to_string();
    }
    match u32::from(character) {
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

fn report_broken_interpolation<'a>(member: &Member<'a>, at: Span) -> UpgradeProposal<'a> {
    let advice = "Write `length(a)` for `a.#` and `a.%`. Rename a resource that starts with a \
                  digit. Write an index or an unusual key in brackets, as in `a[0][1]` and \
                  `a[\".b\"]`, and `%{` as `%%{`.";
    member
        .error(ID, at, "This interpolation no longer parses")
        .manual_syntax_error(advice)
}
