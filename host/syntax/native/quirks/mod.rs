//! Works around the cases in which hcl-edit parses differently from Terraform and OpenTofu (the
//! "engines").
//!
//! hcl-edit is given a *masked* copy of the source, in which problematic text is overwritten with
//! placeholders. The copy has the same length, so spans are valid for both. If a mask hides a
//! value, the real value is recorded in [`Corrections`].
//!
//! | Behaviour of hcl-edit | Workaround |
//! |---|---|
//! | Rejects a byte order mark, and a lone CR in a comment | Both become spaces, as comments do |
//! | Rejects many line breaks inside brackets | They become spaces |
//! | Reads on past a line break after a call or a tuple | In an object, it becomes a comma |
//! | Does the same outside an object | [`missed_errors`] |
//! | Ends a heredoc too soon or too late, and strips the wrong indent | [`templates`] |
//! | Keeps escapes inside a directive, and ignores `~` | [`templates`] |
//! | Rounds a long number, drops the sign of `-0`, and rejects rare notations | [`numbers`] |
//! | Rejects a repeated object key | [`repeated_keys`] |
//! | Accepts some text that the engines reject | [`missed_errors`] |

mod missed_errors;
mod numbers;
mod repeated_keys;
mod templates;

use std::collections::{HashMap, HashSet};

use hcl_edit::parser::Error;

use crate::syntax::tokens::{Enclosure, Form, Token, TokenKind, tokens};
use crate::syntax::{BYTE_ORDER_MARK, Expr, Span, SyntaxError};
use missed_errors::ErrorFinder;
use templates::TemplateMasker;

/// The tree that hcl-edit built from a masked text, and what the masks hid from it.
pub(super) struct Parsed<T> {
    pub tree: T,
    pub corrections: Corrections,
}

/// The real values behind the masks, keyed by the offset of the placeholder node in hcl-edit's
/// tree.
#[derive(Default)]
pub(super) struct Corrections {
    /// The runs of text in templates.
    pub literals: HashMap<usize, Literal>,
    /// The numbers that are masked as zeros, or that hcl-edit reads without their sign.
    pub numbers: HashMap<usize, Expr>,
    /// The object keys that are masked as names.
    pub keys: HashSet<usize>,
}

/// The decoded value of a template's literal text, and its span in the original source.
pub(super) struct Literal {
    pub value: String,
    pub span: Span,
}

/// Runs one of hcl-edit's parsers on a masked copy of `text`.
///
/// If the text has several errors, this returns the first, whether or not hcl-edit finds it.
pub(super) fn parse<T>(
    text: &str,
    form: Form,
    parser: fn(&str) -> Result<T, Error>,
) -> Result<Parsed<T>, SyntaxError> {
    let mut masked = MaskedText::new(text);
    let missed_error = apply_masks(&mut masked, text, form);

    // hcl-edit stops at the first repeated key, so mask that key and retry until parsing succeeds.
    let tree = loop {
        let error = match parser(masked.text()) {
            Ok(tree) => break tree,
            Err(error) => error,
        };

        let offset = text.floor_char_boundary(error.location().offset());
        // Report whichever error comes first in the text.
        if let Some(missed) = &missed_error
            && missed.span.start <= offset
        {
            return Err(missed.clone());
        }

        let span = Span::new(offset, text.ceil_char_boundary(offset + 1));
        if !repeated_keys::is_repeated_key_error(&error, masked.text(), form) {
            return Err(convert_error(&error, span));
        }
        repeated_keys::mask(&mut masked, span)?;
    };

    if let Some(missed) = missed_error {
        return Err(missed);
    }
    Ok(Parsed {
        tree,
        corrections: masked.corrections,
    })
}

/// Converts an error of hcl-edit, and marks it if it comes from a limit on nesting or on operators.
///
/// Limit errors can only be recognised by their message. hcl-edit has no error kinds, and its
/// limits count parser recursion, which cannot be derived from the tokens.
fn convert_error(error: &Error, span: Span) -> SyntaxError {
    // "expected at most 64 nested levels" becomes "it has more than 64 nested levels".
    match error.message().split_once("expected at most ") {
        Some((_, limit)) => SyntaxError::limit_exceeded(format!("it has more than {limit}"), span),
        None => SyntaxError::new(error.message(), span),
    }
}

/// Applies all masks except those for repeated keys, and returns the first syntax error that
/// hcl-edit might not detect.
fn apply_masks(masked: &mut MaskedText, text: &str, form: Form) -> Option<SyntaxError> {
    if form == Form::Body && text.starts_with(BYTE_ORDER_MARK) {
        masked.fill(Span::new(0, BYTE_ORDER_MARK.len_utf8()), b' ');
    }

    let mut templates = TemplateMasker::new(text, form);
    let mut errors = ErrorFinder::default();
    // The previous token, ignoring comments and insignificant line breaks.
    let mut previous: Option<Token> = None;

    for token in tokens(text, form) {
        errors.visit(token);
        match (token.kind, token.within) {
            (TokenKind::Comment, _) | (TokenKind::Newline, Enclosure::Brackets) => {
                masked.fill(token.span, b' ');
                continue;
            }
            // Without a comma, hcl-edit would read on into the next line after a call or a tuple.
            (TokenKind::Newline, Enclosure::Object) if previous.is_some_and(may_end_item) => {
                masked.replace(token.span, ",");
            }
            (TokenKind::Number, _) => errors.record(numbers::mask(masked, token, previous)),
            _ => errors.record(templates.visit(masked, token, previous)),
        }
        previous = Some(token);
    }

    errors.record(templates.finish(masked));
    errors.into_first()
}

/// Returns whether a line break after this token separates two items of an object.
fn may_end_item(token: Token) -> bool {
    !matches!(token.kind, TokenKind::Open | TokenKind::Newline) && token.text != ","
}

/// The copy of a text that hcl-edit reads.
struct MaskedText {
    bytes: Vec<u8>,
    corrections: Corrections,
    /// How many times a repeated key has been masked.
    keys_masked: usize,
}

impl MaskedText {
    fn new(text: &str) -> Self {
        Self {
            bytes: text.into(),
            corrections: Corrections::default(),
            keys_masked: 0,
        }
    }

    /// Sets every byte of `span` to `filler`.
    fn fill(&mut self, span: Span, filler: u8) {
        self.bytes[span.range()].fill(filler);
    }

    /// Writes `mask` at the start of `span`, and spaces in the rest of it.
    fn replace(&mut self, span: Span, mask: &str) {
        let (start, rest) = self.bytes[span.range()].split_at_mut(mask.len());
        start.copy_from_slice(mask.as_bytes());
        rest.fill(b' ');
    }

    /// Returns the masked text. It is valid UTF-8, as masks are ASCII and cover whole characters.
    fn text(&self) -> &str {
        str::from_utf8(&self.bytes).unwrap_or_default()
    }
}
