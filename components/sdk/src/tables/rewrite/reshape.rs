//! Implements the `reshape` operation, which converts between block syntax and argument syntax.
//!
//! Blocks become an object or a list of objects, or a list becomes blocks. The host performs the
//! conversion, and this module chooses where and checks that it is safe. With `as = "list"`:
//!
//! ```text
//! set { name = "a" }  ->  set = [{ name = "a" }]
//! ```

use super::{PatchResult, Rewrite, repeats, sites};
use crate::tables::entry::{Entry, Reshape, Shape, split_last};
use crate::tables::values::properties::{Chance, nullness};
use crate::{
    BlockShape, ExpressionKind, HclBody, HclChange, HclMember, HclShape, ParsedExpr, Reshaping,
};

/// Applies a `reshape` entry wherever its path still has the old syntax.
pub fn apply(rewrite: &mut Rewrite, entry: &Entry, reshape: &Reshape) -> PatchResult {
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

        // Tie this edit to the earlier edits that reshaped nested blocks. An object cannot contain
        // blocks, so applying this edit alone would produce invalid HCL.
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

/// Rewrites a non-literal list so that it can be the `for_each` of a `dynamic` block.
///
/// `for_each` rejects null, so a nullable value gets a guard. If the blocks need each element's
/// index, the value is converted to a list, because the keys of a set are not indexes.
///
/// ```text
/// var.ips  ->  tolist(var.ips == null ? [] : var.ips)
/// ```
fn prepare_for_each(
    rewrite: &mut Rewrite,
    body: &HclBody,
    name: &str,
    needs_positions: bool,
) -> PatchResult {
    let Some(argument) = body.argument(name) else {
        return Ok(());
    };
    let list = ParsedExpr::or_unknown(&argument.source);
    // The host writes plain blocks for a literal list, and a literal null has no items.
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
