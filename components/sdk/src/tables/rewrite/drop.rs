//! `drop`: takes an argument or a block out.

use super::{Done, Rewrite, misfit, sites};
use crate::tables::draft::ParsedBlock;
use crate::tables::entry::{Condition, Entry, names};
use crate::tables::values::{Truth, conditions};
use crate::{ExpressionKind, HclBody, HclChange, HclMember, HclStep, ParsedExpr};

pub fn apply(rewrite: &mut Rewrite, entry: &Entry) -> Done {
    let name = entry.name();
    let is_about_itself = |condition: &Condition| names(&condition.path)[0] == name;
    if !entry.when.is_empty() && entry.when.iter().all(is_about_itself) {
        return drop_those_that_fit(rewrite, entry);
    }

    for site in sites::find_all(rewrite, entry)? {
        rewrite.edit(&site, &[name], HclChange::Remove)?;
    }
    Ok(())
}

/// Takes out each argument or block that surely meets the conditions on itself. The rest is left to
/// later entries.
fn drop_those_that_fit(rewrite: &mut Rewrite, entry: &Entry) -> Done {
    let parsed = rewrite.parsed();
    let mut paths = Vec::new();
    for holder in parsed.body.bodies_at(&names(entry.parent())) {
        for member in holder.named(entry.name()) {
            let mut conditions = entry.when.iter();
            if conditions.all(|condition| fits(rewrite, &parsed, member, condition)) {
                rewrite.found_at(member.name_span);
                paths.push(path_of(holder, member));
                continue;
            }

            // The items of a list go one by one, as blocks do.
            for item in &member.bodies {
                let mut conditions = entry.when.iter();
                if conditions.all(|condition| body_fits(rewrite, &parsed, item, condition)) {
                    rewrite.found_at(member.name_span);
                    if !is_list_of_objects(member) {
                        return misfit("It holds such an item, in more than a plain list.");
                    }
                    paths.push(item.path.clone());
                }
            }
        }
    }

    for path in paths.iter().rev() {
        rewrite.edit(path, &[], HclChange::Remove)?;
    }
    Ok(())
}

/// The first name of the condition's path is the member's own.
fn fits(
    rewrite: &Rewrite,
    parsed: &ParsedBlock,
    member: &HclMember,
    condition: &Condition,
) -> bool {
    if !condition.path.contains('.') {
        return conditions::holds_for(rewrite.context, condition, parsed, &[member]) == Truth::Yes;
    }

    let mut bodies = member.bodies.iter();
    !member.is_opaque
        && !member.bodies.is_empty()
        && bodies.all(|body| body_fits(rewrite, parsed, body, condition))
}

/// Tells whether a condition on something inside a member holds in one of the member's bodies.
fn body_fits(
    rewrite: &Rewrite,
    parsed: &ParsedBlock,
    body: &HclBody,
    condition: &Condition,
) -> bool {
    let Some((_, inner_path)) = condition.path.split_once('.') else {
        return false;
    };
    let inner = Condition {
        path: inner_path.to_owned(),
        ..condition.clone()
    };
    conditions::holds(rewrite.context, &inner, parsed, body) == Truth::Yes
}

fn is_list_of_objects(member: &HclMember) -> bool {
    let list = ParsedExpr::or_unknown(&member.source).tree;
    let mut items = list.children.iter();
    list.kind == ExpressionKind::Sequence && items.all(|item| item.kind == ExpressionKind::Object)
}

/// Returns the path of just this member. Other blocks may have its name.
fn path_of(holder: &HclBody, member: &HclMember) -> Vec<HclStep> {
    match member.bodies.first() {
        Some(body) if member.is_block() => body.path.clone(),
        _ => holder.path_to(&[&member.name]),
    }
}
