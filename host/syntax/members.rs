//! A uniform view of blocks and objects, used to read and edit HCL by path.
//!
//! A *body* ([`MemberBody`]) is the contents of a file, a block or an object. A *member*
//! ([`Member`]) is an argument, nested block or object entry in a body, and may contain further
//! bodies. Terraform configurations can express the same nested setting in several ways. In each
//! line below, the member `disk` has a body with the member `size`, so the path `disk.size` matches
//! all of them:
//!
//! ```hcl
//! disk { size = 1 }
//! dynamic "disk" { for_each = var.disks  content { size = 1 } }
//! disk = { size = 1 }
//! disk = [for each in var.disks : { size = 1 }]
//! ```

use super::tokens::{Form, TokenKind, tokens};
use super::{Block, Body, Expr, ExprKind, Label, Span};

/// Functions that pass the objects in their arguments through to the result unchanged.
///
/// A path can therefore be followed into the arguments, as in `concat([{ size = 1 }], [])`.
const PASS_THROUGH_FUNCTIONS: [&str; 9] = [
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

/// The contents of a file, a block, an object, or the `content` block of a `dynamic` block.
pub struct MemberBody<'t> {
    /// The span between the braces, or the whole text for a file.
    pub span: Span,
    pub is_object: bool,
    /// Whether the body occurs exactly once in its member. False if it is one of several list
    /// items, or is inside a conditional, a loop or a function call.
    pub is_single: bool,
    /// The members, in source order.
    pub members: Vec<Member<'t>>,
}

/// An argument, a nested block, or an entry of an object.
pub struct Member<'t> {
    /// The argument name, object key or block type. For a `dynamic` block, the label.
    pub name: &'t str,
    pub name_span: Span,
    pub span: Span,
    /// The span of an argument's value, or the span between a block's braces.
    pub value_span: Span,
    pub form: MemberForm<'t>,
    /// The body of a block, or the object literals in an argument's value.
    pub bodies: Vec<MemberBody<'t>>,
    /// The parts of an argument's value that are outside `bodies`, such as `c` and `null` in
    /// `c ? { size = 1 } : null`.
    pub rest: Vec<&'t Expr>,
    /// Whether the value may contain members that are not statically known, as `var.settings` may.
    pub is_opaque: bool,
}

/// The syntax that a member is written in.
pub enum MemberForm<'t> {
    /// An argument or object entry, with its value.
    Argument(&'t Expr),
    /// A block other than `dynamic`, with its labels.
    Block(&'t [Label]),
    Dynamic(DynamicLoop<'t>),
}

/// The loop of a `dynamic` block.
#[derive(Clone, Copy)]
pub struct DynamicLoop<'t> {
    /// The name of the iterator variable.
    pub iterator: &'t str,
    /// Whether the name is set by an `iterator` argument instead of defaulting to the label.
    pub is_named: bool,
    /// The value of `for_each`.
    pub collection: &'t Expr,
}

impl<'t> MemberBody<'t> {
    /// Builds the view of a whole file. `body` must be the syntax tree of `text`.
    pub fn of_text(text: &str, body: &'t Body) -> Self {
        block_body(text, body, Span::new(0, text.len()), true)
    }

    /// Finds the body, at any depth, whose span starts at `start`.
    ///
    /// Edits inside a body do not move its start, so this finds it again after the text is
    /// reparsed.
    pub fn starting_at(&self, start: usize) -> Option<&Self> {
        if self.span.start == start {
            return Some(self);
        }
        let enclosing_body = self
            .members
            .iter()
            .flat_map(|member| &member.bodies)
            .find(|body| body.span.contains(Span::empty_at(start)))?;
        enclosing_body.starting_at(start)
    }

    /// Returns the members called `name`, in source order.
    pub fn named(&self, name: &str) -> Vec<&Member<'t>> {
        self.members
            .iter()
            .filter(|member| member.name == name)
            .collect()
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

    /// Returns the loop, if this is a `dynamic` block.
    pub fn repetition(&self) -> Option<DynamicLoop<'t>> {
        match self.form {
            MemberForm::Dynamic(repetition) => Some(repetition),
            _ => None,
        }
    }

    /// Walks an argument's value, adding object literals to `bodies` and everything else to `rest`.
    ///
    /// Marks the member as opaque if some other part of the value could evaluate to an object.
    fn collect_bodies(&mut self, text: &str, value: &'t Expr, is_single: bool) {
        match value.kind() {
            ExprKind::Object(entries) => self.add_object(text, value, entries, is_single),
            ExprKind::Tuple(items) => {
                for item in items {
                    self.collect_bodies(text, item, is_single && items.len() == 1);
                }
            }
            ExprKind::Conditional(condition, if_true, if_false) => {
                self.rest.push(condition);
                self.collect_bodies(text, if_true, false);
                self.collect_bodies(text, if_false, false);
            }
            // Only `[for ...]` is followed. The keys of `{ for ... }` are computed, so it is
            // opaque.
            ExprKind::For(for_expr) if for_expr.key.is_none() => {
                self.rest.push(&for_expr.collection);
                self.rest.extend(&for_expr.condition);
                self.collect_bodies(text, &for_expr.value, false);
            }
            ExprKind::Call { name, args, .. }
                if PASS_THROUGH_FUNCTIONS.contains(&name.as_str()) =>
            {
                for argument in args {
                    self.collect_bodies(text, argument, false);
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

    /// Adds an object literal to `bodies`, with one member for each constant key.
    fn add_object(
        &mut self,
        text: &str,
        object: &Expr,
        entries: &'t [(Expr, Expr)],
        is_single: bool,
    ) {
        let mut members = Vec::new();
        for (key, value) in entries {
            let Some(name) = key.as_str() else {
                // A computed key could evaluate to any name, so the members are not all known.
                self.rest.extend([key, value]);
                self.is_opaque = true;
                continue;
            };
            let span = Span::new(key.span.start, value.span.end);
            let name_span = key_name_span(text, key.span, name);
            members.push(argument_member(text, name, name_span, span, value));
        }

        self.bodies.push(MemberBody {
            span: between_brackets(text, object.span, "{", "}"),
            is_object: true,
            is_single,
            members,
        });
    }
}

/// Builds the view of a file's or a block's contents, merging arguments and blocks in source order.
fn block_body<'t>(text: &str, body: &'t Body, span: Span, is_single: bool) -> MemberBody<'t> {
    let mut members = Vec::new();
    for attribute in &body.attributes {
        let (name, start) = (attribute.name.as_str(), attribute.span.start);
        let name_span = Span::new(start, start + name.len());
        members.push(argument_member(
            text,
            name,
            name_span,
            attribute.span,
            &attribute.value,
        ));
    }
    for block in &body.blocks {
        members.push(
            dynamic_block_member(text, block).unwrap_or_else(|| plain_block_member(text, block)),
        );
    }
    members.sort_by_key(|member| member.span.start);

    MemberBody {
        span,
        is_object: false,
        is_single,
        members,
    }
}

fn argument_member<'t>(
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
    member.collect_bodies(text, value, true);
    member
}

fn plain_block_member<'t>(text: &str, block: &'t Block) -> Member<'t> {
    let body_span = between_braces(text, block);
    Member {
        name: &block.kind,
        name_span: Span::new(block.span.start, block.span.start + block.kind.len()),
        span: block.span,
        value_span: body_span,
        form: MemberForm::Block(&block.labels),
        bodies: vec![block_body(text, &block.body, body_span, true)],
        rest: Vec::new(),
        is_opaque: false,
    }
}

/// Builds the member for a `dynamic` block.
///
/// Returns `None` for any other block, or if the label, `for_each` or `content` is missing.
fn dynamic_block_member<'t>(text: &str, block: &'t Block) -> Option<Member<'t>> {
    if block.kind != "dynamic" {
        return None;
    }
    let label = block.labels.first()?;
    let content = block.body.block("content")?;
    // The iterator is a bare name, as in `iterator = disk`, so it parses as a reference.
    let iterator = block.body.value("iterator").and_then(Expr::as_reference);
    let repetition = DynamicLoop {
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

/// Returns the span of an object key's name, excluding the quotes if it is written as `"name"`.
fn key_name_span(text: &str, key: Span, name: &str) -> Span {
    if text[key.range()] == format!("\"{name}\"") {
        return Span::new(key.start + 1, key.end - 1);
    }
    key
}

/// Returns the span between a block's braces.
fn between_braces(text: &str, block: &Block) -> Span {
    // Search by tokens, since a comment after the header may contain a brace.
    let brace = tokens(&text[block.header.end..block.span.end], Form::Expression)
        .find(|token| token.kind == TokenKind::Open);
    let start = block.header.end + brace.map_or(0, |token| token.span.end);
    // A block's last byte is its closing brace.
    Span::new(start, block.span.end - 1)
}

/// Returns the span between the outermost `open` and `close` brackets of an object or a list.
///
/// `span` may include surrounding parentheses, as in `({ a = 1 })`.
pub(super) fn between_brackets(text: &str, span: Span, open: &str, close: &str) -> Span {
    let source = &text[span.range()];
    if source.starts_with(open) {
        return Span::new(span.start + 1, span.end - 1);
    }

    // The value is wrapped, so find the first opening and the last closing bracket.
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
