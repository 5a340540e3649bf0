//! Detects `set` blocks with duplicate `name` values, before `reshape` turns them into a list.
//!
//! The helm provider stored `set` blocks as an unordered set, so the order in which it applied them
//! was not the order in the file. In a list, the last item with a given name wins. If two blocks
//! have the same name, the patch can therefore change which value is deployed:
//!
//! ```hcl
//! set {
//!   name  = "image.tag"
//!   value = "1.0"
//! }
//! set {
//!   name  = "image.tag"
//!   value = "2.0"
//! }
//! ```
//!
//! A *caller* is a chain of `module` blocks that leads to this module. Names often come from
//! variables, so they are compared separately for each caller.

mod name;
mod named_block;

use super::Rewrite;
use crate::tables::context::{Context, address_of};
use crate::tables::draft::ParsedBlock;
use crate::tables::values::origins::visit_entry_points;
use crate::{Expr, HclMember, ParsedExpr};
use name::Name;
use named_block::{BlockNames, NamedBlock};

/// Marks the patch unsafe if two of the blocks in `members` may have the same name.
///
/// `key` is the argument that contains a block's name, which is `name` for helm's `set`.
pub fn check(rewrite: &mut Rewrite, members: &[&HclMember], key: &str) {
    let parsed = rewrite.parsed();
    let blocks = distinct_blocks(&parsed, members, key);
    let Some(name) = find_duplicate_name(rewrite.context, &blocks) else {
        return;
    };

    // Quote the name only if it is a literal in this resource. A name that comes from a variable
    // may be private.
    let display_name = match name {
        Name::Exact(name) if is_string_literal_in(&parsed, &name) => format!("`{name}`"),
        _ => "one name".to_owned(),
    };
    rewrite.concern = Some(format!(
        "`{}` may set {display_name} more than once in `{}`. The blocks were applied in an \
         order of the provider's, and in a list the last one wins. Keep only the value that is \
         live.",
        address_of(rewrite.block),
        members[0].name
    ));
}

/// Collects the blocks that have the argument `key`, and skips exact copies of an earlier block.
///
/// Copies are harmless: they set the same value, so their order does not matter.
fn distinct_blocks<'p>(
    parsed: &'p ParsedBlock,
    members: &[&'p HclMember],
    key: &str,
) -> Vec<NamedBlock<'p>> {
    let mut blocks: Vec<NamedBlock> = Vec::new();
    for member in members {
        if let Some(block) = NamedBlock::new(parsed, member, key)
            && !blocks.iter().any(|earlier| earlier.is_identical_to(&block))
        {
            blocks.push(block);
        }
    }
    blocks
}

/// Returns a name that may be set more than once, for at least one caller of the module.
fn find_duplicate_name(context: &Context, blocks: &[NamedBlock]) -> Option<Name> {
    // A single `dynamic` block can still repeat a name across its iterations.
    if blocks.len() < 2 && !blocks.iter().any(NamedBlock::is_dynamic) {
        return None;
    }

    // Evaluate all names as one list, so that values from different callers are never mixed. Each
    // result is one caller's list, with one element for each block.
    let name_expressions: Vec<String> = blocks.iter().map(NamedBlock::name_expression).collect();
    let lists_by_caller = context
        .directory
        .values_of(&format!("[{}]", name_expressions.join(", ")));
    let embedded_names: Vec<BlockNames> = blocks.iter().map(names_embedded_in_values).collect();

    let mut duplicate = None;
    visit_entry_points(context.directory, &mut |root| {
        for evaluated_list in &lists_by_caller {
            let mut names = Vec::new();
            for (index, block) in blocks.iter().enumerate() {
                names.push(block.names(evaluated_list.children.get(index), root));
            }
            names.extend_from_slice(&embedded_names);
            if duplicate.is_none() {
                duplicate = first_duplicate(&names);
            }
        }
    });
    duplicate
}

/// Returns the first name that a `dynamic` block may repeat, or that overlaps a later name.
fn first_duplicate(blocks: &[BlockNames]) -> Option<Name> {
    if let Some(block) = blocks.iter().find(|block| block.may_repeat) {
        return block.names.first().cloned();
    }

    let names: Vec<&Name> = blocks.iter().flat_map(|block| &block.names).collect();
    for (index, name) in names.iter().enumerate() {
        if names[index + 1..]
            .iter()
            .any(|later| name.may_overlap(later))
        {
            return Some((*name).clone());
        }
    }
    None
}

/// Collects the additional names that a block sets from inside its string literals.
///
/// helm splits a value at each unescaped comma, so this block sets both `a` and `b`:
///
/// ```hcl
/// set {
///   name  = "a"
///   value = "1,b=2"
/// }
/// ```
fn names_embedded_in_values(block: &NamedBlock) -> BlockNames {
    let mut names = Vec::new();
    for argument in &block.body.members {
        if !argument.source.contains(',') {
            continue;
        }
        let value = ParsedExpr::or_unknown(&argument.source);
        for text in value.tree.descendants().into_iter().filter_map(Expr::text) {
            names.extend(names_after_commas(text));
        }
    }
    BlockNames {
        names,
        may_repeat: false,
    }
}

/// Returns the name of each `,NAME=` assignment in `text`, unless its comma is escaped.
///
/// ```text
/// 1,b=2,c.d=3  ->  b, c.d
/// 1\,b=2       ->  (none)
/// ```
fn names_after_commas(text: &str) -> Vec<Name> {
    let mut names = Vec::new();
    let segments: Vec<&str> = text.split(',').collect();
    for pair in segments.windows(2) {
        let (before_comma, after_comma) = (pair[0], pair[1]);
        let is_escaped = before_comma.ends_with('\\');
        if !is_escaped
            && let Some((name, _)) = after_comma.split_once('=')
            && !name.is_empty()
            && name.chars().all(is_name_character)
        {
            names.push(Name::Exact(name.to_owned()));
        }
    }
    names
}

/// Returns whether a character can be part of a helm value path, such as `my-app.host_names[0]`.
fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "._-[]".contains(character)
}

/// Returns whether `name` appears as a quoted string literal in the resource's source.
fn is_string_literal_in(parsed: &ParsedBlock, name: &str) -> bool {
    // HCL escapes quotes and backslashes, and `{` may open an interpolation. With any of them, a
    // match in the source would not prove that the name is a literal.
    let may_need_escaping = name.contains(['"', '\\', '{']);
    !may_need_escaping && parsed.text.contains(&format!("\"{name}\""))
}
