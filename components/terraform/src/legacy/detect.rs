//! Detects which version of the Terraform language a directory was written for.
//!
//! Many expressions are valid both in 0.11 and in later releases, but have different values. A
//! patch may restore the 0.11 value only if the whole directory is *legacy* code, meaning that it
//! was written for 0.11. The rules read the result from `Module::dialect`.

use regraft_sdk::{Directory, EngineBound, Expr, ExpressionKind, File};

use super::FIRST_CURRENT_RELEASE;
use super::key_value::{KeyValue, entries};
use super::module::{Member, Module, Node};
use super::source::{SourceFile, contains_word};

/// The version of the language that a directory was written for.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// The code was written for 0.11.
    Legacy,
    /// The code is not known to be legacy or modern. For example, it may be partly upgraded.
    Undetermined,
    /// The code uses a feature that 0.11 lacked and the upgrade never writes, such as `for_each`.
    Modern,
}

/// The functions that 0.11 had.
const LEGACY_FUNCTIONS: &str = "\
    abs base64decode base64encode base64gzip base64sha256 base64sha512 basename bcrypt ceil chomp \
    chunklist cidrhost cidrnetmask cidrsubnet coalesce coalescelist compact concat contains \
    dirname distinct element file filebase64sha256 filebase64sha512 filemd5 filesha1 filesha256 \
    filesha512 flatten floor format formatlist indent index join jsonencode keys length list log \
    lookup lower map matchkeys max md5 merge min pathexpand pow replace rsadecrypt sha1 sha256 \
    sha512 signum slice sort split substr timeadd timestamp title transpose trimspace upper \
    urlencode uuid values zipmap";

/// The kinds of top-level blocks that 0.11 had.
const LEGACY_BLOCKS: [&str; 8] = [
    "data",
    "locals",
    "module",
    "output",
    "provider",
    "resource",
    "terraform",
    "variable",
];

/// The variable types that 0.11 lacked and the upgrade never writes.
const MODERN_TYPES: [&str; 4] = ["bool", "number", "object", "set"];

/// Returns whether the directory was written for 0.11.
///
/// Every file must be valid 0.11 code, and there must be no evidence of a later release, such as a
/// lock file. That evidence is ignored if some file parses only with the 0.11 grammar.
pub fn is_legacy(directory: &Directory, files: &[File], sources: &[SourceFile]) -> bool {
    if sources.iter().any(|source| !source.parses) {
        return are_all_legacy(directory, sources);
    }

    !files.iter().any(is_file_of_later_tools)
        && are_all_legacy(directory, sources)
        && !directory.engines().iter().any(requires_later_release)
        && !has_refactoring_in_json(directory)
        && !has_caller_in_later_syntax(directory)
}

/// Returns whether the code uses a feature that 0.11 lacked and the upgrade never writes.
///
/// Rules use this to skip warnings that would otherwise apply to most current code.
pub fn is_modern(module: &Module) -> bool {
    if module.dialect == Dialect::Legacy {
        return false;
    }
    module.members.iter().any(|member| is_modern_member(member))
        || module.nodes.iter().any(is_modern_node)
}

/// Returns whether the file is of a kind that only later tools use, such as a lock file.
fn is_file_of_later_tools(file: &File) -> bool {
    // `.hcl` covers `.terraform.lock.hcl`, test files and Terragrunt files.
    file.path.ends_with(".hcl") || file.path.ends_with(".tofu")
}

/// Returns whether a version constraint or pin definitely requires 0.12 or later.
fn requires_later_release(bound: &EngineBound) -> bool {
    bound.certain
        // A bound without a location comes from `--engine`, and says nothing about the code.
        && bound.location.is_some()
        && bound.versions.requires_at_least(FIRST_CURRENT_RELEASE)
}

fn has_refactoring_in_json(directory: &Directory) -> bool {
    let blocks = directory.find(&["moved", "removed", "import"], None);
    blocks.iter().any(|block| block.path.ends_with(".json"))
}

/// Returns whether a `module` block that calls this directory has an argument that 0.11 could not
/// parse.
fn has_caller_in_later_syntax(directory: &Directory) -> bool {
    for (caller, name) in directory.callers() {
        for call in caller.find(&["module"], None) {
            if call.name() == name
                && call
                    .attributes
                    .iter()
                    .any(|argument| is_unquoted(&argument.source))
            {
                return true;
            }
        }
    }
    false
}

/// Returns whether source text is an expression outside a string, such as `var.x` or `[for ...]`.
fn is_unquoted(source: &str) -> bool {
    let after_brackets =
        source.trim_start_matches(|c: char| c.is_whitespace() || c == '[' || c == '{');
    let is_word = source.starts_with(char::is_alphabetic);
    after_brackets.starts_with("for ") || (is_word && source != "true" && source != "false")
}

fn is_modern_member(member: &Member) -> bool {
    if member.source.is_generated() {
        return false;
    }

    let value = member.value_text();
    // Match on the kinds of the enclosing blocks and the name. An empty path is the top level.
    match (&member.path[..], member.entry.name) {
        ([], kind) => !LEGACY_BLOCKS.contains(&kind),
        (["variable"], "type") => MODERN_TYPES.iter().any(|name| value.starts_with(name)),
        // The upgrade adds a `source` only for providers that are not official, so a source such as
        // `"hashicorp/aws"` was written by the user.
        (["terraform", "required_providers"], _) => value.contains("\"hashicorp/"),
        (_, name) => name == "for_each",
    }
}

fn is_modern_node(node: &Node) -> bool {
    matches!(
        node.expr.kind,
        ExpressionKind::Comprehension | ExpressionKind::Null
    )
}

fn are_all_legacy(directory: &Directory, sources: &[SourceFile]) -> bool {
    sources
        .iter()
        .all(|source| source.is_generated() || is_legacy_file(directory, source))
}

fn is_legacy_file(directory: &Directory, source: &SourceFile) -> bool {
    // In a file that parses, `%{` is a directive or an escape, and 0.11 had neither.
    if source.parses && source.text.contains("%{") {
        return false;
    }
    let Some(tree) = source.tree(directory) else {
        return false;
    };

    entries(source, tree).all(|block| {
        LEGACY_BLOCKS.contains(&block.name) && is_legacy_entry(source, block, block.name)
    })
}

/// Returns whether an entry in a block of kind `parent` is valid in 0.11. For a top-level block,
/// `parent` is the block's own kind.
fn is_legacy_entry(source: &SourceFile, entry: KeyValue, parent: &str) -> bool {
    let is_later_feature = match (parent, entry.name) {
        ("resource" | "data" | "module", "for_each") | ("module", "depends_on") => true,
        // This is the top-level block itself, whose first label is the resource type.
        ("resource", "resource") => entry.label(0) == "terraform_data",
        ("terraform", "cloud" | "encryption" | "experiments") => true,
        ("lifecycle", "precondition" | "postcondition" | "replace_triggered_by") => true,
        ("variable", "validation" | "sensitive" | "nullable") => true,
        // 0.11 allowed only a version string here, not `{ source = ... }`.
        ("required_providers", _) => entry.value.text().is_none(),
        (_, name) => name == "dynamic" && entry.is_block(),
    };
    // A key in parentheses, as in `(var.name) = 1`, was introduced in 0.12.
    let has_computed_key = source.slice(entry.key.span).starts_with('(');

    !is_later_feature && !has_computed_key && is_legacy_value(source, entry.value, entry.name)
}

/// Returns whether the value of the entry `name` is valid in 0.11, which allowed only literals
/// outside strings.
fn is_legacy_value(source: &SourceFile, value: &Expr, name: &str) -> bool {
    if source.is_string(value.span) {
        return is_legacy_expression(source, value);
    }

    match (&value.kind, &value.children[..]) {
        (ExpressionKind::Number(_) | ExpressionKind::Boolean(_), _) => true,
        // A negative number.
        (ExpressionKind::Operation(_), [operand]) => {
            matches!(operand.kind, ExpressionKind::Number(_))
        }
        (ExpressionKind::Object, _) => {
            entries(source, value).all(|entry| is_legacy_entry(source, entry, name))
        }
        (ExpressionKind::Sequence, items) => {
            items.iter().all(|item| is_legacy_value(source, item, ""))
        }
        // A bare reference, a call, a conditional or `null` needs a later release.
        _ => false,
    }
}

/// Returns whether an expression inside a string is valid in 0.11.
fn is_legacy_expression(source: &SourceFile, expr: &Expr) -> bool {
    let is_legacy_syntax = match (&expr.kind, expr.children.first()) {
        (
            ExpressionKind::Null
            | ExpressionKind::Sequence
            | ExpressionKind::Object
            | ExpressionKind::Comprehension,
            _,
        ) => false,
        (ExpressionKind::Call(name), _) => contains_word(LEGACY_FUNCTIONS, name),
        (ExpressionKind::Name(name), _) => name != "each",
        // `a[0].b` and `a[*].b` were introduced in 0.12.
        (ExpressionKind::Member(_), Some(operand)) => {
            !source.before(operand.span.end).ends_with(']')
        }
        _ => true,
    };

    is_legacy_syntax
        && expr
            .children
            .iter()
            .all(|child| is_legacy_expression(source, child))
}
