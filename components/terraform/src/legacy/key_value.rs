//! Provides one view of arguments, blocks and map entries, which this module calls *entries*.
//!
//! Terraform 0.11 treated all three as a key with a value, and the syntax tree represents them the
//! same way. The upgrade rules use [`entries`] to iterate over them.

use regraft_sdk::{Expr, ExpressionKind, Span};

use super::source::{SourceFile, is_identifier, span};

/// An argument (`a = 1`), a block (`a "label" {}`) or a map entry.
#[derive(Clone, Copy)]
pub struct KeyValue<'a> {
    /// The name of the argument, or the kind of the block, without quotes.
    pub name: &'a str,
    /// The key expression. For a block, this is a sequence of the block's kind and its labels.
    pub key: &'a Expr,
    pub value: &'a Expr,
}

/// Returns the entries of a file, a block or a map. Any other expression has none.
pub fn entries<'a>(source: &'a SourceFile, object: &'a Expr) -> impl Iterator<Item = KeyValue<'a>> {
    let keys_and_values = match object.kind {
        ExpressionKind::Object => &object.children[..],
        _ => &[],
    };
    // The children of an object alternate between keys and values.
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

    /// Returns whether the entry is written as a block, without `=`.
    pub fn is_block(&self) -> bool {
        matches!(self.key.kind, ExpressionKind::Sequence)
    }

    /// Returns the span of the name, including any quotes.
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

    /// Returns the label at `index`, or an empty string if there is none.
    pub fn label(&self, index: usize) -> &'a str {
        let label = self.labels().get(index);
        label.and_then(Expr::text).unwrap_or_default()
    }

    /// Returns the nested entry called `name`. If there are several, returns the last one.
    pub fn get(&self, source: &'a SourceFile, name: &str) -> Option<Self> {
        entries(source, self.value)
            .filter(|entry| entry.name == name)
            .last()
    }

    /// Returns the objects in the value that could be block bodies.
    ///
    /// `a = { x = 1 }` has one such body, `a = [{ x = 1 }, { x = 2 }]` has two, and `a = "x"` has
    /// none.
    pub fn bodies(&self, source: &SourceFile) -> &'a [Expr] {
        if is_in_braces(source, self.value) {
            return std::slice::from_ref(self.value);
        }

        let items = &self.value.children;
        let is_list_of_bodies = self.value.kind == ExpressionKind::Sequence
            && items.iter().all(|item| is_in_braces(source, item));
        if is_list_of_bodies { items } else { &[] }
    }

    /// Returns the address of a top-level block, such as `aws_vpc.main` or `var.name`.
    pub fn address(&self) -> String {
        let mut words = match self.name {
            "resource" => Vec::new(),
            "variable" => vec!["var"],
            kind => vec![kind],
        };
        words.extend(self.labels().iter().filter_map(Expr::text));
        words.join(".")
    }

    /// Returns the local name of the provider that a top-level block uses or configures.
    pub fn provider(&self, source: &'a SourceFile) -> Option<&'a str> {
        match self.name {
            "provider" => Some(self.label(0)),
            "resource" | "data" => {
                // The provider defaults to the prefix of the resource type: `aws` for `aws_vpc`.
                let type_prefix = self.label(0).split('_').next();
                self.explicit_provider(source).or(type_prefix)
            }
            _ => None,
        }
    }

    /// Returns the provider named by the `provider` argument: `aws` for `provider = "aws.west"`.
    fn explicit_provider(&self, source: &'a SourceFile) -> Option<&'a str> {
        let argument = self.get(source, "provider")?;
        let text = source.slice(argument.value.span).trim_start_matches('"');
        // The name ends at an alias (`aws.west`), the closing quote, or a key (`aws["a"]`).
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
