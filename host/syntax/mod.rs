//! Text to trees with byte spans, and new expressions to text. Nothing here knows what a module is.

mod expr;
mod json;
pub mod layout;
mod legacy;
mod native;
mod outline;
pub mod print;
mod tokens;
pub mod yaml;

pub use expr::{Expr, For, Kind, Step};
pub use json::{json_strings_at, parse_json};
pub use legacy::parse_legacy;
pub use native::{HIGHEST, is_identifier, parse_body, parse_expr};
pub use outline::{body_of, outline};
pub use tokens::comments;

/// A half-open range of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
    /// The engines may well accept the file, so this is no fault of the user's.
    pub is_limit: bool,
}

impl SyntaxError {
    pub fn new(message: impl Into<String>, span: Span) -> Self {
        Self {
            message: message.into(),
            span,
            is_limit: false,
        }
    }

    fn past_limit(message: impl Into<String>, span: Span) -> Self {
        Self {
            is_limit: true,
            ..Self::new(message, span)
        }
    }
}

#[derive(Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub struct Attribute {
    pub name: String,
    pub span: Span,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Label {
    pub text: String,
    /// Without the quotes.
    pub span: Span,
}

#[derive(Debug)]
pub struct Block {
    pub kind: String,
    pub labels: Vec<Label>,
    pub body: Body,
    pub span: Span,
    pub header: Span,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes
            .iter()
            .find(|attribute| attribute.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub fn blocks_of<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    pub fn block(&self, kind: &str) -> Option<&Block> {
        self.blocks_of(kind).next()
    }
}

impl Block {
    /// The label at `index`, or nothing.
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", |label| &label.text)
    }
}
