//! Renders a patch's description in Markdown: where it applies, how safe it is, and what each
//! root's plan will show.
//!
//! This is used for proposed patches, and for *pushed* ones, which the run has already committed to
//! the branch.

use super::{bullet_list, fix_command};
use crate::report::escape::{code, fenced, prose};
use crate::report::{Patch, Plan, Report, Safety, format_count};

/// The maximum number of equal shares into which the size budget for pushed patches is divided.
const MAX_PUSHED_SHARES: usize = 20;

/// Describes a patch, with up to `limit` items in each list, followed by the command to apply it.
pub fn patch_summary(report: &Report, patch: &Patch, limit: usize) -> String {
    let description = describe_patch("Patch", patch, limit);
    let command = fenced("sh", &fix_command(report, patch));
    format!("{description}{command}\n")
}

/// Describes the patches that are on the branch now, in about `room` bytes at most.
pub(super) fn render_pushed(patches: &[Patch], room: usize) -> String {
    let mut text = String::new();
    for (index, patch) in patches.iter().enumerate() {
        let share = room / patches.len().min(MAX_PUSHED_SHARES);
        let Some(description) = fit_pushed(patch, share, room - text.len()) else {
            let rest = format_count(patches.len() - index, "more patch");
            text += &format!("**… and {rest} pushed.**\n\n");
            break;
        };
        text += &description;
    }
    text
}

/// Returns the longest description of a pushed patch that fits in `share` bytes.
///
/// If none does, falls back to the longest that fits in `room_left`, or `None`.
fn fit_pushed(patch: &Patch, share: usize, room_left: usize) -> Option<String> {
    // The limits are numbers of items per list, so each description is no longer than the last.
    let mut over_share = None;
    for limit in [50, 5, 1] {
        let description = describe_patch("Pushed patch", patch, limit);
        if description.len() > room_left {
            continue;
        }
        if description.len() <= share {
            return Some(description);
        }
        over_share.get_or_insert(description);
    }
    over_share
}

fn describe_patch(title: &str, patch: &Patch, limit: usize) -> String {
    let place = match &patch.roots[..] {
        [] => format_count(patch.files.len(), "file"),
        [root] => code(root),
        [root, others @ ..] => format!(
            "{} and {}",
            code(root),
            format_count(others.len(), "more root")
        ),
    };
    let rule = code(&patch.rule);
    let safety = describe_safety(patch);
    let mut text = format!("#### {title} for {place}\n\n{rule} · {safety}\n\n");

    // Omit the predicted plans of an unsafe patch, since they are not reliable.
    if patch.safety != Safety::Unsafe && !patch.plans.is_empty() {
        text += &bullet_list(&patch.plans, limit, |plan| describe_plan(plan, limit));
        if !patch.notes.is_empty() {
            // Remove the trailing blank line, so that the notes continue the same list.
            text.pop();
        }
    }

    if !patch.notes.is_empty() {
        text += &bullet_list(&patch.notes, limit, |note| prose(note));
    }
    text
}

/// Explains the patch's safety level.
///
/// The text makes a claim about the whole plan only if nothing else may be destroyed and all the
/// code was inspected.
fn describe_safety(patch: &Patch) -> &'static str {
    let is_known = patch
        .plans
        .iter()
        .all(|plan| plan.may_destroy.is_empty() && plan.not_inspected.is_empty());

    match patch.safety {
        Safety::Safe if is_known => "**safe**: the plan stays as it was.",
        Safety::Safe => "**safe**: the edit keeps the meaning of the code that was read.",
        Safety::State if is_known => "**state**: it moves or imports, and destroys nothing.",
        Safety::State => "**state**: the edit moves or imports.",
        Safety::Unsafe => "**unsafe**: judge it before you apply it.",
    }
}

fn describe_plan(plan: &Plan, limit: usize) -> String {
    let root = code(&plan.root);
    let mut text = format!("The plan of {root} will show: {}.", prose(&plan.summary()));

    let mut updates: Vec<String> = plan
        .updates
        .iter()
        .take(limit)
        .map(|update| code(update))
        .collect();
    if updates.is_empty() {
        return text;
    }

    if plan.updates.len() > limit {
        updates.push("…".to_owned());
    }
    text += &format!(" Updates: {}.", updates.join(", "));
    text
}
