//! A whole file as one object, in which a block and an argument differ only in their key.
//!
//! Terraform 0.11 did not tell the two apart, so this is the form that both dialects can be read into.

use super::legacy::skip_trivia;
use super::{Body, Expr, Kind, Span};

/// A block's key is a tuple of its kind and its labels. Entries are in file order.
pub fn outline(body: &Body, text: &str) -> Expr {
    object(body, text).at(Span::new(0, text.len()))
}

fn object(body: &Body, text: &str) -> Expr {
    let word = |word: &str, start: usize| Expr::string(word).at(Span::new(start, start + word.len()));
    let arguments = body.attributes.iter().map(|it| (word(&it.name, it.span.start), it.value.clone()));
    let blocks = body.blocks.iter().map(|block| {
        let labels = block.labels.iter().map(|label| Expr::string(&label.text).at(label.span));
        let key = Kind::Tuple([word(&block.kind, block.span.start)].into_iter().chain(labels).collect());
        let braces = Span::new(skip_trivia(text, block.header.end), block.span.end);
        (Expr::from(key).at(block.header), object(&block.body, text).at(braces))
    });
    let mut entries: Vec<_> = arguments.chain(blocks).collect();
    entries.sort_by_key(|(key, _)| key.span);
    Kind::Object(entries).into()
}
