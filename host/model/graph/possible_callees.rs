//! Finds the directories that a partly known `source` may refer to.
//!
//! The unknown parts act as wildcards, so `"../modules/db-${var.size}"` may call any directory that
//! matches `../modules/db-*`. The linking steps use the result to record calls that they cannot
//! follow exactly.

use crate::model::Model;
use crate::model::source_text::{self, ModuleUrl, REPOSITORY_PATH, UNKNOWN, could_be};
use crate::syntax::{Expr, ExprKind};
use crate::workspace::{is_installed, path};

/// The directories that a module call may refer to.
pub enum Callees {
    /// The source names exactly these directories. Empty if it points outside the repository.
    Certain(Vec<String>),
    /// The directories that match the known parts of the source.
    Possible(Vec<String>),
    /// Nothing is known about the source, so it may refer to any child module.
    ///
    /// Other kinds of directory are not at risk. A patch to a published module is unsafe anyway,
    /// and calling a root as a module includes its `import` blocks, which fails the plan.
    AnyChild,
}

/// Finds the possible targets of a `source` expression, using only its literal parts. Relative
/// paths are resolved from `folder`.
pub fn callees_of_expression(model: &Model, folder: &str, source: &Expr) -> Callees {
    let text: String = match source.kind() {
        ExprKind::Template(parts) => parts.iter().map(literal_or_unknown).collect(),
        _ => literal_or_unknown(source).to_owned(),
    };
    callees_of_text(model, folder, &text)
}

/// Finds the possible targets of a partly known `source` string. Relative paths are resolved from
/// `folder`.
pub fn callees_of_text(model: &Model, folder: &str, source: &str) -> Callees {
    let source = source_text::without_query(source);
    let known_start = source_text::known_start(source);

    // A path that Terragrunt built from the checkout's root, such as `${get_repo_root()}/db`.
    if let Some(relative) = source.strip_prefix(REPOSITORY_PATH) {
        return match_relative_path(model, folder, ".", relative);
    }
    if source_text::is_local(known_start) {
        return match_relative_path(model, folder, folder, source);
    }

    if source.starts_with('/') && source_text::is_known(source) {
        // An absolute path may lead into a checkout of this repository.
        let source = format!("/{}", path::clean(source));
        return find_matching(model, |path| source.ends_with(&format!("/{path}")));
    }
    // The start is unknown or depends on the machine, so only the end can be matched.
    if source.starts_with('/') || known_start.is_empty() {
        return match_ending(model, &source[known_start.len()..]);
    }

    if source_text::is_url(known_start) && source_text::may_be_own_url(&model.facts, source) {
        return match_relative_path(model, folder, ".", ModuleUrl::parse(source).folder);
    }
    // A remote source: a folder of this repository if the URL is its own, and otherwise nothing.
    Callees::Certain(Vec::from_iter(source_text::own_folder(
        &model.facts,
        source,
    )))
}

/// Returns the string after each `source` in a text that does not parse. Interpolations become
/// unknown parts.
pub(super) fn scan_for_sources(text: &str) -> impl Iterator<Item = String> {
    // The first piece is the text before the first `source`.
    text.split("source").skip(1).filter_map(read_next_string)
}

fn literal_or_unknown(expr: &Expr) -> &str {
    expr.as_str().unwrap_or(UNKNOWN)
}

/// Finds the directories that match a path relative to `start`.
///
/// The known leading folders are resolved, and the rest is used as a pattern: from `live`,
/// `../modules/db-${x}` matches `modules/db-*`. A pattern never matches `caller`, which is assumed
/// not to call itself.
fn match_relative_path(model: &Model, caller: &str, start: &str, relative: &str) -> Callees {
    let Some((known_start, _)) = relative.split_once(UNKNOWN) else {
        return Callees::Certain(Vec::from_iter(model.tree.resolve(start, relative)));
    };

    let folders_end = known_start.rfind('/').map_or(0, |slash| slash + 1);
    let (known_folders, rest) = relative.split_at(folders_end);
    // A `..` after an unknown part, as in `./${x}/../db`, may lead anywhere.
    if rest.contains("..") {
        return match_ending(model, rest);
    }
    let Some(parent) = model.tree.resolve(start, known_folders) else {
        return match_ending(model, rest);
    };

    let pattern = path::child(&parent, &path::clean(rest));
    find_matching(model, |path| path != caller && could_be(&pattern, path))
}

/// Matches directories by suffix, for a source whose start is unknown, such as `${x}/modules/db`.
fn match_ending(model: &Model, source: &str) -> Callees {
    // Only the part after the last `../` is sure to be in the target's path.
    let after_last_parent = source.rsplit("../").next().unwrap_or_default();
    let ending = path::clean(after_last_parent.trim_start_matches(UNKNOWN));

    let known_text = ending.replace(UNKNOWN, "");
    // No name is left to match, as in `${x}` or `${x}/${y}`.
    if known_text.trim_matches(['/', '.']).is_empty() {
        return Callees::AnyChild;
    }

    // `${x}/db` names a folder `db`, while `${x}db` may also name `mydb`.
    let starts_a_name = !source.starts_with(UNKNOWN) || source.contains(&format!("/{ending}"));
    let separator = if starts_a_name { "/" } else { "" };
    let pattern = format!("{UNKNOWN}{separator}{ending}");
    // The leading `/` lets the pattern `*/db` match a top-level `db` too.
    find_matching(model, |path| could_be(&pattern, &format!("/{path}")))
}

/// Returns the directories whose path, or the path of a symlink to them, satisfies `is_match`.
fn find_matching(model: &Model, is_match: impl Fn(&str) -> bool) -> Callees {
    let mut link_targets = Vec::new();
    for (link, target) in model.tree.folder_links() {
        if is_match(link) {
            link_targets.push(target);
        }
    }

    let mut matching_paths = Vec::new();
    for path in model.directories.keys() {
        if (is_match(path) || link_targets.contains(&path.as_str())) && !is_installed(path) {
            matching_paths.push(path.clone());
        }
    }
    Callees::Possible(matching_paths)
}

/// Reads the first quoted string after a `=` or a `:`, up to the end of its line at most.
fn read_next_string(text: &str) -> Option<String> {
    let (_, value) = text.split_once(['=', ':'])?;
    let (_, after_quote) = value.split_once('"')?;
    let mut rest = after_quote.lines().next()?;

    // Replace interpolations before looking for the closing quote, since they may contain quotes.
    let mut string = String::new();
    while let Some((literal, interpolation)) = rest.split_once("${")
        && !literal.contains('"')
    {
        string += literal;
        string += UNKNOWN;
        rest = match interpolation.split_once('}') {
            Some((_, after)) => after,
            None => "",
        };
    }

    string += rest.split('"').next()?;
    Some(string)
}
