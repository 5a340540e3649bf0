//! Finds `moved` blocks that lead back to where they start. The plan fails.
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
use crate::support::context::Context;

pub const ID: &str = "terraform/move-cycle";
pub const PAGE: &str = include_str!("move_cycle.md");

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for cycle in find_cycles(&context.tree().blocks().moves) {
        let Some((first, others)) = cycle.split_first() else {
            continue;
        };

        let mut finding = if others.is_empty() {
            move_to_itself(first)
        } else {
            cycle_of_moves(first, cycle.len())
        };
        for moved in others.iter().take(MAX_RELATED) {
            finding = finding.related(moved.location.clone(), format!("on to `{}`", moved.to));
        }
        findings.push(finding.about(first.from.to_string()));
    }
}

/// Returns the moves of each cycle, in the order in which they follow one another.
fn find_cycles(moves: &[Rc<Move>]) -> Vec<Vec<&Move>> {
    // Only the first move from each address counts. `ambiguous-move` reports any other.
    let mut by_source = HashMap::new();
    for (index, moved) in moves.iter().enumerate() {
        by_source.entry(&moved.from).or_insert(index);
    }

    let mut cycles = Vec::new();
    let mut is_visited = vec![false; moves.len()];
    for start in 0..moves.len() {
        let mut path = Vec::new();
        let mut next = Some(start);
        while let Some(index) = next
            && !is_visited[index]
        {
            is_visited[index] = true;
            path.push(index);
            next = by_source.get(&moves[index].to).copied();
        }

        // The walk has found a cycle if it stopped at a move of its own path.
        if let Some(entry) = path.iter().position(|index| Some(*index) == next) {
            cycles.push(path[entry..].iter().map(|index| &*moves[*index]).collect());
        }
    }
    cycles
}

fn move_to_itself(moved: &Move) -> Finding {
    let message = format!("`{}` moves to itself, so the plan fails", moved.from);
    let fix = Fix::Manual("Correct one end, or delete the block.".to_owned());
    Finding::new(ID, Severity::Error, moved.location.clone(), message, fix)
}

fn cycle_of_moves(first: &Move, length: usize) -> Finding {
    let from = &first.from;
    let message = format!("{length} moves lead from `{from}` back to it, so the plan fails");
    let advice = "To undo a move, replace its block with the reverse one. Do not keep both.";
    let fix = Fix::Manual(advice.to_owned());
    Finding::new(ID, Severity::Error, first.location.clone(), message, fix)
}
