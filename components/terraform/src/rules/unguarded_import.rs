//! Finds an unconditional import whose target has a conditional `count` or `for_each`. The plan
//! fails whenever the condition disables the resource.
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
use crate::support::context::RuleContext;
use crate::support::hcl::{insert_at, trailing_indent};
use crate::support::imports::Import;
use crate::support::tree::{DeclaredBlock, ModuleTree, Resolution};

pub const ID: &str = "terraform/unguarded-import";
pub const PAGE: &str = include_str!("unguarded_import.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let tree = context.tree();
    let blocks = BlockIndex::new(tree);

    for import in context.imports() {
        // Skip an import with no known instances. Its `for_each` is either empty or not constant,
        // and so may already be the guard.
        let Some(instance) = import.known_instances().first() else {
            continue;
        };
        // A target that certainly exists needs no guard, and other rules report one that does not.
        if !matches!(tree.resolve(&instance.to), Resolution::MayExist) {
            continue;
        }

        let conditional_blocks = find_conditional_blocks(tree, &instance.to);
        let Some(outermost_block) = conditional_blocks.first() else {
            continue;
        };
        let Some(declaration) = tree.declaration(outermost_block) else {
            continue;
        };

        let fix = match build_import_guard(context.directory, &blocks, import, &conditional_blocks)
        {
            Some(edit) => Patch::new(vec![edit]).safety(Safety::State).into(),
            None => advise_guard(),
        };
        findings.push(report(import, outermost_block, &declaration, fix));
    }
}

/// Returns the module calls and the resource in the address `instance` that a condition can
/// disable, outermost first.
fn find_conditional_blocks(tree: &ModuleTree, instance: &AddressPattern) -> Vec<AddressPattern> {
    let mut conditional_blocks = Vec::new();
    for index in 0..instance.len() {
        let block = instance.through(index);
        if let Some(repetition) = tree.evaluate_repetition(&block)
            && can_be_disabled(&repetition)
        {
            conditional_blocks.push(block);
        }
    }
    conditional_blocks
}

/// Returns whether a `count` or `for_each` is a conditional with a branch that creates no
/// instances, such as `var.on ? 1 : 0` or `toset(var.on ? ["a"] : [])`.
fn can_be_disabled(repetition: &Expr) -> bool {
    if repetition.kind == ExpressionKind::Conditional {
        // The first child is the condition, and the other two are the branches.
        return repetition.children.iter().skip(1).any(creates_no_instances);
    }
    repetition.calls("toset") && repetition.children.iter().any(can_be_disabled)
}

/// Returns whether a value is `0` or an empty collection, possibly inside `toset` or `tomap`.
fn creates_no_instances(value: &Expr) -> bool {
    if value.calls("toset") || value.calls("tomap") {
        return value.children.iter().all(creates_no_instances);
    }
    value.is_empty() || Key::from_value(value) == Some(Key::Number(0))
}

/// Builds an edit that makes the import depend on the same condition as its resource.
///
/// ```hcl
/// count    = var.enabled ? 1 : 0                # in the resource
/// for_each = [for i in [0] : i if var.enabled]  # added to the import
/// ```
///
/// Returns `None` unless there is exactly one condition, that condition is in this directory, and
/// the import has no `for_each` yet.
fn build_import_guard(
    directory: &Directory,
    blocks: &BlockIndex,
    import: &Import,
    conditional_blocks: &[AddressPattern],
) -> Option<Edit> {
    let [address] = conditional_blocks else {
        return None;
    };
    // An address of one segment is declared in this directory. A condition in a child module may
    // use variables that the import cannot see.
    if address.len() != 1 || import.for_each_source().is_some() {
        return None;
    }

    let block = blocks.get(address)?;
    let condition = read_condition(directory, &block)?;
    // Use a `for` expression, which evaluates to a tuple. A conditional would evaluate to a list,
    // which OpenTofu rejects here.
    let argument = format!("for_each = [for i in [0] : i if {condition}]");
    prepend_argument(directory, &import.block, &argument)
}

/// Returns the source of the condition under which a block has instances.
///
/// ```text
/// count = var.on ? 1 : 0   ->  var.on
/// count = var.off ? 0 : 1  ->  !(var.off)
/// ```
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
    // The condition is copied into a one-line `for` expression.
    if test.contains('\n') {
        return None;
    }
    match (
        creates_no_instances(if_true),
        creates_no_instances(if_false),
    ) {
        (false, true) => Some(test.to_owned()),
        (true, false) => Some(format!("!({test})")),
        // Both branches create instances, or neither does.
        _ => None,
    }
}

/// Builds an edit that inserts `argument` as the first line of a block.
///
/// The new line directly follows the line with the opening brace, so that it does not separate the
/// first argument from a comment above it.
fn prepend_argument(directory: &Directory, block: &Block, argument: &str) -> Option<Edit> {
    let text = directory.text(&block.path)?;
    let first_argument = block.attributes.first()?.span.start;
    let before_arguments = text.get(..first_argument as usize)?;
    // Give up if the first argument does not start its line, as in a one-line block.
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
    conditional_block: &AddressPattern,
    declaration: &DeclaredBlock,
    fix: Fix,
) -> Finding {
    let name = conditional_block.keyless();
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
