//! What a resource's `ignore_changes` covers.

use super::reading::{Reading, Step, StepKind};
use crate::{Expr, ExpressionKind, HclBody, ParsedExpr, Span};

pub const LIST: [&str; 2] = ["lifecycle", "ignore_changes"];

#[derive(Default)]
pub struct Ignored {
    pub is_all: bool,
    /// In the order of the list.
    pub items: Vec<IgnoredPath>,
}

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
            // Terraform 0.11 had paths in quotes, and `"*"` for all.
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

    /// Tells whether all that the resource has at a path is ignored.
    pub fn covers(&self, resource: &HclBody, names: &[&str]) -> bool {
        let mut items = self.items.iter();
        self.is_all || items.any(|item| covers(&item.reading.steps, resource, names))
    }
}

/// `disk[0].size` covers `disk.size` only where there is no second `disk`.
fn covers(steps: &[Step], resource: &HclBody, names: &[&str]) -> bool {
    let mut passed = 0;
    for step in steps {
        match &step.kind {
            StepKind::Name(name) if names.get(passed) == Some(&name.as_str()) => passed += 1,
            StepKind::Name(_) => return false,
            _ => {
                let bodies = resource.bodies_at(&names[..passed]);
                if bodies.len() > 1 {
                    return false;
                }
            }
        }
    }
    passed > 0
}

/// Takes a path apart. Its first name gets a dot, as if the resource stood before it.
fn steps_of(whole: &ParsedExpr, node: &Expr) -> Vec<Step> {
    let kind = match (&node.kind, node.children.get(1).and_then(Expr::text)) {
        (ExpressionKind::Name(name), _) => return vec![Step::name(name)],
        (ExpressionKind::Member(name), _) => StepKind::Name(name.clone()),
        (ExpressionKind::Index, Some(key)) => StepKind::Name(key.to_owned()),
        (ExpressionKind::Index, None) => StepKind::Index,
        (ExpressionKind::Splat, _) => StepKind::Splat,
        _ => return Vec::new(),
    };

    let operand = &node.children[0];
    let own = operand.span.end as usize..node.span.end as usize;
    let mut steps = steps_of(whole, operand);
    steps.push(Step::new(kind, whole.source.get(own).unwrap_or_default()));
    steps
}
