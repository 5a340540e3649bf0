//! Finds two blocks that may give the same name.
//!
//! helm's `set` blocks were applied in an order of the provider's. As a list, the last of two with
//! one name wins, so the patch may change which value is live.

mod name;
mod named_block;

use super::Rewrite;
use crate::tables::context::{Context, address_of};
use crate::tables::draft::ParsedBlock;
use crate::tables::values::origins::visit_entry_points;
use crate::{Expr, HclMember, ParsedExpr};
use name::Name;
use named_block::{NamedBlock, Names};

/// Marks the patch unsafe if two of these blocks may have the same value in their argument `key`.
pub fn check(rewrite: &mut Rewrite, members: &[&HclMember], key: &str) {
    let parsed = rewrite.parsed();
    let blocks = distinct_blocks(&parsed, members, key);
    let Some(name) = find_clash(rewrite.context, &blocks) else {
        return;
    };

    // A name from a variable may be private, so only one that this block spells out is shown.
    let shown = match name {
        Name::Whole(name) if is_spelt_out(&parsed, &name) => format!("`{name}`"),
        _ => "one name".to_owned(),
    };
    rewrite.concern = Some(format!(
        "`{}` may set {shown} more than once in `{}`. The blocks were applied in an order of the \
         provider's, and in a list the last one wins. Keep only the value that is live.",
        address_of(rewrite.block),
        members[0].name
    ));
}

/// Two blocks that say the same are one item of a set, and harmless in a list.
fn distinct_blocks<'p>(
    parsed: &'p ParsedBlock,
    members: &[&'p HclMember],
    key: &str,
) -> Vec<NamedBlock<'p>> {
    let mut blocks: Vec<NamedBlock> = Vec::new();
    for member in members {
        if let Some(block) = NamedBlock::new(parsed, member, key)
            && !blocks.iter().any(|earlier| earlier.says_the_same(&block))
        {
            blocks.push(block);
        }
    }
    blocks
}

fn find_clash(context: &Context, blocks: &[NamedBlock]) -> Option<Name> {
    if blocks.len() < 2 && !blocks.iter().any(NamedBlock::is_dynamic) {
        return None;
    }

    // It is one question, so that each answer holds the names of one caller.
    let questions: Vec<String> = blocks.iter().map(NamedBlock::question).collect();
    let answers = context
        .directory
        .values_of(&format!("[{}]", questions.join(", ")));
    let in_values: Vec<Names> = blocks.iter().map(names_in_values).collect();

    let mut clash = None;
    visit_entry_points(context.directory, &mut |root| {
        for answer in &answers {
            let mut names = Vec::new();
            for (index, block) in blocks.iter().enumerate() {
                names.push(block.names(answer.children.get(index), root));
            }
            names.extend_from_slice(&in_values);
            if clash.is_none() {
                clash = first_clash(&names);
            }
        }
    });
    clash
}

fn first_clash(blocks: &[Names]) -> Option<Name> {
    if let Some(block) = blocks.iter().find(|block| block.may_repeat) {
        return block.all.first().cloned();
    }

    let all: Vec<&Name> = blocks.iter().flat_map(|block| &block.all).collect();
    for (index, name) in all.iter().enumerate() {
        if all[index + 1..].iter().any(|later| name.may_overlap(later)) {
            return Some((*name).clone());
        }
    }
    None
}

/// A value such as `"1,b=2"` sets `b` too, unless the comma is escaped.
fn names_in_values(block: &NamedBlock) -> Names {
    let mut all = Vec::new();
    for argument in &block.body.members {
        if !argument.source.contains(',') {
            continue;
        }
        let value = ParsedExpr::or_unknown(&argument.source);
        for text in value.tree.descendants().into_iter().filter_map(Expr::text) {
            all.extend(names_after_commas(text));
        }
    }
    Names {
        all,
        may_repeat: false,
    }
}

fn names_after_commas(text: &str) -> Vec<Name> {
    let mut names = Vec::new();
    for (before, part) in text.split(',').zip(text.split(',').skip(1)) {
        if !before.ends_with('\\')
            && let Some((name, _)) = part.split_once('=')
            && !name.is_empty()
            && name.chars().all(is_name_character)
        {
            names.push(Name::Whole(name.to_owned()));
        }
    }
    names
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "._-[]".contains(character)
}

fn is_spelt_out(parsed: &ParsedBlock, name: &str) -> bool {
    !name.contains(['"', '\\', '{']) && parsed.text.contains(&format!("\"{name}\""))
}
