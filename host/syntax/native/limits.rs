//! Refuses a file that would take the parser minutes or gigabytes, or a rule more stack than it has.

use crate::syntax::tokens::{Form, Kind, Within, tokens};
use crate::syntax::{Body, Span, SyntaxError};

/// Levels of one expression, counting each step of a reference. Rules walk these on a small stack.
pub const HIGHEST: u32 = 512;
/// The parser compares each key of an object with all before it, so the squares of the objects' sizes share this bound.
const MOST_KEYS: usize = 25_000;
const MOST_MARKS: usize = 2_000_000;
/// No smaller file can reach either bound.
const SMALL: usize = MOST_KEYS * 4;

pub fn check(text: &str) -> Result<(), SyntaxError> {
    if text.len() < SMALL {
        return Ok(());
    }
    // For each open bracket, the keys in it so far.
    let mut keys = Vec::new();
    let (mut marks, mut comparisons) = (0, 0);
    for token in tokens(text, Form::Body) {
        marks += usize::from(matches!(
            token.kind,
            Kind::Symbol | Kind::Open | Kind::OpenSequence
        ));
        match (token.kind, token.within, keys.last_mut()) {
            (Kind::Open, ..) => keys.push(0),
            (Kind::Close, ..) => drop(keys.pop()),
            (Kind::Symbol, Within::Object, Some(earlier)) if ["=", ":"].contains(&token.text) => {
                comparisons += 2 * *earlier + 1;
                *earlier += 1;
            }
            _ => {}
        }
        let past = |what: String| Err(SyntaxError::past_limit(what, Span::at(token.span.start)));
        if comparisons > MOST_KEYS * MOST_KEYS {
            return past(format!(
                "its objects have too many keys, of which one may hold {MOST_KEYS}"
            ));
        }
        if marks > MOST_MARKS {
            return past(format!(
                "it has more than {MOST_MARKS} operators, commas and brackets"
            ));
        }
    }
    Ok(())
}

pub fn within_height(body: Body) -> Result<Body, SyntaxError> {
    fn too_high(body: &Body) -> Option<Span> {
        let own = body
            .attributes
            .iter()
            .find(|attribute| attribute.value.height() > HIGHEST);
        own.map(|attribute| attribute.span)
            .or_else(|| body.blocks.iter().find_map(|block| too_high(&block.body)))
    }
    match too_high(&body) {
        Some(span) => Err(SyntaxError::past_limit(
            format!("an expression has more than {HIGHEST} levels"),
            span,
        )),
        None => Ok(body),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_of_objects_count() {
        let keys = |count| "key = 1\n".repeat(count);
        let (most, more) = (keys(MOST_KEYS), keys(MOST_KEYS + 1));
        for fine in [
            format!("a = {{\n{most}}}\n"),
            format!("a = 1\nlocals {{\n{more}}}\n"),
            format!("a = <<E\n{{\n{more}}}\nE\n"),
            format!("/* a = {{\n{more}*/"),
        ] {
            assert!(check(&fine).is_ok(), "{fine:.20}");
        }
        for past in [
            format!("b {{\na = f({{\n{more}}})\n}}\n"),
            format!("a = \"\\\"\"\nb = <<-E\n é\n E\nc = {{\n{more}}}\n"),
            format!("a = <<E\n${{f({{\n{more}}})}}\nE\n"),
            format!("a = {{\n{most}}}\nb = {{\n{most}}}\n"),
        ] {
            assert!(check(&past).is_err(), "{past:.20}");
        }
    }
}
