//! Finds `moved` blocks that form a cycle, including a block that moves an address to itself. A
//! cycle fails the plan.
//!
//! ```hcl
//! moved {
//!   from = aws_instance.a
//!   to   = aws_instance.b
//! }
//! moved {
//!   from = aws_instance.b
//!   to   = aws_instance.a
//! }
//! ```

use std::collections::HashMap;
use std::rc::Rc;

use regraft_sdk::address::Move;
use regraft_sdk::{Finding, Fix, Severity};

use crate::support::MAX_RELATED;
use crate::support::context::RuleContext;

pub const ID: &str = "terraform/move-cycle";
pub const PAGE: &str = include_str!("move_cycle.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    for cycle in find_cycles(&context.tree().blocks().moves) {
        let Some((first, others)) = cycle.split_first() else {
            continue;
        };

        let mut finding = if others.is_empty() {
            report_self_move(first)
        } else {
            report_cycle(first, cycle.len())
        };
        for moved in others.iter().take(MAX_RELATED) {
            finding = finding.related(moved.location.clone(), format!("on to `{}`", moved.to));
        }
        findings.push(finding.about(first.from.to_string()));
    }
}

/// Returns the moves of each cycle, in the order in which they follow one another.
fn find_cycles(moves: &[Rc<Move>]) -> Vec<Vec<&Move>> {
    // Index the first move from each address. `ambiguous-move` reports any further ones.
    let mut by_source = HashMap::new();
    for (index, moved) in moves.iter().enumerate() {
        by_source.entry(&moved.from).or_insert(index);
    }

    let mut cycles = Vec::new();
    let mut is_visited = vec![false; moves.len()];
    for start in 0..moves.len() {
        // Follow the moves from `start` until the chain ends or reaches a visited move.
        let mut path = Vec::new();
        let mut next = Some(start);
        while let Some(index) = next
            && !is_visited[index]
        {
            is_visited[index] = true;
            path.push(index);
            next = by_source.get(&moves[index].to).copied();
        }

        // If the walk stopped at a move on its own path, the path from that move onward is a cycle.
        if let Some(cycle_start) = path.iter().position(|index| Some(*index) == next) {
            cycles.push(
                path[cycle_start..]
                    .iter()
                    .map(|index| &*moves[*index])
                    .collect(),
            );
        }
    }
    cycles
}

fn report_self_move(moved: &Move) -> Finding {
    let message = format!("`{}` moves to itself, so the plan fails", moved.from);
    let fix = Fix::Manual("Correct one end, or delete the block.".to_owned());
    Finding::new(ID, Severity::Error, moved.location.clone(), message, fix)
}

fn report_cycle(first: &Move, length: usize) -> Finding {
    let from = &first.from;
    let message = format!("{length} moves lead from `{from}` back to it, so the plan fails");
    let advice = "To undo a move, replace its block with the reverse one. Do not keep both.";
    let fix = Fix::Manual(advice.to_owned());
    Finding::new(ID, Severity::Error, first.location.clone(), message, fix)
}
