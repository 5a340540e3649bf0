//! Reads as little of a directory as may hold a wanted feature, and finds the features that depend
//! on what its blocks hold.

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Attribute, Block, Expr, ExpressionKind, Location};

use super::expressions;
use super::finder::{FeatureUse, Finder};
use super::paths::{find_by_path, wanted_paths};
use crate::support::context::Context;
use crate::support::engine::features::*;
use crate::support::hcl::{
    any_part, argument_source, evaluate, span_contains, strip_quotes, value_location,
};
use crate::support::refactoring::read_address;
use crate::support::tofu_files::is_tofu_file;

/// Every kind of top-level block.
const BLOCK_KINDS: [&str; 15] = [
    "resource",
    "data",
    "ephemeral",
    "module",
    "variable",
    "output",
    "locals",
    "provider",
    "terraform",
    "check",
    "action",
    "language",
    "moved",
    "removed",
    "import",
];

/// Finds each use of a feature that one of the directory's engines may lack.
pub(super) fn find_uses(context: &Context) -> Vec<FeatureUse> {
    let mut finder = Finder::new(context);
    let reads_all_code = needs_all_code(&finder);
    let blocks = if reads_all_code {
        context.directory.find(&BLOCK_KINDS, None)
    } else {
        context.directory.find(&wanted_paths(&finder), None)
    };

    for block in &blocks {
        find_by_path(&mut finder, block);
        find_in_block(&mut finder, block, &blocks);
    }
    find_wide_validations(&mut finder, &blocks);
    if reads_all_code {
        expressions::find_uses(&mut finder, &blocks);
    }
    finder.found
}

/// Returns whether the text suggests a wanted feature that may stand anywhere in the code.
fn needs_all_code(finder: &Finder) -> bool {
    let mut keywords = Vec::new();
    for (keyword, feature) in [("terraform_data", &TERRAFORM_DATA), ("_wo", &WRITE_ONLY)] {
        if finder.wants(feature) {
            keywords.push(keyword.to_owned());
        }
    }
    keywords.extend(expressions::keywords(finder).into_iter().map(str::to_owned));

    let Context {
        directory, files, ..
    } = finder.context;
    !directory.files_with(&keywords).is_empty()
        || files
            .iter()
            .any(|file| file.path.ends_with(".json") || is_tofu_file(&file.path))
}

/// Finds the features that depend on what a top-level block holds.
fn find_in_block(finder: &mut Finder, block: &Block, all_blocks: &[Block]) {
    // The host does not list a block that the shadowed `.tf` file declares too. So this one is
    // missing on Terraform.
    if is_tofu_file(&block.path) && matches!(block.kind.as_str(), "resource" | "module") {
        let caveat = "the file is ignored, so what it declares is missing or destroyed";
        finder.add_with_caveat(&TOFU_FILE, block.at(block.header), Some(caveat));
    }

    match block.kind.as_str() {
        "moved" => find_in_move(finder, block, all_blocks),
        "import" => find_in_import(finder, block),
        "resource" => find_in_resource(finder, block),
        "module" => find_in_call(finder, block, all_blocks),
        "terraform" => find_in_backend(finder, block),
        _ => {}
    }
}

fn find_in_move(finder: &mut Finder, block: &Block, all_blocks: &[Block]) {
    let (Some(from), Some(to)) = (read_address(block, "from"), read_address(block, "to")) else {
        return;
    };
    let header = block.at(block.header);

    if from.kind() != to.kind() && !from.is_call() && !to.is_call() {
        finder.add(&MOVED_ACROSS_TYPES, header.clone());
    }
    if from.kind() == "null_resource" && to.kind() == "terraform_data" {
        let caveat = if finder.context.base.declares(&from) {
            None
        } else {
            Some("it fails wherever the old resource is in the state")
        };
        finder.add_with_caveat(&MOVED_NULL_RESOURCE, header.clone(), caveat);
    }
    if finder.wants(&MOVED_ACROSS_PACKAGES)
        && (is_in_remote_module(&from, all_blocks) || is_in_remote_module(&to, all_blocks))
    {
        finder.add(&MOVED_ACROSS_PACKAGES, header);
    }
}

fn is_in_remote_module(address: &AddressPattern, all_blocks: &[Block]) -> bool {
    if let Some(outermost) = address.calls().first()
        && let Some(name) = outermost.call_name()
        && let Some(call) = all_blocks
            .iter()
            .find(|block| is_named(block, "module", name))
        && let Some(source) = argument_source(call, "source")
    {
        return source.starts_with('"') && !source.starts_with("\".");
    }
    false
}

fn find_in_import(finder: &mut Finder, block: &Block) {
    finder.add(&IMPORT_IN_CHILD, block.at(block.header));

    if let Some(id) = block.attribute("id") {
        add_if_any_part(
            finder,
            &IMPORT_ID_EXPRESSION,
            block,
            id,
            is_reference_or_call,
        );
    }
    if block.attribute("for_each").is_none()
        && let Some(to) = read_address(block, "to")
        && !to.is_exact()
    {
        finder.add(&IMPORT_VARIABLE_KEY, value_location(block, "to"));
    }
}

fn find_in_resource(finder: &mut Finder, block: &Block) {
    if block.label(0) == "terraform_data" {
        finder.add(&TERRAFORM_DATA, block.at(block.header));
    }
    if let Some(lifecycle) = block.child("lifecycle")
        && let Some(guard) = lifecycle.attribute("prevent_destroy")
    {
        add_if_any_part(
            finder,
            &COMPUTED_PREVENT_DESTROY,
            block,
            guard,
            is_reference,
        );
    }
    find_write_only(finder, block);
}

/// Finds write-only arguments by the conventional `_wo` at the end of their names. Only the
/// provider's schema could tell for certain.
fn find_write_only(finder: &mut Finder, block: &Block) {
    for attribute in &block.attributes {
        if attribute.name.ends_with("_wo") && attribute.source != "null" {
            let caveat = "it fails wherever the argument is not null";
            finder.add_with_caveat(&WRITE_ONLY, block.at(attribute.span), Some(caveat));
        }
    }
    for child in &block.children {
        find_write_only(finder, child);
    }
}

/// Finds an expression in the `source` or the `version` of a module call.
fn find_in_call(finder: &mut Finder, call: &Block, all_blocks: &[Block]) {
    for name in ["source", "version"] {
        let Some(attribute) = call.attribute(name) else {
            continue;
        };
        if is_plain_string(attribute) {
            continue;
        }
        let Some(value) = evaluate(finder.context.directory, &attribute.source) else {
            continue;
        };

        if any_part(&value, &|part| is_variable_without_const(part, all_blocks)) {
            finder.add(&VARIABLE_SOURCE, call.at(attribute.value_span));
        } else {
            add_if_any_part(
                finder,
                &COMPUTED_SOURCE,
                call,
                attribute,
                is_reference_or_call,
            );
        }
    }
}

fn is_variable_without_const(expr: &Expr, all_blocks: &[Block]) -> bool {
    let ["var", name] = expr.names()[..] else {
        return false;
    };
    !all_blocks
        .iter()
        .any(|block| is_named(block, "variable", name) && block.attribute("const").is_some())
}

fn find_in_backend(finder: &mut Finder, terraform: &Block) {
    let Some(backend) = terraform.child("backend") else {
        return;
    };
    for attribute in &backend.attributes {
        add_if_any_part(
            finder,
            &VARIABLE_BACKEND,
            terraform,
            attribute,
            is_reference,
        );
    }
}

/// Finds the references in a variable's validation to anything but that variable.
fn find_wide_validations(finder: &mut Finder, blocks: &[Block]) {
    if !finder.wants(&WIDE_VALIDATION) {
        return;
    }
    let variables: Vec<&Block> = blocks
        .iter()
        .filter(|block| block.kind == "variable")
        .collect();
    if !variables
        .iter()
        .any(|block| block.child("validation").is_some())
    {
        return;
    }

    let mut conditions = Vec::new();
    for variable in variables {
        for validation in variable.written("validation") {
            if let Some(condition) = validation.attribute("condition") {
                conditions.push(validation.at(condition.span));
            }
        }
    }

    for reference in finder.context.directory.references() {
        if reference.holder.starts_with("var.")
            && reference.target != reference.holder
            && lies_in_any(&reference.location, &conditions)
        {
            finder.add(&WIDE_VALIDATION, reference.location);
        }
    }
}

fn lies_in_any(inner: &Location, places: &[Location]) -> bool {
    places
        .iter()
        .any(|outer| outer.path == inner.path && span_contains(outer.span, inner.span))
}

/// Records a use of `feature` if `test` holds for any part of an argument's value.
fn add_if_any_part(
    finder: &mut Finder,
    feature: &'static Feature,
    block: &Block,
    attribute: &Attribute,
    test: fn(&Expr) -> bool,
) {
    if is_plain_string(attribute) || !finder.wants(feature) {
        return;
    }
    if let Some(value) = finder.context.directory.written(block, attribute)
        && any_part(&value, &test)
    {
        finder.add(feature, block.at(attribute.value_span));
    }
}

fn is_reference(expr: &Expr) -> bool {
    expr.names().len() > 1
}

fn is_reference_or_call(expr: &Expr) -> bool {
    is_reference(expr) || matches!(expr.kind, ExpressionKind::Call(_))
}

/// Returns whether an argument is one string, with nothing interpolated.
fn is_plain_string(attribute: &Attribute) -> bool {
    strip_quotes(&attribute.source).is_some_and(|text| !text.contains(['"', '{']))
}

pub(super) fn is_named(block: &Block, kind: &str, name: &str) -> bool {
    block.kind == kind && block.label(0) == name
}
