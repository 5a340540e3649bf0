//! Parses a resource's `lifecycle.ignore_changes` list.
//!
//! When an entry moves an argument, the items that name it must be rewritten too. Import notes also
//! use the list, because an ignored argument causes no update in the plan.

use super::reading::{Reading, Step, StepKind};
use crate::{Expr, ExpressionKind, HclBody, ParsedExpr, Span};

/// The path of the list within a resource.
pub const LIST: [&str; 2] = ["lifecycle", "ignore_changes"];

/// The contents of a resource's `ignore_changes`.
#[derive(Default)]
pub struct Ignored {
    /// Whether every attribute is ignored, as with `ignore_changes = all`.
    pub is_all: bool,
    /// The listed paths, in source order.
    pub items: Vec<IgnoredPath>,
}

/// One item of the list, such as `disk[0].size`, and its span in the block's text.
pub struct IgnoredPath {
    pub reading: Reading,
    pub span: Span,
}

impl Ignored {
    pub fn of(resource: &HclBody) -> Self {
        let Some(&argument) = resource.members_at(&LIST).first() else {
            return Self::default();
        };
        let list = ParsedExpr::or_unknown(&argument.source);
        if list.tree.kind != ExpressionKind::Sequence {
            let is_all = list.tree.names() == ["all"];
            return Self {
                is_all,
                items: Vec::new(),
            };
        }

        let mut ignored = Self::default();
        for item in &list.tree.children {
            // Accept the syntax of Terraform 0.11 too, which quoted each path and used `"*"` for
            // all.
            ignored.is_all |= item.text() == Some("*");
            let steps = match item.text().map(ParsedExpr::or_unknown) {
                Some(quoted) => steps_of(&quoted, &quoted.tree),
                None => steps_of(&list, item),
            };
            let offset = argument.value_span.start;
            ignored.items.push(IgnoredPath {
                reading: Reading::of_path(steps),
                span: Span {
                    start: offset + item.span.start,
                    end: offset + item.span.end,
                },
            });
        }
        ignored
    }

    /// Returns whether changes to everything that the resource has at a path are ignored.
    pub fn covers(&self, resource: &HclBody, names: &[&str]) -> bool {
        self.is_all
            || self
                .items
                .iter()
                .any(|item| covers(&item.reading.steps, resource, names))
    }
}

/// Returns whether the item with these `steps` covers the path `names`.
///
/// An indexed item such as `disk[0].size` covers `disk.size` only if there is no second `disk`.
fn covers(steps: &[Step], resource: &HclBody, names: &[&str]) -> bool {
    let mut matched_names = 0;
    for step in steps {
        match &step.kind {
            StepKind::Name(name) if names.get(matched_names) == Some(&name.as_str()) => {
                matched_names += 1
            }
            StepKind::Name(_) => return false,
            // An index or a splat, which follows the names matched so far.
            _ => {
                let bodies = resource.bodies_at(&names[..matched_names]);
                if bodies.len() > 1 {
                    return false;
                }
            }
        }
    }
    matched_names > 0
}

/// Splits a path into steps: `disk[0].size` becomes `.disk`, `[0]` and `.size`.
///
/// The first name gets a dot, so that the path has the same form as a read of the resource.
fn steps_of(expression: &ParsedExpr, node: &Expr) -> Vec<Step> {
    // The second child of an index is its key. A string key counts as a name, since `tags["a"]` and
    // `tags.a` are the same path.
    let kind = match (&node.kind, node.children.get(1).and_then(Expr::text)) {
        (ExpressionKind::Name(name), _) => return vec![Step::name(name)],
        (ExpressionKind::Member(name), _) => StepKind::Name(name.clone()),
        (ExpressionKind::Index, Some(key)) => StepKind::Name(key.to_owned()),
        (ExpressionKind::Index, None) => StepKind::Index,
        (ExpressionKind::Splat, _) => StepKind::Splat,
        _ => return Vec::new(),
    };

    // The first child is the operand, and the step is the text that follows it.
    let operand = &node.children[0];
    let step_range = operand.span.end as usize..node.span.end as usize;
    let mut steps = steps_of(expression, operand);
    steps.push(Step::new(
        kind,
        expression.source.get(step_range).unwrap_or_default(),
    ));
    steps
}
