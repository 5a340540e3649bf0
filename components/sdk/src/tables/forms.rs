//! Records whether each nested part of a resource is written as blocks, a list or an object.
//!
//! This *form* decides whether a reference needs an index: blocks and lists are read as
//! `disk[0].size`, and an object as `disk.size`. `reading` looks it up when it rewrites a reference
//! to a moved argument.

use super::entry::{Entry, Shape};
use crate::{Expr, ExpressionKind, HclBody, HclMember, ParsedExpr};

/// The syntax of a member that contains other members.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Blocks,
    List,
    Object,
    /// A value defined elsewhere, such as `var.disk`, which may be a list or an object.
    Unknown,
}

/// The form of each nested part of a block, by path.
#[derive(Clone, Default)]
pub struct Forms(Vec<(Vec<String>, Form)>);

impl Forms {
    pub fn of(body: &HclBody) -> Self {
        let mut forms = Self::default();
        forms.add_members(body, &[]);
        forms
    }

    /// Returns the form at a path after the reshapes that precede `entry`, or `None` if it is not
    /// set.
    pub fn at(&self, entry: &Entry, names: &[&str]) -> Option<Form> {
        if let Some(shape) = entry.shape_of(names) {
            return Some(form_of_shape(shape));
        }
        let (_, form) = self.0.iter().find(|(path, _)| path == names)?;
        Some(*form)
    }

    /// Returns whether a path is inside an argument's value, where blocks are not allowed.
    pub fn is_within_value(&self, entry: &Entry, names: &[&str]) -> bool {
        (1..names.len()).any(|length| {
            let form = self.at(entry, &names[..length]);
            form.is_some_and(|form| form != Form::Blocks)
        })
    }

    /// Updates the recorded paths after `from`, and everything below it, has moved to `to`.
    pub fn move_path(&mut self, entry: &Entry, from: &[&str], to: &[&str]) {
        for (path, form) in &mut self.0 {
            let names: Vec<&str> = path.iter().map(String::as_str).collect();
            if !names.starts_with(from) {
                continue;
            }

            // Apply an earlier reshape now, because it is recorded only under the old path.
            if let Some(shape) = entry.shape_of(&names) {
                *form = form_of_shape(shape);
            }
            path.splice(..from.len(), to.iter().map(ToString::to_string));
        }
    }

    fn add_members(&mut self, body: &HclBody, parent_path: &[String]) {
        for member in &body.members {
            let Some(form) = form_of_member(member) else {
                continue;
            };
            let path = [parent_path, std::slice::from_ref(&member.name)].concat();
            for inner in &member.bodies {
                self.add_members(inner, &path);
            }
            self.0.push((path, form));
        }
    }
}

fn form_of_shape(shape: &Shape) -> Form {
    match shape {
        Shape::Object => Form::Object,
        Shape::List => Form::List,
        Shape::Blocks { .. } => Form::Blocks,
    }
}

/// Returns the form of a member, or `None` if it contains no other members, such as `size = 3`.
fn form_of_member(member: &HclMember) -> Option<Form> {
    if member.is_block() {
        return Some(Form::Blocks);
    }
    if member.bodies.is_empty() {
        return member.is_opaque.then_some(Form::Unknown);
    }
    Some(form_of_value(&ParsedExpr::or_unknown(&member.source).tree))
}

fn form_of_value(value: &Expr) -> Form {
    match &value.kind {
        ExpressionKind::Object => Form::Object,
        ExpressionKind::Sequence => Form::List,
        ExpressionKind::Call(name) if matches!(name.as_str(), "one" | "merge") => Form::Object,
        ExpressionKind::Call(name) if matches!(name.as_str(), "concat" | "flatten") => Form::List,
        // Treat every `for` as a list. One that builds a map has keys, which a table's paths never
        // contain.
        ExpressionKind::Comprehension => Form::List,
        ExpressionKind::Conditional => {
            // Skip the condition. Take the first branch with a known form, since the other may be
            // `null`.
            let mut forms = value.children[1..].iter().map(form_of_value);
            let known_form = forms.find(|form| *form != Form::Unknown);
            known_form.unwrap_or(Form::Unknown)
        }
        _ => Form::Unknown,
    }
}
