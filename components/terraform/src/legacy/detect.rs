//! Detects which language a directory was written for.
//!
//! Many expressions are valid in both, with different meanings. A patch restores the meaning that
//! 0.11 gave one only if the whole directory is legacy code.

use regraft_sdk::{Directory, EngineBound, Expr, ExpressionKind, File};

use super::FIRST_CURRENT_RELEASE;
use super::key_value::{KeyValue, entries};
use super::module::{Member, Module, Node};
use super::source::{SourceFile, is_listed};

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

/// The types that the upgrade never gives a variable.
const MODERN_TYPES: [&str; 4] = ["bool", "number", "object", "set"];

/// Returns whether 0.11 could run every file, and nothing around them shows that a later release
/// does. Such signs do not count if there is a file that only 0.11 can read.
pub fn is_legacy(directory: &Directory, files: &[File], sources: &[SourceFile]) -> bool {
    if sources.iter().any(|source| !source.parses) {
        return are_all_legacy(directory, sources);
    }

    !files.iter().any(is_later_file)
        && are_all_legacy(directory, sources)
        && !directory.engines().iter().any(requires_later_release)
        && !has_refactoring_in_json(directory)
        && !has_later_caller(directory)
}

/// Returns whether the code uses something that neither 0.11 nor the upgrade would have written.
/// Warnings that would apply to most of today's code are left out there.
pub fn is_modern(module: &Module) -> bool {
    if module.is_legacy {
        return false;
    }
    module.members.iter().any(|member| is_modern_member(member))
        || module.nodes.iter().any(is_modern_node)
}

/// Returns whether only later tools write such a file, as with a lock file.
fn is_later_file(file: &File) -> bool {
    file.path.ends_with(".hcl") || file.path.ends_with(".tofu")
}

fn requires_later_release(bound: &EngineBound) -> bool {
    bound.certain && bound.location.is_some() && bound.versions.starts_by(FIRST_CURRENT_RELEASE)
}

fn has_refactoring_in_json(directory: &Directory) -> bool {
    let blocks = directory.find(&["moved", "removed", "import"], None);
    blocks.iter().any(|block| block.path.ends_with(".json"))
}

/// Returns whether a call of the directory has an argument that 0.11 could not read.
fn has_later_caller(directory: &Directory) -> bool {
    for (caller, name) in directory.callers() {
        for call in caller.find(&["module"], None) {
            let mut arguments = call.attributes.iter();
            if call.label(0) == name && arguments.any(|argument| is_unquoted(&argument.source)) {
                return true;
            }
        }
    }
    false
}

/// Returns whether a value is an expression that stands outside a string, such as `var.x`.
fn is_unquoted(source: &str) -> bool {
    let inside = source.trim_start_matches(|c: char| c.is_whitespace() || c == '[' || c == '{');
    let is_word = source.starts_with(char::is_alphabetic);
    inside.starts_with("for ") || (is_word && source != "true" && source != "false")
}

fn is_modern_member(member: &Member) -> bool {
    if member.source.is_generated() {
        return false;
    }

    let value = member.value_text();
    match (&member.path[..], member.entry.name) {
        ([], kind) => !LEGACY_BLOCKS.contains(&kind),
        (["variable"], "type") => MODERN_TYPES.iter().any(|name| value.starts_with(name)),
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

/// Returns whether 0.11 could read an entry that stands in a block of the kind `parent`. A
/// top-level block counts as its own parent.
fn is_legacy_entry(source: &SourceFile, entry: KeyValue, parent: &str) -> bool {
    let came_later = match (parent, entry.name) {
        ("resource" | "data" | "module", "for_each") | ("module", "depends_on") => true,
        ("resource", "resource") => entry.label(0) == "terraform_data",
        ("terraform", "cloud" | "encryption" | "experiments") => true,
        ("lifecycle", "precondition" | "postcondition" | "replace_triggered_by") => true,
        ("variable", "validation" | "sensitive" | "nullable") => true,
        ("required_providers", _) => entry.value.text().is_none(),
        (_, name) => name == "dynamic" && entry.is_block(),
    };
    let has_computed_key = source.slice(entry.key.span).starts_with('(');

    !came_later && !has_computed_key && is_legacy_value(source, entry.value, entry.name)
}

/// Returns whether 0.11 could read the value of the entry `name`. Outside strings, it had only
/// literals.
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
        _ => false,
    }
}

/// Returns whether 0.11 could read an expression inside a string.
fn is_legacy_expression(source: &SourceFile, expr: &Expr) -> bool {
    let existed = match (&expr.kind, expr.children.first()) {
        (
            ExpressionKind::Null
            | ExpressionKind::Sequence
            | ExpressionKind::Object
            | ExpressionKind::Comprehension,
            _,
        ) => false,
        (ExpressionKind::Call(name), _) => is_listed(LEGACY_FUNCTIONS, name),
        (ExpressionKind::Name(name), _) => name != "each",
        // `a[0].b` and `a[*].b` came later.
        (ExpressionKind::Member(_), Some(operand)) => {
            !source.before(operand.span.end).ends_with(']')
        }
        _ => true,
    };

    let mut children = expr.children.iter();
    existed && children.all(|child| is_legacy_expression(source, child))
}
