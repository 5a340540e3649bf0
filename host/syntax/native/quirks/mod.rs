//! All that makes up for hcl-edit, where it reads a text otherwise than the engines do.
//!
//! hcl-edit never sees the real text, but a masked copy of the same length, so its spans hold for both. Where a mask
//! hides a value, [`Corrections`] has the real one.
//!
//! | hcl-edit | Remedy |
//! |---|---|
//! | Refuses a byte order mark, and a lone CR in a comment | Both become spaces, as all comments do |
//! | Refuses many line breaks inside brackets | They become spaces |
//! | Reads on past a line break after a call or a tuple | In an object it becomes a comma; elsewhere, see [`faults`] |
//! | Ends a heredoc too soon or too late, cuts another indent, keeps escapes inside a directive, ignores `~` | [`templates`] |
//! | Rounds a long number, drops the sign of `-0`, and refuses rare spellings | [`numbers`] |
//! | Refuses a repeated object key | [`repeated_keys`] |
//! | Accepts some text that the engines refuse | [`faults`] |

mod faults;
mod numbers;
mod repeated_keys;
mod templates;

use std::collections::{HashMap, HashSet};

use hcl_edit::parser::Error;

use crate::syntax::tokens::{Form, Kind, Token, Within, tokens};
use crate::syntax::{Expr, Span, SyntaxError};
use faults::Faults;
use templates::Templates;

/// What the masks hide, by the offset at which hcl-edit finds each one.
#[derive(Default)]
pub struct Corrections {
    /// A template's text, with its real span.
    pub literals: HashMap<usize, (String, Span)>,
    /// A number that is masked as zeros, or that hcl-edit reads without its sign.
    pub numbers: HashMap<usize, Expr>,
    /// An object key that is masked as a name.
    pub keys: HashSet<usize>,
}

/// The copy that hcl-edit reads.
struct Masked {
    bytes: Vec<u8>,
    corrections: Corrections,
    keys_masked: usize,
}

impl Masked {
    /// Puts `mask` at the start of the span, and fills the rest.
    fn cover(&mut self, span: Span, mask: &str, filler: u8) {
        let (start, rest) = self.bytes[span.range()].split_at_mut(mask.len());
        start.copy_from_slice(mask.as_bytes());
        rest.fill(filler);
    }

    /// Masks are ASCII, and cover whole characters.
    fn text(&self) -> &str {
        str::from_utf8(&self.bytes).unwrap_or_default()
    }
}

/// Runs one of hcl-edit's parsers on a masked copy of the text.
pub fn parse<T>(
    text: &str,
    form: Form,
    parser: fn(&str) -> Result<T, Error>,
) -> Result<(T, Corrections), SyntaxError> {
    let (mut masked, fault) = mask(text, form);
    loop {
        let error = match parser(masked.text()) {
            Ok(tree) => return fault.map_or(Ok((tree, masked.corrections)), Err),
            Err(error) => error,
        };
        let offset = text.floor_char_boundary(error.location().offset());
        let span = Span::new(offset, text.ceil_char_boundary(offset + 1));
        if let Some(earlier) = fault.as_ref().filter(|fault| fault.span.start <= offset) {
            return Err(earlier.clone());
        }
        // hcl-edit's errors have no kinds, so only their words tell them apart.
        if error.message().contains("redefined object key") {
            repeated_keys::mask(&mut masked, span)?;
        } else if let Some((_, limit)) = error.message().split_once("expected at most ") {
            return Err(SyntaxError::past_limit(
                format!("it has more than {limit}"),
                span,
            ));
        } else {
            return Err(SyntaxError::new(error.message(), span));
        }
    }
}

/// The masked copy, and the first error that hcl-edit might not find in it.
fn mask(text: &str, form: Form) -> (Masked, Option<SyntaxError>) {
    let mut masked = Masked {
        bytes: text.into(),
        corrections: Corrections::default(),
        keys_masked: 0,
    };
    if form == Form::Body && text.starts_with('\u{feff}') {
        masked.cover(Span::new(0, '\u{feff}'.len_utf8()), "", b' ');
    }
    let (mut templates, mut faults) = (Templates::new(text, form), Faults::default());
    // Comments and the line breaks that mean nothing are passed over.
    let mut previous: Option<Token> = None;
    for token in tokens(text, form) {
        faults.look_at(token);
        match (token.kind, token.within) {
            (Kind::Comment, _) | (Kind::Newline, Within::Brackets) => {
                masked.cover(token.span, "", b' ');
                continue;
            }
            (Kind::Newline, Within::Object) if previous.is_some_and(may_end_item) => {
                masked.cover(token.span, ",", b' ');
            }
            (Kind::Number, _) => faults.add(numbers::mask(&mut masked, token, previous).err()),
            _ => faults.add(templates.take(&mut masked, token, previous).err()),
        }
        previous = Some(token);
    }
    faults.add(templates.finish(&mut masked).err());
    (masked, faults.first)
}

fn may_end_item(token: Token) -> bool {
    !matches!(token.kind, Kind::Open | Kind::Newline) && token.text != ","
}
