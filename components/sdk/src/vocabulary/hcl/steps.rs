//! What follows the start of a reference, such as `[0].name`.

use super::Range;
use super::tokens::{enclosed_length, word_length};

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    Name(String),
    Index,
    Splat,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    pub span: Range,
}

impl Step {
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            StepKind::Name(name) => Some(name),
            _ => None,
        }
    }
}

/// The steps that `text` starts with. A quoted key counts as a name.
pub fn steps(text: &str) -> Vec<Step> {
    let mut found: Vec<Step> = Vec::new();
    let mut old_splat = false;
    loop {
        let start = found.last().map_or(0, |step| step.span.end);
        let rest = &text[start..];
        let (kind, length) = match rest.as_bytes() {
            [b'.', b'*', ..] => {
                old_splat = true;
                (StepKind::Splat, 2)
            }
            [b'.', b'0'..=b'9', ..] => (StepKind::Index, 1 + word_length(&rest[1..])),
            [b'.', ..] => match word_length(&rest[1..]) {
                0 => return found,
                length => (StepKind::Name(rest[1..=length].to_owned()), length + 1),
            },
            // After `.*`, brackets index the whole result.
            [b'[', ..] if !old_splat => {
                let key = &rest[1..=enclosed_length(&rest[1..])];
                let kind = match super::literal(key).filter(|_| key.starts_with('"')) {
                    Some(name) => StepKind::Name(name.to_owned()),
                    None if key.trim() == "*" => StepKind::Splat,
                    None => StepKind::Index,
                };
                (kind, rest.len().min(key.len() + 2))
            }
            _ => return found,
        };
        found.push(Step {
            kind,
            span: start..start + length,
        });
    }
}
