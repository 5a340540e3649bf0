//! Shows blocks and objects alike, as bodies that hold members.
//!
//! Providers write one thing in several ways. In each of these, `disk` holds a body with the member
//! `size`, so the one path `disk.size` serves for all:
//!
//! ```hcl
//! disk { size = 1 }
//! dynamic "disk" { for_each = var.disks  content { size = 1 } }
//! disk = { size = 1 }
//! disk = [for each in var.disks : { size = 1 }]
//! ```

use super::tokens::{Form, TokenKind, tokens};
use super::{Block, Body, Expr, ExprKind, Label, Span};

/// Functions whose result is made of their arguments' objects, unchanged.
const KEEP_OBJECTS: [&str; 9] = [
    "coalesce",
    "coalescelist",
    "concat",
    "distinct",
    "flatten",
    "one",
    "tolist",
    "toset",
    "try",
];

/// A whole text, a block, the `content` of a `dynamic` block, or an object.
pub struct MemberBody<'t> {
    /// What lies between its braces.
    pub span: Span,
    pub is_object: bool,
    /// False if a list, a condition or a loop decides whether it exists, and how often.
    pub is_single: bool,
    /// In the order of the text.
    pub members: Vec<Member<'t>>,
}

/// An argument, a block, or a key of an object.
pub struct Member<'t> {
    /// For a `dynamic` block, its label.
    pub name: &'t str,
    pub name_span: Span,
    pub span: Span,
    /// An argument's value, or what lies between a block's braces.
    pub value_span: Span,
    pub form: MemberForm<'t>,
    pub bodies: Vec<MemberBody<'t>>,
    /// The expressions in an argument's value that lie in none of its bodies.
    pub rest: Vec<&'t Expr>,
    /// Whether its value may hold members that are not written out, as `var.settings` may.
    pub is_opaque: bool,
}

pub enum MemberForm<'t> {
    Argument(&'t Expr),
    Block(&'t [Label]),
    Dynamic(Repetition<'t>),
}

/// What a `dynamic` block repeats over.
#[derive(Clone, Copy)]
pub struct Repetition<'t> {
    pub iterator: &'t str,
    /// Whether an `iterator` argument gives that name, and not the label.
    pub is_named: bool,
    pub collection: &'t Expr,
}

impl<'t> MemberBody<'t> {
    /// Lists the members of a whole text, which parses to `body`.
    pub fn of_text(text: &str, body: &'t Body) -> Self {
        block_body(text, body, Span::new(0, text.len()), true)
    }

    /// Finds the body whose text starts at an offset. Edits inside a body leave that as it is.
    pub fn starting_at(&self, start: usize) -> Option<&Self> {
        if self.span.start == start {
            return Some(self);
        }
        let mut bodies = self.members.iter().flat_map(|member| &member.bodies);
        let holder = bodies.find(|body| body.span.contains(Span::empty_at(start)))?;
        holder.starting_at(start)
    }

    pub fn named(&self, name: &str) -> Vec<&Member<'t>> {
        let members = self.members.iter();
        members.filter(|member| member.name == name).collect()
    }
}

impl<'t> Member<'t> {
    /// Returns the value, if this is an argument.
    pub fn value(&self) -> Option<&'t Expr> {
        match self.form {
            MemberForm::Argument(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_block(&self) -> bool {
        self.value().is_none()
    }

    pub fn repetition(&self) -> Option<Repetition<'t>> {
        match self.form {
            MemberForm::Dynamic(repetition) => Some(repetition),
            _ => None,
        }
    }

    /// Sorts the parts of an argument's value into objects and the rest.
    fn add_value(&mut self, text: &str, value: &'t Expr, is_single: bool) {
        match value.kind() {
            ExprKind::Object(entries) => self.add_object(text, value, entries, is_single),
            ExprKind::Tuple(items) => {
                for item in items {
                    self.add_value(text, item, is_single && items.len() == 1);
                }
            }
            ExprKind::Conditional(condition, yes, no) => {
                self.rest.push(condition);
                self.add_value(text, yes, false);
                self.add_value(text, no, false);
            }
            ExprKind::For(each) if each.key.is_none() => {
                self.rest.push(&each.collection);
                self.rest.extend(&each.condition);
                self.add_value(text, &each.value, false);
            }
            ExprKind::Call { name, args, .. } if KEEP_OBJECTS.contains(&name.as_str()) => {
                for argument in args {
                    self.add_value(text, argument, false);
                }
            }
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Template(_) => {
                self.rest.push(value);
            }
            _ => {
                self.rest.push(value);
                self.is_opaque = true;
            }
        }
    }

    fn add_object(&mut self, text: &str, object: &Expr, entries: &'t [(Expr, Expr)], single: bool) {
        let mut members = Vec::new();
        for (key, value) in entries {
            let Some(name) = key.as_str() else {
                // A computed key may be any name.
                self.rest.extend([key, value]);
                self.is_opaque = true;
                continue;
            };
            let span = Span::new(key.span.start, value.span.end);
            let name_span = key_name_span(text, key.span, name);
            members.push(argument(text, name, name_span, span, value));
        }

        self.bodies.push(MemberBody {
            span: between_brackets(text, object.span, "{", "}"),
            is_object: true,
            is_single: single,
            members,
        });
    }
}

fn block_body<'t>(text: &str, body: &'t Body, span: Span, is_single: bool) -> MemberBody<'t> {
    let mut members = Vec::new();
    for attribute in &body.attributes {
        let (name, start) = (attribute.name.as_str(), attribute.span.start);
        let name_span = Span::new(start, start + name.len());
        members.push(argument(
            text,
            name,
            name_span,
            attribute.span,
            &attribute.value,
        ));
    }
    for block in &body.blocks {
        members.push(dynamic_block(text, block).unwrap_or_else(|| plain_block(text, block)));
    }
    members.sort_by_key(|member| member.span.start);

    MemberBody {
        span,
        is_object: false,
        is_single,
        members,
    }
}

fn argument<'t>(
    text: &str,
    name: &'t str,
    name_span: Span,
    span: Span,
    value: &'t Expr,
) -> Member<'t> {
    let mut member = Member {
        name,
        name_span,
        span,
        value_span: value.span,
        form: MemberForm::Argument(value),
        bodies: Vec::new(),
        rest: Vec::new(),
        is_opaque: false,
    };
    member.add_value(text, value, true);
    member
}

fn plain_block<'t>(text: &str, block: &'t Block) -> Member<'t> {
    let inside = between_braces(text, block);
    Member {
        name: &block.kind,
        name_span: Span::new(block.span.start, block.span.start + block.kind.len()),
        span: block.span,
        value_span: inside,
        form: MemberForm::Block(&block.labels),
        bodies: vec![block_body(text, &block.body, inside, true)],
        rest: Vec::new(),
        is_opaque: false,
    }
}

/// Returns `None` for any other block, and for one that lacks its label, `for_each` or `content`.
fn dynamic_block<'t>(text: &str, block: &'t Block) -> Option<Member<'t>> {
    if block.kind != "dynamic" {
        return None;
    }
    let label = block.labels.first()?;
    let content = block.body.block("content")?;
    let iterator = block.body.value("iterator").and_then(Expr::as_reference);
    let repetition = Repetition {
        iterator: iterator.map_or(&label.text, |(name, _)| name),
        is_named: iterator.is_some(),
        collection: block.body.value("for_each")?,
    };

    let content_span = between_braces(text, content);
    Some(Member {
        name: &label.text,
        name_span: label.span,
        span: block.span,
        value_span: between_braces(text, block),
        form: MemberForm::Dynamic(repetition),
        bodies: vec![block_body(text, &content.body, content_span, false)],
        rest: Vec::new(),
        is_opaque: false,
    })
}

/// Leaves out the quotes of a key that is written as `"name"`.
fn key_name_span(text: &str, key: Span, name: &str) -> Span {
    if text[key.range()] == format!("\"{name}\"") {
        return Span::new(key.start + 1, key.end - 1);
    }
    key
}

fn between_braces(text: &str, block: &Block) -> Span {
    let mut after_header = tokens(&text[block.header.end..block.span.end], Form::Expression);
    let brace = after_header.find(|token| token.kind == TokenKind::Open);
    let start = block.header.end + brace.map_or(0, |token| token.span.end);
    Span::new(start, block.span.end - 1)
}

/// Finds what lies in an object's or a list's brackets. Its span may take in parentheses too.
pub(super) fn between_brackets(text: &str, span: Span, open: &str, close: &str) -> Span {
    let source = &text[span.range()];
    if source.starts_with(open) {
        return Span::new(span.start + 1, span.end - 1);
    }

    let mut start = None;
    let mut end = 0;
    for token in tokens(source, Form::Expression) {
        if token.kind == TokenKind::Open && token.text == open {
            start.get_or_insert(token.span.end);
        } else if token.kind == TokenKind::Close && token.text == close {
            end = token.span.start;
        }
    }
    Span::new(span.start + start.unwrap_or(0), span.start + end)
}
