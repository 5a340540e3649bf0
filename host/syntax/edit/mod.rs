//! Applies edits to HCL source text, addressed by a path such as `disk.size`.
//!
//! Rules call [`edit_hcl`] through the host API. Each edit is applied twice: to the text, as a few
//! *splices* (replacements of a byte range) that leave all other bytes unchanged, and to a list of
//! the values that the text contains. The edit is rejected unless the new text parses to that list
//! and still has its comments. See [`members`](super::members) for the terms *body* and *member*.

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

/// One step of a path. Paths treat blocks, `dynamic` blocks, objects and lists uniformly.
#[derive(Clone, Debug, PartialEq)]
pub enum PathStep {
    /// Selects every member with this name.
    Name(String),
    /// Selects one of the bodies under the preceding name, or one item if the path ends at a list.
    Index(usize),
}

/// A change, and the path at which to apply it.
#[derive(Clone, Debug)]
pub struct HclEdit {
    pub path: Vec<PathStep>,
    pub change: HclChange,
}

/// The operation to perform at a path. Mirrors `hcl-change` in `wit/rule.wit`.
#[derive(Clone, Debug)]
pub enum HclChange {
    /// Replaces the value with this expression, or adds the argument if it is missing.
    Set(String),
    /// Adds this block at the end of each body at the path.
    AppendBlock(String),
    /// Inserts this expression after the list item at the path.
    InsertAfter(String),
    /// Adds this `#` comment as the first line of each block at the path.
    AddComment(String),
    /// Removes the member or list item, but keeps the comments inside it.
    Remove,
    /// Removes the member or list item together with the comments inside it.
    Cut,
    /// Renames the member.
    Rename(String),
    /// Moves the value and its trailing comment to another path.
    MoveTo(Vec<PathStep>),
    /// Converts between blocks and an argument. `name` is the name of the result.
    Reshape { name: String, shape: NewShape },
}

/// The form that [`HclChange::Reshape`] converts to.
#[derive(Clone, Debug)]
pub enum NewShape {
    /// Converts a block to an argument whose value is an object.
    Object,
    /// Converts blocks to an argument whose value is a list of objects.
    List,
    /// Converts a list to one block per element.
    Blocks {
        /// The name of the argument that receives the element.
        item: String,
        /// The name of the argument that receives the element's index, if any.
        position: Option<String>,
    },
}

/// A replacement of the bytes in `span` with `text`.
#[derive(Clone, Debug, PartialEq)]
pub struct TextSplice {
    pub span: Span,
    pub text: String,
}

/// The result of [`edit_hcl`]: the new text, and the splices that produce it.
pub struct EditedText {
    pub text: String,
    /// The splices in order. Each span refers to the text after all earlier splices.
    pub splices: Vec<TextSplice>,
}

/// The reason why an edit was rejected.
#[derive(Debug, PartialEq)]
pub struct EditError {
    pub kind: EditErrorKind,
    /// A sentence for the user.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EditErrorKind {
    /// The source text, the path or a new value is malformed.
    Syntax,
    /// The path leads into a value whose contents are not statically known, such as `var.disks`.
    Opaque,
    /// The change does not apply to the code at the path, such as setting the value of a block.
    Misfit,
    /// The edited text does not parse, has unexpected values, or has lost a comment.
    Unverified,
}

type EditResult<T = ()> = Result<T, EditError>;

/// Applies the edits in order, each to the result of the previous one.
pub fn edit_hcl(text: &str, edits: &[HclEdit]) -> EditResult<EditedText> {
    let mut buffer = Buffer::new(text);
    let mut body = parse_text(text)?;
    for edit in edits {
        body = apply_and_check(&mut buffer, &body, edit)?;
    }
    Ok(buffer.finish())
}

/// Parses a file or a snippet, converting a syntax error to an [`EditError`].
pub fn parse_text(text: &str) -> EditResult<Body> {
    parse_body(text).map_err(|error| {
        let cause = format!("The text is not HCL that regraft reads: {}.", error.message);
        EditError::new(EditErrorKind::Syntax, cause)
    })
}

/// Applies one edit to the buffer, verifies the result, and returns the new syntax tree.
///
/// `body` must be the syntax tree of the buffer's current text.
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

/// The state of one edit: the text being changed, and what it must contain afterwards.
///
/// Changes are applied from the end of the text to the start, so that the spans of the original
/// syntax tree remain valid for the parts that are still to be changed.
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
            HclChange::Remove => self.remove(top, path, buffer::Comments::Keep),
            HclChange::Cut => self.remove(top, path, buffer::Comments::Drop),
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
    pub fn split(dotted_path: &str) -> Vec<Self> {
        dotted_path
            .split('.')
            .map(|name| Self::Name(name.to_owned()))
            .collect()
    }
}

/// Parses one expression, also accepting a heredoc without its final line break.
///
/// The source text of an argument's value does not include that line break.
pub fn parse_value(source: &str) -> Option<super::Expr> {
    parse_expr(source, 0).or_else(|| parse_expr(&format!("{source}\n"), 0))
}

/// Returns `value` if it is exactly one expression, and an error otherwise.
///
/// This prevents a value such as `"2\nb = 3"` from injecting additional arguments.
fn checked_expression(value: &str) -> EditResult<&str> {
    if parse_value(value).is_none() {
        let cause = "The new value is not one HCL expression.";
        return Err(EditError::new(EditErrorKind::Syntax, cause));
    }
    Ok(value)
}

/// Returns `name` if it is a valid argument name, and an error otherwise.
pub fn checked_name(name: &str) -> EditResult<&str> {
    if !super::is_identifier(name) {
        let cause = format!("`{name}` is not an argument's name.");
        return Err(EditError::new(EditErrorKind::Syntax, cause));
    }
    Ok(name)
}
