//! Finds an import that always runs, to a resource that a condition can switch off. The plan fails
//! wherever the resource is off.
//!
//! ```hcl
//! resource "aws_instance" "web" {
//!   count = var.enabled ? 1 : 0
//! }
//! import {
//!   to = aws_instance.web[0]
//!   id = "i-1"
//! }
//! ```
//!
//! The patch gives the import a `for_each` that is empty under the same condition.

use regraft_sdk::address::{AddressPattern, Key};
use regraft_sdk::{
    Block, Directory, Edit, Expr, ExpressionKind, Finding, Fix, Patch, Safety, Severity,
};

use crate::support::block_index::BlockIndex;
use crate::support::context::Context;
use crate::support::hcl::{insert_at, trailing_indent};
use crate::support::imports::Import;
use crate::support::tree::{DeclaredBlock, ModuleTree, Resolution};

pub const ID: &str = "terraform/unguarded-import";
pub const PAGE: &str = include_str!("unguarded_import.md");

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    let tree = context.tree();
    let blocks = BlockIndex::new(tree);

    for import in context.imports() {
        // A `for_each` that is not constant gives no known instance, and may be the guard.
        let Some(instance) = import.known_instances().first() else {
            continue;
        };
        if !matches!(tree.resolve(&instance.to), Resolution::MayExist) {
            continue;
        }

        let conditional = find_conditional_blocks(tree, &instance.to);
        let Some(outermost) = conditional.first() else {
            continue;
        };
        let Some(declaration) = tree.declaration(outermost) else {
            continue;
        };

        let fix = match guard_import(context.directory, &blocks, import, &conditional) {
            Some(edit) => Patch::new(vec![edit]).safety(Safety::State).into(),
            None => advise_guard(),
        };
        findings.push(report(import, outermost, &declaration, fix));
    }
}

/// Returns the calls on the way to an instance, and its resource, that can be switched off.
fn find_conditional_blocks(tree: &ModuleTree, instance: &AddressPattern) -> Vec<AddressPattern> {
    let mut conditional = Vec::new();
    for index in 0..instance.len() {
        let block = instance.through(index);
        if let Some(repetition) = tree.evaluate_repetition(&block)
            && can_be_switched_off(&repetition)
        {
            conditional.push(block);
        }
    }
    conditional
}

/// Returns whether a `count` or `for_each` is a conditional with a branch that gives no instance.
fn can_be_switched_off(repetition: &Expr) -> bool {
    if repetition.kind == ExpressionKind::Conditional {
        return repetition.children.iter().skip(1).any(gives_no_instance);
    }
    repetition.calls("toset") && repetition.children.iter().any(can_be_switched_off)
}

fn gives_no_instance(value: &Expr) -> bool {
    if value.calls("toset") || value.calls("tomap") {
        return value.children.iter().all(gives_no_instance);
    }
    value.is_empty() || Key::from_value(value) == Some(Key::Number(0))
}

/// Builds the edit that gives an import the condition of its resource. Returns `None` unless there
/// is just one condition, and it is written in this directory.
fn guard_import(
    directory: &Directory,
    blocks: &BlockIndex,
    import: &Import,
    conditional: &[AddressPattern],
) -> Option<Edit> {
    let [address] = conditional else { return None };
    if address.len() != 1 || import.for_each_source().is_some() {
        return None;
    }

    let block = blocks.get(address)?;
    let condition = read_condition(directory, &block)?;
    // A `for` expression gives a tuple. A conditional would give a list, which OpenTofu rejects.
    let argument = format!("for_each = [for i in [0] : i if {condition}]");
    prepend_argument(directory, &import.block, &argument)
}

/// Returns the source of the condition under which a block has instances.
fn read_condition(directory: &Directory, block: &Block) -> Option<String> {
    let attribute = block.attribute("count").or(block.attribute("for_each"))?;
    let repetition = directory.written(block, attribute)?;
    if repetition.kind != ExpressionKind::Conditional {
        return None;
    }
    let [test, if_true, if_false] = &repetition.children[..] else {
        return None;
    };

    let text = directory.text(&block.path)?;
    let test = text.get(test.span.range())?;
    if test.contains('\n') {
        return None;
    }
    match (gives_no_instance(if_true), gives_no_instance(if_false)) {
        (false, true) => Some(test.to_owned()),
        (true, false) => Some(format!("!({test})")),
        _ => None,
    }
}

/// Inserts an argument as the first line of a block. It goes right after the line of the brace, so
/// that a comment stays with the argument that it is about.
fn prepend_argument(directory: &Directory, block: &Block, argument: &str) -> Option<Edit> {
    let text = directory.text(&block.path)?;
    let first_argument = block.attributes.first()?.span.start;
    let before_arguments = text.get(..first_argument as usize)?;
    let indent = trailing_indent(before_arguments)?;

    let after_header = before_arguments.get(block.header.end as usize..)?;
    let line_end = block.header.end + after_header.find(['\r', '\n'])? as u32;
    Some(insert_at(
        block,
        line_end,
        format!("\n{indent}{argument}\n"),
    ))
}

fn report(
    import: &Import,
    conditional: &AddressPattern,
    declaration: &DeclaredBlock,
    fix: Fix,
) -> Finding {
    let name = conditional.keyless();
    let message = format!(
        "The import to `{}` always runs, so the plan fails wherever `{name}` is switched off",
        import.to
    );
    Finding::new(ID, Severity::Warning, import.location(), message, fix)
        .about(import.to.keyless())
        .related(
            declaration.location.clone(),
            format!("`{name}` is conditional"),
        )
}

fn advise_guard() -> Fix {
    Fix::Manual("Give the import a `for_each` that is empty under the same condition.".to_owned())
}
