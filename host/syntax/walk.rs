//! Visits or replaces the direct children of an expression.
//!
//! These methods descend only one level. Callers build recursive searches and rewrites by calling
//! them again from the callback.

use std::convert::Infallible;

use super::{Expr, ExprKind, For, TraversalStep};

/// A callback that returns the replacement for one child, or an error that stops the traversal.
type Replace<'f, E> = dyn FnMut(&Expr) -> Result<Expr, E> + 'f;

impl ExprKind {
    /// Calls `visit` with each direct child, in the order in which they are written.
    pub fn for_each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Self::Null | Self::Bool(_) | Self::Number(_) | Self::String(_) | Self::Name(..) => {}
            Self::Template(items)
            | Self::Opaque(items)
            | Self::Tuple(items)
            | Self::Call { args: items, .. } => {
                for item in items {
                    visit(item);
                }
            }
            Self::Object(entries) => {
                for (key, value) in entries {
                    visit(key);
                    visit(value);
                }
            }
            Self::Traversal(base, steps) => {
                visit(base);
                for step in steps {
                    if let TraversalStep::Index(index) = step {
                        visit(index);
                    }
                }
            }
            Self::Unary(_, operand) => visit(operand),
            Self::Binary(_, left, right) => {
                visit(left);
                visit(right);
            }
            Self::Conditional(condition, if_true, if_false) => {
                visit(condition);
                visit(if_true);
                visit(if_false);
            }
            Self::For(for_expr) => {
                visit(&for_expr.collection);
                for part in for_expr.body_parts() {
                    visit(part);
                }
            }
        }
    }

    /// Returns a copy of this node with each child replaced, in the order of
    /// [`ExprKind::for_each_child`].
    pub fn map(&self, replace: &mut dyn FnMut(&Expr) -> Expr) -> Self {
        let Ok(kind) = self.try_map::<Infallible>(&mut |child| Ok(replace(child)));
        kind
    }

    /// Replaces each child as [`ExprKind::map`] does, and stops at the first error.
    pub fn try_map<E>(&self, replace: &mut Replace<'_, E>) -> Result<Self, E> {
        let kind = match self {
            Self::Null | Self::Bool(_) | Self::Number(_) | Self::String(_) | Self::Name(..) => {
                self.clone()
            }
            Self::Template(parts) => Self::Template(replace_all(parts, replace)?),
            Self::Opaque(parts) => Self::Opaque(replace_all(parts, replace)?),
            Self::Tuple(items) => Self::Tuple(replace_all(items, replace)?),
            Self::Call { name, args, expand } => Self::Call {
                name: name.clone(),
                args: replace_all(args, replace)?,
                expand: *expand,
            },
            Self::Object(entries) => {
                let mut replaced = Vec::with_capacity(entries.len());
                for (key, value) in entries {
                    replaced.push((replace(key)?, replace(value)?));
                }
                Self::Object(replaced)
            }
            Self::Traversal(base, steps) => {
                Self::Traversal(replace(base)?, replace_indexes(steps, replace)?)
            }
            Self::Unary(operator, operand) => Self::Unary(*operator, replace(operand)?),
            Self::Binary(operator, left, right) => {
                Self::Binary(*operator, replace(left)?, replace(right)?)
            }
            Self::Conditional(condition, if_true, if_false) => {
                Self::Conditional(replace(condition)?, replace(if_true)?, replace(if_false)?)
            }
            Self::For(for_expr) => Self::from(For {
                key_name: for_expr.key_name.clone(),
                value_name: for_expr.value_name.clone(),
                collection: replace(&for_expr.collection)?,
                key: replace_optional(for_expr.key.as_ref(), replace)?,
                value: replace(&for_expr.value)?,
                condition: replace_optional(for_expr.condition.as_ref(), replace)?,
                grouping: for_expr.grouping,
            }),
        };
        Ok(kind)
    }
}

fn replace_all<E>(items: &[Expr], replace: &mut Replace<'_, E>) -> Result<Vec<Expr>, E> {
    items.iter().map(replace).collect()
}

fn replace_optional<E>(
    expr: Option<&Expr>,
    replace: &mut Replace<'_, E>,
) -> Result<Option<Expr>, E> {
    expr.map(replace).transpose()
}

/// Replaces the expression in each `[index]`, and copies the other steps.
fn replace_indexes<E>(
    steps: &[TraversalStep],
    replace: &mut Replace<'_, E>,
) -> Result<Vec<TraversalStep>, E> {
    let mut replaced = Vec::with_capacity(steps.len());
    for step in steps {
        match step {
            TraversalStep::Index(index) => replaced.push(TraversalStep::Index(replace(index)?)),
            _ => replaced.push(step.clone()),
        }
    }
    Ok(replaced)
}
