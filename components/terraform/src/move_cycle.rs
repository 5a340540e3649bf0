//! Moves that lead back to where they start.

use std::collections::HashMap;

use regraft_sdk::{Finding, Fix, Outcome, Severity};

use crate::refactoring::{Target, Tree};

pub const ID: &str = "terraform/move-cycle";

pub fn check(tree: &Tree, outcome: &mut Outcome) {
    let moves = &tree.blocks().moves;
    // A second move from one address is ambiguous, which has its own rule.
    let by_source: HashMap<&Target, usize> = moves
        .iter()
        .enumerate()
        .rev()
        .map(|(index, it)| (&it.from, index))
        .collect();
    // For each move, the walk that reached it first.
    let mut reached = vec![None; moves.len()];
    for start in 0..moves.len() {
        let mut walk = Vec::new();
        let mut next = Some(start);
        while let Some(index) = next.filter(|index| reached[*index].is_none()) {
            reached[index] = Some(start);
            walk.push(index);
            next = by_source.get(&moves[index].to).copied();
        }
        let Some(entry) = walk.iter().position(|index| Some(*index) == next) else {
            continue;
        };
        let (first, others) = (&moves[walk[entry]], &walk[entry + 1..]);
        let (message, step) = match others {
            [] => (
                format!("`{}` moves to itself, so the plan fails", first.from),
                "Correct one end, or delete the block.",
            ),
            _ => (
                format!(
                    "{} moves lead from `{}` back to it, so the plan fails",
                    others.len() + 1,
                    first.from
                ),
                "To undo a move, replace its block with the reverse one. Do not keep both.",
            ),
        };
        let finding = Finding::new(
            ID,
            Severity::Error,
            first.location(),
            message,
            Fix::Manual(step.to_owned()),
        );
        let finding = others
            .iter()
            .take(10)
            .map(|index| &moves[*index])
            .fold(finding, |finding, moved| {
                finding.related(moved.location(), format!("on to `{}`", moved.to))
            });
        outcome.findings.push(finding.about(first.from.to_string()));
    }
}
