//! Tells whether a read needs an index to go on into a block, an object or a list.
//!
//! Blocks and lists are read as `disk[0].size`, and an object as `disk.size`.

use super::entry::{Entry, Shape};
use crate::{Expr, ExpressionKind, HclBody, HclMember, ParsedExpr};

/// How something that holds members is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Blocks,
    List,
    Object,
    /// A value that is made somewhere else, which may be a list or an object.
    Unknown,
}

/// The form of each thing in a block that holds members, by its path.
#[derive(Clone, Default)]
pub struct Forms(Vec<(Vec<String>, Form)>);

impl Forms {
    pub fn of(body: &HclBody) -> Self {
        let mut forms = Self::default();
        forms.add_members(body, &[]);
        forms
    }

    /// Returns the form at a path, as an entry finds it. It is `None` if nothing is written there.
    pub fn at(&self, entry: &Entry, names: &[&str]) -> Option<Form> {
        if let Some(shape) = entry.shape_of(names) {
            return Some(form_of_shape(shape));
        }
        let (_, form) = self.0.iter().find(|(path, _)| path == names)?;
        Some(*form)
    }

    /// Tells whether a path lies within an argument's value, which can hold no blocks.
    pub fn is_within_value(&self, entry: &Entry, names: &[&str]) -> bool {
        (1..names.len()).any(|length| {
            let form = self.at(entry, &names[..length]);
            form.is_some_and(|form| form != Form::Blocks)
        })
    }

    /// Follows a move, which takes along all that lies below its path.
    pub fn move_path(&mut self, entry: &Entry, from: &[&str], to: &[&str]) {
        for (path, form) in &mut self.0 {
            let names: Vec<&str> = path.iter().map(String::as_str).collect();
            if !names.starts_with(from) {
                continue;
            }

            // An earlier reshape is known only by the old path.
            if let Some(shape) = entry.shape_of(&names) {
                *form = form_of_shape(shape);
            }
            path.splice(..from.len(), to.iter().map(ToString::to_string));
        }
    }

    fn add_members(&mut self, body: &HclBody, above: &[String]) {
        for member in &body.members {
            let Some(form) = form_of_member(member) else {
                continue;
            };
            let path = [above, std::slice::from_ref(&member.name)].concat();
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

/// Returns `None` for a member that holds no others, such as `size = 3`.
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
        // A `for` that gives a map holds objects by key, and a table's path has no keys.
        ExpressionKind::Comprehension => Form::List,
        ExpressionKind::Conditional => {
            let mut forms = value.children[1..].iter().map(form_of_value);
            let known = forms.find(|form| *form != Form::Unknown);
            known.unwrap_or(Form::Unknown)
        }
        _ => Form::Unknown,
    }
}
