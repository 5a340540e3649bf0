//! `reshape`: blocks become an object or a list of objects, or a list becomes blocks.

use super::{Done, Rewrite, repeats, sites};
use crate::tables::entry::{Entry, Reshape, Shape, split_last};
use crate::tables::values::properties::{Chance, nullness};
use crate::{
    BlockShape, ExpressionKind, HclBody, HclChange, HclMember, HclShape, ParsedExpr, Reshaping,
};

pub fn apply(rewrite: &mut Rewrite, entry: &Entry, reshape: &Reshape) -> Done {
    let old_name = entry.name();
    let new_name = split_last(&reshape.to).1;
    let starts_as_blocks = !matches!(reshape.shape, Shape::Blocks { .. });

    for site in sites::find(rewrite, entry, &|member| {
        member.is_block() == starts_as_blocks
    })? {
        let parsed = rewrite.parsed();
        let Some(body) = parsed.body.find_body(&site) else {
            continue;
        };
        if let Some(key) = &reshape.key {
            let mut members: Vec<&HclMember> = body.members.iter().collect();
            members.retain(|member| member.name == old_name || member.name == new_name);
            repeats::check(rewrite, &members, key);
        }

        // An object holds no blocks, so this edit cannot land without those that reshaped them.
        if entry.has_reshaped_parts() {
            for member in body.named(old_name) {
                rewrite.draft.share_changes_in(member.span);
            }
        }

        let shape = match &reshape.shape {
            Shape::Object => HclShape::Object,
            Shape::List => HclShape::Sequence,
            Shape::Blocks { item, position } => {
                prepare_for_each(rewrite, body, old_name, position.is_some())?;
                HclShape::Blocks(BlockShape {
                    item: item.clone(),
                    position: position.clone(),
                })
            }
        };
        let name = new_name.to_owned();
        rewrite.edit(
            &site,
            &[old_name],
            HclChange::Reshape(Reshaping { name, shape }),
        )?;
    }
    Ok(())
}

/// A list that is not written out becomes the `for_each` of a `dynamic` block. That takes no null,
/// and the key of a set's element is no position.
fn prepare_for_each(
    rewrite: &mut Rewrite,
    body: &HclBody,
    name: &str,
    needs_positions: bool,
) -> Done {
    let Some(argument) = body.argument(name) else {
        return Ok(());
    };
    let list = ParsedExpr::or_unknown(&argument.source);
    if matches!(
        list.tree.kind,
        ExpressionKind::Sequence | ExpressionKind::Null
    ) {
        return Ok(());
    }

    let mut collection = list.source.clone();
    if nullness(rewrite.context, &list) != Chance::Never {
        collection = format!("{0} == null ? [] : {0}", list.operand());
    }
    if needs_positions {
        collection = format!("tolist({collection})");
    }
    rewrite.edit(&body.path, &[name], HclChange::Set(collection))
}
