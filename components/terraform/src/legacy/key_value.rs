//! An argument, a block or an entry of a map. To 0.11 all three were a key with a value.

use regraft_sdk::{Expr, ExpressionKind, Span};

use super::source::{SourceFile, is_identifier, span};

#[derive(Clone, Copy)]
pub struct KeyValue<'a> {
    /// The name of the argument, or the kind of the block, without quotes.
    pub name: &'a str,
    /// The key. That of a block is a sequence of its kind and its labels.
    pub key: &'a Expr,
    pub value: &'a Expr,
}

/// Returns the entries of a file, a block or a map. Any other expression has none.
pub fn entries<'a>(source: &'a SourceFile, object: &'a Expr) -> impl Iterator<Item = KeyValue<'a>> {
    let keys_and_values = match object.kind {
        ExpressionKind::Object => &object.children[..],
        _ => &[],
    };
    keys_and_values
        .chunks_exact(2)
        .map(|pair| KeyValue::new(source, &pair[0], &pair[1]))
}

impl<'a> KeyValue<'a> {
    fn new(source: &'a SourceFile, key: &'a Expr, value: &'a Expr) -> Self {
        let word = first_word(key);
        let name = word.text().unwrap_or(source.slice(word.span));
        Self { name, key, value }
    }

    /// Returns whether it is written as a block, without `=`.
    pub fn is_block(&self) -> bool {
        matches!(self.key.kind, ExpressionKind::Sequence)
    }

    /// Returns where the name is, with its quotes if it has any.
    pub fn name_span(&self) -> Span {
        first_word(self.key).span
    }

    /// Returns the span from the start of the key to the end of the value.
    pub fn span(&self) -> Span {
        span(self.key.span.start, self.value.span.end)
    }

    pub fn labels(&self) -> &'a [Expr] {
        match &self.key.children[..] {
            [_kind, labels @ ..] if self.is_block() => labels,
            _ => &[],
        }
    }

    /// Returns the label at `index`, or an empty text.
    pub fn label(&self, index: usize) -> &'a str {
        let label = self.labels().get(index);
        label.and_then(Expr::text).unwrap_or_default()
    }

    /// Returns the entry `name` inside the value. Of several, the last counts.
    pub fn get(&self, source: &'a SourceFile, name: &str) -> Option<Self> {
        entries(source, self.value)
            .filter(|entry| entry.name == name)
            .last()
    }

    /// Returns the braces that could be the bodies of blocks: one pair, or a list of them.
    pub fn bodies(&self, source: &SourceFile) -> &'a [Expr] {
        if is_in_braces(source, self.value) {
            return std::slice::from_ref(self.value);
        }

        let items = &self.value.children;
        let is_list_of_bodies = self.value.kind == ExpressionKind::Sequence
            && items.iter().all(|item| is_in_braces(source, item));
        if is_list_of_bodies { items } else { &[] }
    }

    /// Returns the address by which expressions refer to a top-level block.
    pub fn address(&self) -> String {
        let mut words = match self.name {
            "resource" => Vec::new(),
            "variable" => vec!["var"],
            kind => vec![kind],
        };
        words.extend(self.labels().iter().filter_map(Expr::text));
        words.join(".")
    }

    /// Returns the local name of the provider behind a top-level block.
    pub fn provider(&self, source: &'a SourceFile) -> Option<&'a str> {
        match self.name {
            "provider" => Some(self.label(0)),
            "resource" | "data" => {
                let from_type = self.label(0).split('_').next();
                self.explicit_provider(source).or(from_type)
            }
            _ => None,
        }
    }

    /// Returns the `aws` of `provider = "aws.west"`.
    fn explicit_provider(&self, source: &'a SourceFile) -> Option<&'a str> {
        let argument = self.get(source, "provider")?;
        let text = source.slice(argument.value.span).trim_start_matches('"');
        let name = text.split(['.', '"', '[']).next()?;
        is_identifier(name).then_some(name)
    }
}

/// Returns a key without its labels.
fn first_word(key: &Expr) -> &Expr {
    match (&key.kind, key.children.first()) {
        (ExpressionKind::Sequence, Some(kind)) => kind,
        _ => key,
    }
}

fn is_in_braces(source: &SourceFile, value: &Expr) -> bool {
    value.kind == ExpressionKind::Object && source.slice(value.span).starts_with('{')
}
