//! Parses, prints and edits HCL and YAML source text.
//!
//! HCL's native syntax, its JSON form and the Terraform 0.11 syntax are all parsed into the same
//! node types, which carry byte spans. This layer is purely syntactic and has no notion of modules
//! or resources. Throughout, "the engines" means Terraform and OpenTofu.

pub mod edit;
mod expr;
mod json;
pub mod layout;
mod legacy;
pub mod members;
mod native;
mod outline;
pub mod print;
pub(crate) mod tokens;
pub(crate) mod traversal;
mod walk;
pub mod yaml;

pub use expr::{Expr, ExprKind, TraversalStep};
pub use json::parse_json;
pub use legacy::parse_legacy;
pub use native::{parse_body, parse_expr};
pub use outline::outline;

pub(crate) use expr::For;
pub(crate) use json::json_strings_at;
pub(crate) use native::{MAX_EXPR_HEIGHT, is_identifier};
pub(crate) use outline::outline_to_body;
pub(crate) use tokens::{comments, skip_trivia};

/// The byte order mark that some editors put at the start of a file. Span offsets include its
/// bytes.
pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Removes any byte order mark from the start of a text or a line.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}

/// Returns the byte order mark that starts a text, or an empty text if there is none.
pub fn leading_bom(text: &str) -> &str {
    &text[..text.len() - without_bom(text).len()]
}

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

    /// Returns the empty span at `offset`.
    pub fn empty_at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    /// Returns whether all of `other` is within this span.
    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// A parse error and its location.
#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
    /// Whether the text exceeds one of regraft's own limits. The engines may still accept it.
    pub is_limit: bool,
}

impl SyntaxError {
    /// Creates the error for input that the engines also reject.
    pub fn new(message: impl Into<String>, span: Span) -> Self {
        Self {
            message: message.into(),
            span,
            is_limit: false,
        }
    }

    /// Creates the error for a text that is too large or too deeply nested for regraft.
    fn limit_exceeded(message: impl Into<String>, span: Span) -> Self {
        Self {
            message: message.into(),
            span,
            is_limit: true,
        }
    }
}

/// The contents of a file or a block. Each list is in file order.
#[derive(Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

/// An argument, written `name = value`.
#[derive(Debug)]
pub struct Attribute {
    pub name: String,
    /// From the start of the name to the end of the value.
    pub span: Span,
    pub value: Expr,
}

/// One of the words between a block's kind and its opening brace.
#[derive(Debug)]
pub struct Label {
    pub text: String,
    /// The span of the label, without its quotes.
    pub span: Span,
}

/// A block, written `kind "label" { body }`.
#[derive(Debug)]
pub struct Block {
    pub kind: String,
    pub labels: Vec<Label>,
    pub body: Body,
    /// From the start of the kind through the closing brace.
    pub span: Span,
    /// From the start of the kind through the last label.
    pub header: Span,
}

impl Body {
    /// Returns the argument called `name`.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes
            .iter()
            .find(|attribute| attribute.name == name)
    }

    /// Returns the value of the argument called `name`.
    pub fn value(&self, name: &str) -> Option<&Expr> {
        Some(&self.attribute(name)?.value)
    }

    /// Returns the blocks of one kind that are directly in this body.
    pub fn blocks_of<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    /// Returns the first block of a kind.
    pub fn block(&self, kind: &str) -> Option<&Block> {
        self.blocks_of(kind).next()
    }
}

impl Block {
    /// Returns the name of a block that has one label, such as `app` for `module "app"`. For a
    /// resource, use [`Self::resource_name`].
    pub fn name(&self) -> &str {
        self.label(0)
    }

    /// Returns the type of a `resource` or `data` block, such as `aws_s3_bucket`.
    pub fn resource_type(&self) -> &str {
        self.label(0)
    }

    /// Returns the name of a `resource` or `data` block, which follows its type.
    pub fn resource_name(&self) -> &str {
        self.label(1)
    }

    /// Returns whether this is a `data` block.
    pub fn is_data_source(&self) -> bool {
        self.kind == "data"
    }

    /// Returns the text of the label at `index`, or an empty string if there are fewer labels.
    pub fn label(&self, index: usize) -> &str {
        match self.labels.get(index) {
            Some(label) => &label.text,
            None => "",
        }
    }
}
