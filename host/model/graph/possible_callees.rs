//! Finds the directories that a `source` may name, where its text is known only in part.

use crate::model::Model;
use crate::model::source_text::{self, ModuleUrl, REPOSITORY_PATH, UNKNOWN, could_be};
use crate::syntax::{Expr, ExprKind};
use crate::workspace::{is_installed, path};

/// The directories that a call may lead to.
pub enum Callees {
    /// It names these. The list is empty if it names something outside the repository.
    Certain(Vec<String>),
    /// These fit what is known of its source.
    Possible(Vec<String>),
    /// Nothing is known of its source.
    ///
    /// Only a child module is at risk then. A patch to a published module is unsafe anyway, and
    /// whoever calls a root gets its `import` blocks, which fail the plan.
    AnyChild,
}

/// Finds what a source may name, from its literal parts alone. A relative path starts at `folder`.
pub fn callees_of_expression(model: &Model, folder: &str, source: &Expr) -> Callees {
    let text: String = match source.kind() {
        ExprKind::Template(parts) => parts.iter().map(literal_or_unknown).collect(),
        _ => literal_or_unknown(source).to_owned(),
    };
    callees_of_text(model, folder, &text)
}

/// Finds what a source with unknown parts may name. A relative path starts at `folder`.
pub fn callees_of_text(model: &Model, folder: &str, source: &str) -> Callees {
    let source = source_text::without_query(source);
    let known_start = source_text::known_start(source);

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
    if source.starts_with('/') || known_start.is_empty() {
        return match_ending(model, &source[known_start.len()..]);
    }

    if source_text::is_url(known_start) && source_text::may_be_own_url(&model.facts, source) {
        return match_relative_path(model, folder, ".", ModuleUrl::parse(source).folder);
    }
    Callees::Certain(Vec::from_iter(source_text::own_folder(
        &model.facts,
        source,
    )))
}

/// Returns the string after each `source` in a text that does not parse. Interpolations become
/// unknown parts.
pub(super) fn scan_for_sources(text: &str) -> impl Iterator<Item = String> {
    text.split("source").skip(1).filter_map(read_next_string)
}

fn literal_or_unknown(expr: &Expr) -> &str {
    expr.as_str().unwrap_or(UNKNOWN)
}

/// Finds what a path that starts at the folder `start` may name. If it has unknown parts, the
/// directory `caller` is taken not to call itself.
///
/// The known folders at its start are resolved, and the rest is a pattern. So from `live`,
/// `../modules/db-${x}` may name each directory that fits `modules/db-*`.
fn match_relative_path(model: &Model, caller: &str, start: &str, relative: &str) -> Callees {
    let Some((known_start, _)) = relative.split_once(UNKNOWN) else {
        return Callees::Certain(Vec::from_iter(model.tree.resolve(start, relative)));
    };

    let folders_end = known_start.rfind('/').map_or(0, |slash| slash + 1);
    let (known_folders, rest) = relative.split_at(folders_end);
    if rest.contains("..") {
        return match_ending(model, rest);
    }
    let Some(parent) = model.tree.resolve(start, known_folders) else {
        return match_ending(model, rest);
    };

    let pattern = path::child(&parent, &path::clean(rest));
    find_matching(model, |path| path != caller && could_be(&pattern, path))
}

/// Finds what a source may name whose start says nothing, such as `${x}/modules/db`.
fn match_ending(model: &Model, source: &str) -> Callees {
    let after_last_parent = source.rsplit("../").next().unwrap_or_default();
    let ending = path::clean(after_last_parent.trim_start_matches(UNKNOWN));

    let known_text = ending.replace(UNKNOWN, "");
    if known_text.trim_matches(['/', '.']).is_empty() {
        return Callees::AnyChild;
    }

    // `${x}/db` names a folder `db`, while `${x}db` may also name `mydb`.
    let starts_a_name = !source.starts_with(UNKNOWN) || source.contains(&format!("/{ending}"));
    let separator = if starts_a_name { "/" } else { "" };
    let pattern = format!("{UNKNOWN}{separator}{ending}");
    find_matching(model, |path| could_be(&pattern, &format!("/{path}")))
}

/// Finds the directories that fit, by their own path or by that of a link to them.
fn find_matching(model: &Model, fits: impl Fn(&str) -> bool) -> Callees {
    let mut link_targets = Vec::new();
    for (link, target) in model.tree.folder_links() {
        if fits(link) {
            link_targets.push(target);
        }
    }

    let mut matching = Vec::new();
    for path in model.directories.keys() {
        if (fits(path) || link_targets.contains(&path.as_str())) && !is_installed(path) {
            matching.push(path.clone());
        }
    }
    Callees::Possible(matching)
}

/// Reads the first quoted string after a `=` or a `:`, up to the end of its line at most.
fn read_next_string(text: &str) -> Option<String> {
    let (_, value) = text.split_once(['=', ':'])?;
    let (_, after_quote) = value.split_once('"')?;
    let mut rest = after_quote.lines().next()?;

    // Interpolations are skipped first, since quotes may stand inside them.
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
