//! A whole file as one object, in which a block and an argument differ only in their key.
//!
//! Terraform 0.11 did not tell the two apart, so this is the form that both dialects can be read into.

use super::legacy::skip_trivia;
use super::{Attribute, Block, Body, Expr, Kind, Label, Span};

/// A block's key is a tuple of its kind and its labels. Entries are in file order.
pub fn outline(body: &Body, text: &str) -> Expr {
    object(body, text).at(Span::new(0, text.len()))
}

fn object(body: &Body, text: &str) -> Expr {
    let word =
        |word: &str, start: usize| Expr::string(word).at(Span::new(start, start + word.len()));
    let arguments = body
        .attributes
        .iter()
        .map(|it| (word(&it.name, it.span.start), it.value.clone()));
    let blocks = body.blocks.iter().map(|block| {
        let labels = block
            .labels
            .iter()
            .map(|label| Expr::string(&label.text).at(label.span));
        let key = Kind::Tuple(
            [word(&block.kind, block.span.start)]
                .into_iter()
                .chain(labels)
                .collect(),
        );
        let braces = Span::new(skip_trivia(text, block.header.end), block.span.end);
        (
            Expr::from(key).at(block.header),
            object(&block.body, text).at(braces),
        )
    });
    let mut entries: Vec<_> = arguments.chain(blocks).collect();
    entries.sort_by_key(|(key, _)| key.span);
    Kind::Object(entries).into()
}

/// The way back: each entry with a block's key is a block, and each other is an argument.
pub fn body_of(outline: &Expr) -> Body {
    let mut body = Body::default();
    let Kind::Object(entries) = outline.kind() else {
        return body;
    };
    let text = |word: &Expr| word.as_str().unwrap_or_default().to_owned();
    for (key, value) in entries {
        let span = Span::new(key.span.start, value.span.end);
        match key.items() {
            Some([kind, labels @ ..]) => {
                let labels = labels
                    .iter()
                    .map(|label| Label {
                        text: text(label),
                        span: label.span,
                    })
                    .collect();
                body.blocks.push(Block {
                    kind: text(kind),
                    labels,
                    body: body_of(value),
                    span,
                    header: key.span,
                });
            }
            _ => body.attributes.push(Attribute {
                name: text(key),
                span,
                value: value.clone(),
            }),
        }
    }
    body
}
