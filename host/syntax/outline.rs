//! Converts between a [`Body`] and its *outline*: a single object expression that represents a
//! whole file.
//!
//! In an outline, a block and an argument differ only in their key. An argument's key is its name,
//! and a block's key is a tuple of its kind and its labels:
//!
//! ```text
//! module "a" { b = 1 }    ->    { ["module", "a"] = { "b" = 1 } }
//! ```
//!
//! Terraform 0.11 did not distinguish blocks from arguments, so this form lets rules read both the
//! old and the current syntax.

use super::tokens::skip_trivia;
use super::{Attribute, Block, Body, Expr, ExprKind, Label, Span};

/// Returns the outline of `body`, which was parsed from `text`. Its entries are in file order.
pub fn outline(body: &Body, text: &str) -> Expr {
    body_to_object(body, text).with_span(Span::new(0, text.len()))
}

/// Turns an outline back into a body. An entry whose key is a tuple becomes a block.
pub fn outline_to_body(outline: &Expr) -> Body {
    let mut body = Body::default();
    let ExprKind::Object(entries) = outline.kind() else {
        return body;
    };

    for (key, value) in entries {
        let span = Span::new(key.span.start, value.span.end);
        if let Some([kind, labels @ ..]) = key.items() {
            body.blocks.push(Block {
                kind: word_text(kind),
                labels: labels.iter().map(word_to_label).collect(),
                body: outline_to_body(value),
                span,
                header: key.span,
            });
        } else {
            body.attributes.push(Attribute {
                name: word_text(key),
                span,
                value: value.clone(),
            });
        }
    }
    body
}

fn body_to_object(body: &Body, text: &str) -> Expr {
    let mut entries = Vec::with_capacity(body.attributes.len() + body.blocks.len());
    for attribute in &body.attributes {
        let key = string_at(&attribute.name, attribute.span.start);
        entries.push((key, attribute.value.clone()));
    }
    for block in &body.blocks {
        let braces = Span::new(skip_trivia(text, block.header.end), block.span.end);
        let value = body_to_object(&block.body, text).with_span(braces);
        entries.push((block_key(block), value));
    }

    // Spans order by their start, so this interleaves arguments and blocks as in the file.
    entries.sort_by_key(|(key, _)| key.span);
    ExprKind::Object(entries).into()
}

/// Returns the tuple of a block's kind and labels.
fn block_key(block: &Block) -> Expr {
    let mut words = vec![string_at(&block.kind, block.span.start)];
    for label in &block.labels {
        words.push(Expr::string(&label.text).with_span(label.span));
    }
    Expr::from(ExprKind::Tuple(words)).with_span(block.header)
}

/// Creates a string expression for the unquoted `word` that starts at offset `start`.
fn string_at(word: &str, start: usize) -> Expr {
    Expr::string(word).with_span(Span::new(start, start + word.len()))
}

fn word_text(word: &Expr) -> String {
    word.as_str().unwrap_or_default().to_owned()
}

fn word_to_label(word: &Expr) -> Label {
    Label {
        text: word_text(word),
        span: word.span,
    }
}
