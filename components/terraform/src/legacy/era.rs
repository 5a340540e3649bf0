//! Whether a directory was written for 0.11. Only then does a patch restore what 0.11 made of a value.

use regraft_sdk::{Directory, EngineBound, Expr, ExpressionKind as Kind, File};

use super::NEW_LANGUAGE;
use super::module::{Member, Module, Node};
use super::source::{Source, span};
use super::structure::Entry;

const FUNCTIONS: &str = "abs base64decode base64encode base64gzip base64sha256 base64sha512 basename bcrypt ceil chomp \
    chunklist cidrhost cidrnetmask cidrsubnet coalesce coalescelist compact concat contains dirname distinct element \
    file filebase64sha256 filebase64sha512 filemd5 filesha1 filesha256 filesha512 flatten floor format formatlist \
    indent index join jsonencode keys length list log lookup lower map matchkeys max md5 merge min pathexpand pow \
    replace rsadecrypt sha1 sha256 sha512 signum slice sort split substr timeadd timestamp title transpose trimspace \
    upper urlencode uuid values zipmap";

const BLOCKS: [&str; 8] = [
    "data",
    "locals",
    "module",
    "output",
    "provider",
    "resource",
    "terraform",
    "variable",
];

/// True if 0.11 could run every file, and no lock file, pin or constraint speaks of a later release.
/// Those do not count against a file that only 0.11 can read.
pub fn is_old(directory: &Directory, files: &[File], sources: &[Source]) -> bool {
    let mut own = sources
        .iter()
        .filter(|source| !source.path.ends_with("regraft_migrations.tf"));
    let unparsed = sources.iter().any(|source| !source.parses);
    let later_file = files
        .iter()
        .any(|file| file.path.ends_with(".hcl") || file.path.ends_with(".tofu"));
    let later_bound = |bound: &EngineBound| {
        bound.certain && bound.location.is_some() && bound.versions.starts_by(NEW_LANGUAGE)
    };
    (unparsed || !later_file)
        && own.all(|source| {
            source
                .tree(directory)
                .is_some_and(|tree| old_file(source, tree))
        })
        && (unparsed
            || !(directory.engines().iter().any(later_bound) || has_later_neighbour(directory)))
}

/// A refactoring block in JSON beside it, or a call of it with an argument that 0.11 could not read.
fn has_later_neighbour(directory: &Directory) -> bool {
    let is_bare = |source: &str| {
        let first = source.trim_start_matches(|it: char| it.is_whitespace() || "[{".contains(it));
        first.starts_with("for ")
            || (first == source
                && source.starts_with(char::is_alphabetic)
                && !["true", "false"].contains(&source))
    };
    directory
        .find(&["moved", "removed", "import"], None)
        .iter()
        .any(|block| block.path.ends_with(".json"))
        || directory.callers().iter().any(|(caller, name)| {
            let calls = caller.find(&["module"], None);
            calls
                .iter()
                .filter(|call| call.label(0) == name)
                .flat_map(|call| &call.attributes)
                .any(|it| is_bare(&it.source))
        })
}

/// Doubts that would hold for most of today's code are raised only where this is false.
pub fn is_recent(module: &Module) -> bool {
    let later_member = |member: &Member| match (&member.path[..], member.entry.name) {
        _ if member.place.source.path.ends_with("regraft_migrations.tf") => false,
        ([], kind) => !BLOCKS.contains(&kind),
        (["variable"], "type") => ["bool", "number", "object", "set"]
            .iter()
            .any(|it| member.text().starts_with(it)),
        (["terraform", "required_providers"], _) => member.text().contains("\"hashicorp/"),
        (_, name) => name == "for_each",
    };
    let later_node = |node: &Node| matches!(node.expr.kind, Kind::Comprehension | Kind::Null);
    !module.old && (module.members.iter().any(later_member) || module.nodes.iter().any(later_node))
}

fn old_file(source: &Source, tree: &Expr) -> bool {
    // Where it parses, `%{` is a directive or an escape.
    !(source.parses && source.text.contains("%{"))
        && Entry::all(source, tree)
            .all(|entry| BLOCKS.contains(&entry.name) && old_entry(source, entry, entry.name))
}

fn old_entry(source: &Source, entry: Entry, outer: &str) -> bool {
    let later = match (outer, entry.name) {
        ("resource" | "data" | "module", "for_each") | ("module", "depends_on") => true,
        ("resource", "resource") => entry.label(0) == "terraform_data",
        ("terraform", "cloud" | "encryption" | "experiments") => true,
        ("lifecycle", "precondition" | "postcondition" | "replace_triggered_by") => true,
        ("variable", "validation" | "sensitive" | "nullable") => true,
        ("required_providers", _) => entry.value.text().is_none(),
        (_, name) => name == "dynamic" && entry.is_block(),
    };
    !later
        && !source.slice(entry.key.span).starts_with('(')
        && old_value(source, entry.value, entry.name)
}

fn old_value(source: &Source, value: &Expr, name: &str) -> bool {
    match &value.kind {
        _ if source.is_string(value.span) => old_expression(source, value),
        Kind::Object => Entry::all(source, value).all(|entry| old_entry(source, entry, name)),
        Kind::Sequence => value
            .children
            .iter()
            .all(|item| old_value(source, item, "")),
        Kind::Operation(_) => matches!(
            &value.children[..],
            [Expr {
                kind: Kind::Number(_),
                ..
            }]
        ),
        _ => matches!(value.kind, Kind::Number(_) | Kind::Boolean(_)),
    }
}

fn old_expression(source: &Source, expr: &Expr) -> bool {
    let known = match &expr.kind {
        Kind::Null | Kind::Sequence | Kind::Object | Kind::Comprehension => false,
        Kind::Call(name) => FUNCTIONS
            .split_whitespace()
            .any(|function| function == name),
        Kind::Name(name) => name != "each",
        // `a[0].b` and `a[*].b` came later.
        Kind::Member(_) => expr
            .children
            .first()
            .is_none_or(|it| source.slice(span(it.span.end.max(1) - 1, it.span.end)) != "]"),
        _ => true,
    };
    known
        && expr
            .children
            .iter()
            .all(|child| old_expression(source, child))
}
