//! Prints the *migrations file*, `regraft_migrations.tf`, which contains a directory's generated
//! blocks.
//!
//! `render` calls this once per directory, with the blocks of all edit sets. New blocks are
//! appended to any existing text, each under a comment that marks it as generated (see `marks`).

use std::collections::HashSet;

use super::blocks::{ImportBlock, StateBlock, Stub};
use super::engine_features::{self, Feature, feature_for_move};
use super::hoist::hoist_repeats;
use super::import_switch::SWITCH_VARIABLE;
use super::marks::{self, ID_SOURCE, NEEDS, NO_INSTANCES};
use super::transfer::resource_type;
use crate::lift::LiftedImport;
use crate::model::{Address, Module, STUB_MARK, Version, has_migrations_mark, split_reference};
use crate::patch::edit_set::NewTypes;
use crate::syntax::{Expr, ExprKind, TraversalStep, leading_bom, print, without_bom};

/// Returns the module's migrations file with these blocks added to its `existing` text.
pub(in crate::patch) fn extend_migrations_file(
    existing: &str,
    blocks: &[&StateBlock],
    module: &Module,
    new_types: &NewTypes,
) -> String {
    // Put the variable that turns imports off first. The stable sort keeps the order of the rest.
    let mut blocks = without_duplicates(blocks);
    blocks.sort_by_key(|block| !matches!(block, StateBlock::Switch));

    let mut imports = Vec::new();
    for block in &mut blocks {
        if let StateBlock::Import(block) = block {
            retype_in_import(&mut block.import, module, new_types);
            imports.push(&mut block.import);
        }
    }
    let locals = hoist_repeats(&mut imports, module);

    let mut text = with_header(existing, &blocks);
    if !locals.is_empty() {
        text += "\n";
        text += &marks::with_mark(&format!(
            "locals {{\n{}}}\n",
            print::assignments(&locals, 2)
        ));
    }
    for block in &blocks {
        text += "\n";
        text += &marks::with_mark(&format_block(block));
    }
    text
}

fn without_duplicates(blocks: &[&StateBlock]) -> Vec<StateBlock> {
    let mut seen_keys = HashSet::new();
    let mut unique_blocks = Vec::new();
    for &block in blocks {
        if seen_keys.insert(deduplication_key(block)) {
            unique_blocks.push(block.clone());
        }
    }
    unique_blocks
}

/// Returns the key by which blocks are deduplicated. Only the first block with each key is written.
fn deduplication_key(block: &StateBlock) -> String {
    match block {
        StateBlock::Moved { from, to } => format!("moved {from} {to}"),
        StateBlock::Removed { from } => format!("removed {}", from.keyless()),
        StateBlock::Import(block) => format!("import {}", block.import.to.keyless()),
        StateBlock::Stub(stub) => format!("stub {}.{}", stub.old_type, stub.name),
        StateBlock::Switch => "switch".to_owned(),
    }
}

/// Updates an import's references to resources of the root that the same patch retypes.
fn retype_in_import(import: &mut LiftedImport, root: &Module, new_types: &NewTypes) {
    import.id = with_new_types(&import.id, root, new_types);
    if let Some(collection) = &mut import.for_each {
        *collection = with_new_types(collection, root, new_types);
    }
}

/// Rewrites references to retyped resources, such as `old_type.a.id` to `new_type.a.id`.
fn with_new_types(expr: &Expr, root: &Module, new_types: &NewTypes) -> Expr {
    let mut kind = expr
        .kind()
        .map(&mut |child| with_new_types(child, root, new_types));

    if let Some((first, steps)) = expr.as_reference()
        && let Some((address, _)) = split_reference(first, steps)
        && let Some(new_type) = new_types.get(&root.path, &address)
        && let ExprKind::Traversal(base, steps) = &mut kind
    {
        // The type comes second in `data.TYPE.NAME` and `resource.TYPE.NAME`, and otherwise first.
        if base.mentions("data") || base.mentions("resource") {
            steps[0] = TraversalStep::attr(new_type);
        } else {
            *base = Expr::name(new_type);
        }
    }

    kind.into()
}

/// Adds a header to the existing text, or raises the minimum versions in its header if the new
/// blocks need that. The result ends in a line break.
fn with_header(existing: &str, blocks: &[StateBlock]) -> String {
    // The header states one minimum version: that of the block with the newest feature.
    let feature = blocks
        .iter()
        .map(needed_feature)
        .max_by_key(|feature| feature.terraform)
        .unwrap_or(&engine_features::MOVED);
    let needs_line = format!(
        "{NEEDS}{} or OpenTofu {}, or later.",
        feature.terraform.short(),
        feature.opentofu.short()
    );

    if !has_migrations_mark(existing) {
        return prepend_header(existing, &needs_line);
    }

    let mut text = match existing.lines().find(|line| line.starts_with(NEEDS)) {
        Some(old_line) if stated_version(old_line) < Some(feature.terraform) => {
            existing.replacen(old_line, &needs_line, 1)
        }
        // The header already asks for a version that is new enough, or its line was deleted.
        _ => existing.to_owned(),
    };
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

/// Prepends a header to text that has none, such as the user's blocks that remain after a cleanup.
fn prepend_header(existing: &str, needs_line: &str) -> String {
    let content = without_bom(existing);
    let byte_order_mark = leading_bom(existing);

    let mut text = format!("{byte_order_mark}{}", marks::header(needs_line));
    if !content.trim().is_empty() {
        text += &format!("\n{}\n", content.trim_end());
    }
    text
}

/// Reads the version of Terraform from the header's line that starts with [`NEEDS`].
fn stated_version(needs_line: &str) -> Option<Version> {
    let version = needs_line.strip_prefix(NEEDS)?.split(' ').next()?;
    Version::parse(version)
}

fn needed_feature(block: &StateBlock) -> &'static Feature {
    match block {
        StateBlock::Moved { from, to } => feature_for_move(resource_type(from), resource_type(to)),
        StateBlock::Stub(_) => &engine_features::STUB,
        // The releases that support `removed` also support every `import` that regraft writes.
        StateBlock::Removed { .. } | StateBlock::Import(_) | StateBlock::Switch => {
            &engine_features::REMOVED
        }
    }
}

fn format_block(block: &StateBlock) -> String {
    match block {
        StateBlock::Moved { from, to } => format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n"),
        StateBlock::Removed { from } => format_removed(from),
        StateBlock::Import(block) => format_id_comment(block) + &format_import(&block.import),
        StateBlock::Stub(stub) => format_stub(stub),
        StateBlock::Switch => format!(
            r#"variable "{SWITCH_VARIABLE}" {{
  description = "Set to false where the objects do not exist yet."
  type        = bool
  default     = true
}}
"#
        ),
    }
}

/// Prints a `removed` block that forgets an address, and keeps its object.
pub(super) fn format_removed(from: &Address) -> String {
    // Terraform rejects instance keys in `removed`: `a.b` is valid there, but `a.b[0]` is not.
    let from = from.keyless();
    format!("removed {{\n  from = {from}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}

pub(super) fn format_import(import: &LiftedImport) -> String {
    let mut body = String::new();
    if let Some(collection) = &import.for_each {
        body += &print::assignments(&[("for_each".to_owned(), collection.clone())], 2);
        body += "\n";
    }

    let arguments = [
        // `Expr::name` prints its text verbatim, so the address gets no quotes.
        ("to".to_owned(), Expr::name(&import.to.to_string())),
        ("id".to_owned(), import.id.clone()),
    ];
    body += &print::assignments(&arguments, 2);

    format!("import {{\n{body}}}\n")
}

fn format_id_comment(block: &ImportBlock) -> String {
    if block.import.is_empty() {
        format_comment(NO_INSTANCES)
    } else {
        format_comment(&format!("{ID_SOURCE} {}.", block.id_source))
    }
}

/// Formats `text` as `#` comment lines, wrapped to the file's width.
fn format_comment(text: &str) -> String {
    let mut comment = String::new();
    let mut line = "#".to_owned();

    for word in text.split_whitespace() {
        // `<` leaves one column for the space before the word.
        let fits = line.len() + word.len() < print::WIDTH;
        if !fits && line != "#" {
            comment += &line;
            comment += "\n";
            line = "#".to_owned();
        }
        line += " ";
        line += word;
    }

    comment + &line + "\n"
}

/// Prints a stub: a resource with `count = 0` and `prevent_destroy`, which fails the plan while the
/// state still contains the old address.
fn format_stub(stub: &Stub) -> String {
    let Stub {
        old_type,
        name,
        new_type,
        ..
    } = stub;
    let meta_arguments = match &stub.provider {
        // The padding aligns the two `=` signs, as `terraform fmt` does.
        Some(provider) => format!("count    = 0\n  provider = {provider}"),
        None => "count = 0".to_owned(),
    };

    let required: Vec<&str> = stub.required.iter().map(String::as_str).collect();
    let mut body = format_required_block(&required, 2);
    if !body.is_empty() {
        body += "\n";
    }

    format!(
        r#"resource "{old_type}" "{name}" {{
  {STUB_MARK}{new_type}
  # This fails the plan until `regraft state rewrite` has changed the type in the state.
  {meta_arguments}

{body}  lifecycle {{
    prevent_destroy = true
  }}
}}
"#
    )
}

/// A nested block that a stub must have, and the entries below it.
struct RequiredBlock<'e> {
    kind: &'e str,
    entries: Vec<&'e str>,
}

/// Prints the required blocks and arguments of a stub.
///
/// Each entry is the dotted path of a block, or `path = HCL` for an argument. For example,
/// `spec.size = 1` is printed as:
///
/// ```hcl
/// spec {
///   size = 1
/// }
/// ```
fn format_required_block(entries: &[&str], indent: usize) -> String {
    let mut arguments = Vec::new();
    let mut blocks: Vec<RequiredBlock> = Vec::new();

    for entry in entries {
        // Split off the first name. It ends at `.` for a nested entry, or at the space before `=`.
        let (name, rest) = entry.split_at(entry.find(['.', ' ']).unwrap_or(entry.len()));
        if let Some(value) = rest.strip_prefix(" = ") {
            arguments.push((name.to_owned(), Expr::name(value)));
            continue;
        }

        let existing_position = blocks.iter().position(|block| block.kind == name);
        let position = existing_position.unwrap_or(blocks.len());
        if existing_position.is_none() {
            blocks.push(RequiredBlock {
                kind: name,
                entries: Vec::new(),
            });
        }
        if let Some(nested_entry) = rest.strip_prefix('.') {
            blocks[position].entries.push(nested_entry);
        }
    }

    let margin = " ".repeat(indent);
    let mut text = print::assignments(&arguments, indent);
    for RequiredBlock { kind, entries } in blocks {
        let body = format_required_block(&entries, indent + 2);
        if body.is_empty() {
            text += &format!("{margin}{kind} {{}}\n");
        } else {
            text += &format!("{margin}{kind} {{\n{body}{margin}}}\n");
        }
    }
    text
}
