//! Edits HCL by path, and refuses unless the result is just what was asked for.
//!
//! Each edit is made twice. The text gets a few splices, so that all other bytes stay. And a list
//! of the values in the text gets what the edit means. The new text must parse to that list, and
//! must have every comment that the old one had.

mod buffer;
mod check;
mod insert;
mod iterator;
mod lines;
mod list_items;
mod move_value;
mod operations;
mod path;
mod reshape;
#[cfg(test)]
mod tests;

use super::members::MemberBody;
use super::{Body, Span, parse_body, parse_expr};
use buffer::Buffer;
use check::Expectation;

/// One step of a path, which goes alike through blocks, `dynamic` blocks, objects and lists.
#[derive(Clone, Debug, PartialEq)]
pub enum PathStep {
    /// Every member with this name.
    Name(String),
    /// One of the bodies under the name before it. At the end of a path to a list, one item.
    Index(usize),
}

#[derive(Clone, Debug)]
pub struct HclEdit {
    pub path: Vec<PathStep>,
    pub change: HclChange,
}

/// What to do at a path. `hcl-change` in `wit/rule.wit` describes each.
#[derive(Clone, Debug)]
pub enum HclChange {
    Set(String),
    AppendBlock(String),
    InsertAfter(String),
    AddComment(String),
    Remove,
    Cut,
    Rename(String),
    MoveTo(Vec<PathStep>),
    Reshape { name: String, shape: NewShape },
}

#[derive(Clone, Debug)]
pub enum NewShape {
    Object,
    List,
    /// The names are those of the arguments that take each element, and its position.
    Blocks {
        item: String,
        position: Option<String>,
    },
}

/// New text for some bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct TextSplice {
    pub span: Span,
    pub text: String,
}

pub struct EditedText {
    pub text: String,
    /// Each sees the result of those before it.
    pub splices: Vec<TextSplice>,
}

#[derive(Debug, PartialEq)]
pub struct EditError {
    pub kind: EditErrorKind,
    /// A sentence for the user.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EditErrorKind {
    /// A text is not HCL.
    Syntax,
    /// The path leads into a value that is not written out.
    Opaque,
    /// The code has a form that the change does not fit.
    Misfit,
    /// The result would not say just what was asked for.
    Unverified,
}

type EditResult<T = ()> = Result<T, EditError>;

/// Applies the edits in order. Each sees the result of those before it.
pub fn edit_hcl(text: &str, edits: &[HclEdit]) -> EditResult<EditedText> {
    let mut buffer = Buffer::new(text);
    let mut body = parse_text(text)?;
    for edit in edits {
        body = apply_and_check(&mut buffer, &body, edit)?;
    }
    Ok(buffer.finish())
}

/// Parses a whole text.
pub fn parse_text(text: &str) -> EditResult<Body> {
    parse_body(text).map_err(|error| {
        let cause = format!("The text is not HCL that regraft reads: {}.", error.message);
        EditError::new(EditErrorKind::Syntax, cause)
    })
}

/// Applies one edit to the buffer, whose text parses to `body`. Returns what it parses to then.
fn apply_and_check(buffer: &mut Buffer, body: &Body, edit: &HclEdit) -> EditResult<Body> {
    let old_text = buffer.text().to_owned();
    let top = MemberBody::of_text(&old_text, body);
    let mut editor = Editor {
        expected: Expectation::new(&old_text, &top),
        buffer,
    };
    editor.apply(&top, edit)?;

    let Editor { buffer, expected } = editor;
    expected.check(buffer.text())
}

/// One edit in progress.
///
/// It works from the end of the text to the start, so the spans of the tree from before the edit
/// hold for whatever is still to be changed.
struct Editor<'b> {
    buffer: &'b mut Buffer,
    expected: Expectation,
}

impl Editor<'_> {
    fn apply(&mut self, top: &MemberBody, edit: &HclEdit) -> EditResult {
        let path = &edit.path;
        match &edit.change {
            HclChange::Set(value) => self.set(top, path, checked_expression(value)?),
            HclChange::AppendBlock(block) => self.append_block(top, path, block),
            HclChange::InsertAfter(value) => {
                self.insert_item(top, path, checked_expression(value)?)
            }
            HclChange::AddComment(comment) => self.add_comment(top, path, comment),
            HclChange::Remove => self.remove(top, path, buffer::Comments::Stay),
            HclChange::Cut => self.remove(top, path, buffer::Comments::Go),
            HclChange::Rename(name) => self.rename(top, path, checked_name(name)?),
            HclChange::MoveTo(target) => self.move_value(top, path, target),
            HclChange::Reshape { name, shape } => {
                self.reshape(top, path, checked_name(name)?, shape)
            }
        }
    }
}

impl EditError {
    pub fn new(kind: EditErrorKind, cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { kind, cause }
    }

    pub fn misfit(cause: impl Into<String>) -> Self {
        Self::new(EditErrorKind::Misfit, cause)
    }
}

impl PathStep {
    /// Splits a path such as `disk.size` into its names.
    pub fn split(dotted: &str) -> Vec<Self> {
        let names = dotted.split('.');
        names.map(|name| Self::Name(name.to_owned())).collect()
    }
}

/// Parses one expression. A heredoc may lack the line break that ends it, as an argument's does.
pub fn parse_value(source: &str) -> Option<super::Expr> {
    parse_expr(source, 0).or_else(|| parse_expr(&format!("{source}\n"), 0))
}

/// Refuses a value that is more than one expression, and so could add arguments of its own.
fn checked_expression(value: &str) -> EditResult<&str> {
    if parse_value(value).is_none() {
        let cause = "The new value is not one HCL expression.";
        return Err(EditError::new(EditErrorKind::Syntax, cause));
    }
    Ok(value)
}

/// Refuses a text that cannot be the name of an argument.
pub fn checked_name(name: &str) -> EditResult<&str> {
    if !super::is_identifier(name) {
        let cause = format!("`{name}` is not an argument's name.");
        return Err(EditError::new(EditErrorKind::Syntax, cause));
    }
    Ok(name)
}
