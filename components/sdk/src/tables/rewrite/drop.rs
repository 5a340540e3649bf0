//! Implements the `drop` operation, which removes an argument or a block.
//!
//! If all of the entry's `when` conditions are about the dropped item itself, they act as a filter.
//! With `path = "log"` and a condition that `log.enabled` is `false`:
//!
//! ```hcl
//! log { enabled = false } # removed
//! log { enabled = true }  # kept
//! ```

use super::{PatchResult, Rewrite, misfit, sites};
use crate::tables::draft::ParsedBlock;
use crate::tables::entry::{Condition, Entry, names};
use crate::tables::values::{Truth, conditions};
use crate::{ExpressionKind, HclBody, HclChange, HclMember, HclStep, ParsedExpr};

/// Removes the arguments or blocks that a `drop` entry matches.
pub fn apply(rewrite: &mut Rewrite, entry: &Entry) -> PatchResult {
    let name = entry.name();
    // A condition's path is relative to the parent, so its first name is a member there.
    let is_about_itself = |condition: &Condition| names(&condition.path)[0] == name;
    if !entry.when.is_empty() && entry.when.iter().all(is_about_itself) {
        return drop_matching_items(rewrite, entry);
    }

    for site in sites::find_all(rewrite, entry)? {
        rewrite.edit(&site, &[name], HclChange::Remove)?;
    }
    Ok(())
}

/// Removes each argument, block or list item that is certain to satisfy the entry's conditions.
///
/// The others are kept, for later entries to handle.
fn drop_matching_items(rewrite: &mut Rewrite, entry: &Entry) -> PatchResult {
    let parsed = rewrite.parsed();
    let mut paths = Vec::new();
    for parent in parsed.body.bodies_at(&names(entry.parent())) {
        for member in parent.named(entry.name()) {
            if entry
                .when
                .iter()
                .all(|condition| member_satisfies(rewrite, &parsed, member, condition))
            {
                rewrite.record_location(member.name_span);
                paths.push(path_of(parent, member));
                continue;
            }

            // The member as a whole does not match, so test each object in its value separately.
            for item in &member.bodies {
                if entry
                    .when
                    .iter()
                    .all(|condition| body_satisfies(rewrite, &parsed, item, condition))
                {
                    rewrite.record_location(member.name_span);
                    if !is_list_of_objects(member) {
                        return misfit("It holds such an item, in more than a plain list.");
                    }
                    paths.push(item.path.clone());
                }
            }
        }
    }

    // Remove from the end backwards, so that the indexes in the remaining paths stay valid.
    for path in paths.iter().rev() {
        rewrite.edit(path, &[], HclChange::Remove)?;
    }
    Ok(())
}

/// Returns whether `member` as a whole is certain to satisfy `condition`.
///
/// The condition's path starts with the member's name. If it continues, as in `log.enabled`, every
/// body of the member must satisfy it.
fn member_satisfies(
    rewrite: &Rewrite,
    parsed: &ParsedBlock,
    member: &HclMember,
    condition: &Condition,
) -> bool {
    if !condition.path.contains('.') {
        return conditions::evaluate_on_members(rewrite.context, condition, parsed, &[member])
            == Truth::Yes;
    }

    !member.is_opaque
        && !member.bodies.is_empty()
        && member
            .bodies
            .iter()
            .all(|body| body_satisfies(rewrite, parsed, body, condition))
}

/// Returns whether one body of a member satisfies a condition on a nested path, like `log.enabled`.
fn body_satisfies(
    rewrite: &Rewrite,
    parsed: &ParsedBlock,
    body: &HclBody,
    condition: &Condition,
) -> bool {
    let Some((_, inner_path)) = condition.path.split_once('.') else {
        return false;
    };
    let relative_condition = Condition {
        path: inner_path.to_owned(),
        ..condition.clone()
    };
    conditions::evaluate(rewrite.context, &relative_condition, parsed, body) == Truth::Yes
}

/// Returns whether the member's value is a list literal that contains only object literals.
fn is_list_of_objects(member: &HclMember) -> bool {
    let list = ParsedExpr::or_unknown(&member.source).tree;
    list.kind == ExpressionKind::Sequence
        && list
            .children
            .iter()
            .all(|item| item.kind == ExpressionKind::Object)
}

/// Returns a path that selects only `member`, even if sibling blocks have the same name.
fn path_of(parent: &HclBody, member: &HclMember) -> Vec<HclStep> {
    match member.bodies.first() {
        Some(body) if member.is_block() => body.path.clone(),
        _ => parent.path_to(&[&member.name]),
    }
}
