//! Finds where a directory uses language features that its engine may lack.
//!
//! [`find_uses`] is the entry point, and loads only the blocks that could contain such a feature.
//! This file detects the features that depend on a block's contents, such as an expression in an
//! import's `id`. It delegates the others to `paths` and `expressions`.

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Attribute, Block, Expr, ExpressionKind, Location};

use super::expressions;
use super::finder::{FeatureUse, Finder};
use super::paths::{find_by_path, wanted_paths};
use crate::support::context::RuleContext;
use crate::support::engine::features::*;
use crate::support::hcl::{
    any_subexpression, argument_source, evaluate, span_contains, strip_quotes, value_location,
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
pub(super) fn find_uses(context: &RuleContext) -> Vec<FeatureUse> {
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
    find_cross_object_validations(&mut finder, &blocks);
    if reads_all_code {
        expressions::find_uses(&mut finder, &blocks);
    }
    finder.feature_uses
}

/// Returns whether every block must be loaded, rather than only those at known paths.
///
/// That is the case if a text search finds the keyword of a feature that can appear anywhere, or if
/// the directory has JSON or `.tofu` files.
fn needs_all_code(finder: &Finder) -> bool {
    let mut keywords = Vec::new();
    for (keyword, feature) in [("terraform_data", &TERRAFORM_DATA), ("_wo", &WRITE_ONLY)] {
        if finder.may_lack(feature) {
            keywords.push(keyword.to_owned());
        }
    }
    keywords.extend(expressions::keywords(finder).into_iter().map(str::to_owned));

    let RuleContext {
        directory, files, ..
    } = finder.context;
    !directory.files_with(&keywords).is_empty()
        || files
            .iter()
            .any(|file| file.path.ends_with(".json") || is_tofu_file(&file.path))
}

/// Records the features that depend on the contents of a top-level block.
fn find_in_block(finder: &mut Finder, block: &Block, all_blocks: &[Block]) {
    // Record a resource or module call that only a `.tofu` file declares, since Terraform does not
    // see it. The host omits blocks that the matching `.tf` file also declares.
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

/// Records the features that a `moved` block needs: a move between resource types, from
/// `null_resource` to `terraform_data`, or into or out of a remote module.
fn find_in_move(finder: &mut Finder, block: &Block, all_blocks: &[Block]) {
    let (Some(from), Some(to)) = (read_address(block, "from"), read_address(block, "to")) else {
        return;
    };
    let header = block.at(block.header);

    // For a module call, a different name is only a rename, so both ends must be resources.
    if from.kind() != to.kind() && !from.is_call() && !to.is_call() {
        finder.add(&MOVED_ACROSS_TYPES, header.clone());
    }
    if from.kind() == "null_resource" && to.kind() == "terraform_data" {
        // The move only fails if the state has the old resource. Assume that it does if the code
        // before the change declares it.
        let caveat = if finder.context.base.declares(&from) {
            None
        } else {
            Some("it fails wherever the old resource is in the state")
        };
        finder.add_with_caveat(&MOVED_NULL_RESOURCE, header.clone(), caveat);
    }
    if finder.may_lack(&MOVED_ACROSS_PACKAGES)
        && (is_in_remote_module(&from, all_blocks) || is_in_remote_module(&to, all_blocks))
    {
        finder.add(&MOVED_ACROSS_PACKAGES, header);
    }
}

/// Returns whether the outermost module call of `address` has a remote `source`, meaning a string
/// that does not start with `.`.
fn is_in_remote_module(address: &AddressPattern, all_blocks: &[Block]) -> bool {
    if let Some(outermost) = address.calls().first()
        && let Some(name) = outermost.call_name()
        && let Some(call) = all_blocks
            .iter()
            .find(|block| is_named(block, "module", name))
        && let Some(source) = argument_source(call, "source")
    {
        // `source` is unevaluated text that includes its quotes, such as `"./modules/a"`.
        return source.starts_with('"') && !source.starts_with("\".");
    }
    false
}

/// Records the features that an `import` block needs: support in child modules, an expression in
/// `id`, or a computed key in `to`.
fn find_in_import(finder: &mut Finder, block: &Block) {
    // Record every import. `find_missing_features` drops the use where this directory is the root
    // module.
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
    // A key such as `web[var.name]` is computed. With `for_each`, a computed key is part of that
    // feature, which is recorded separately.
    if block.attribute("for_each").is_none()
        && let Some(to) = read_address(block, "to")
        && !to.is_exact()
    {
        finder.add(&IMPORT_VARIABLE_KEY, value_location(block, "to"));
    }
}

/// Records uses of `terraform_data`, of a reference in `prevent_destroy`, and of write-only
/// arguments.
fn find_in_resource(finder: &mut Finder, block: &Block) {
    if block.resource_type() == "terraform_data" {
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

/// Records write-only arguments, which are recognized by the conventional `_wo` suffix.
///
/// This is a heuristic: only the provider's schema identifies them reliably.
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

/// Records a non-literal `source` or `version` in a module call, such as
/// `source = "./modules/${var.name}"`.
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

        // `const = true` marks a variable for use in `source`. Using any other variable there is a
        // separate feature.
        if any_subexpression(&value, &|part| is_variable_without_const(part, all_blocks)) {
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

/// Returns whether `expr` is `var.NAME` for a variable that has no `const` argument.
fn is_variable_without_const(expr: &Expr, all_blocks: &[Block]) -> bool {
    let ["var", name] = expr.names()[..] else {
        return false;
    };
    !all_blocks
        .iter()
        .any(|block| is_named(block, "variable", name) && block.attribute("const").is_some())
}

/// Records references in the arguments of a `backend` block, such as `bucket = var.bucket`.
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

/// Records each reference in a variable's validation to anything other than that variable.
///
/// ```hcl
/// variable "max" {
///   validation {
///     condition = var.max > var.min  # `var.min` is recorded
///   }
/// }
/// ```
fn find_cross_object_validations(finder: &mut Finder, blocks: &[Block]) {
    if !finder.may_lack(&WIDE_VALIDATION) {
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

    // Collect the locations of the conditions, then find the references inside them.
    let mut conditions = Vec::new();
    for variable in variables {
        for validation in variable.written("validation") {
            if let Some(condition) = validation.attribute("condition") {
                conditions.push(validation.at(condition.span));
            }
        }
    }

    for reference in finder.context.directory.references() {
        // `holder` is the object whose block contains the reference, such as `var.max`.
        if reference.holder.starts_with("var.")
            && reference.target != reference.holder
            && is_inside_any(&reference.location, &conditions)
        {
            finder.add(&WIDE_VALIDATION, reference.location);
        }
    }
}

fn is_inside_any(inner: &Location, places: &[Location]) -> bool {
    places
        .iter()
        .any(|outer| outer.path == inner.path && span_contains(outer.span, inner.span))
}

/// Records a use of `feature` if `test` is true for the argument's value or any subexpression.
fn add_if_any_part(
    finder: &mut Finder,
    feature: &'static Feature,
    block: &Block,
    attribute: &Attribute,
    test: fn(&Expr) -> bool,
) {
    if is_plain_string(attribute) || !finder.may_lack(feature) {
        return;
    }
    if let Some(value) = finder.context.directory.written(block, attribute)
        && any_subexpression(&value, &test)
    {
        finder.add(feature, block.at(attribute.value_span));
    }
}

fn is_reference(expr: &Expr) -> bool {
    // A reference has at least two names, as in `var.x`. A lone name may be a keyword.
    expr.names().len() > 1
}

fn is_reference_or_call(expr: &Expr) -> bool {
    is_reference(expr) || matches!(expr.kind, ExpressionKind::Call(_))
}

/// Returns whether an argument is a single string literal. An inner `"` may indicate several
/// strings, and a `{` may start an interpolation or a directive.
fn is_plain_string(attribute: &Attribute) -> bool {
    strip_quotes(&attribute.source).is_some_and(|text| !text.contains(['"', '{']))
}

pub(super) fn is_named(block: &Block, kind: &str, name: &str) -> bool {
    // The first label is the block's name, as in `module "name"` or `variable "name"`.
    block.kind == kind && block.label(0) == name
}
