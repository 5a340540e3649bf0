//! Evaluates the functions that Terragrunt files use to build paths and generated code.
//!
//! [`Reader`] delegates every function call to [`call`]. Absolute paths start with the placeholder
//! [`REPOSITORY_PATH`], because the location of the checkout is unknown. For a unit in `live/db`:
//!
//! ```text
//! get_terragrunt_dir()       /regraft_top/live/db
//! get_path_to_repo_root()    ../..
//! get_env("STAGE")           unknown
//! ```

use serde_json::Value;

use super::UNIT_FILE;
use super::reader::{Reader, Resolved, Strings};
use crate::model::source_text::{REPOSITORY_PATH, UNKNOWN, evaluate_format};
use crate::syntax::{Expr, ExprKind, parse_body};
use crate::workspace::{File, path};

/// Evaluates a function call to a string. Returns `None` if the result is not statically known.
pub(super) fn call<'t>(reader: Reader<'t>, function: &str, args: &'t [Expr]) -> Option<String> {
    match (function, args) {
        ("file", [path]) => read_file(reader, path).map(str::to_owned),
        ("templatefile", [path, variables]) => {
            let template = read_file(reader, path)?;
            render_template(reader, template, &reader.field_texts(variables))
        }
        ("jsonencode", [value]) => Some(to_json(reader, value).to_string()),
        ("join", [separator, list]) => join(reader, &reader.known_text(separator)?, list),
        ("format", [pattern, values @ ..]) => {
            let values = evaluate_all(reader, values);
            evaluate_format(&reader.known_text(pattern)?, &values)
        }
        ("trimspace", [text]) => Some(reader.text(text).trim().to_owned()),
        ("chomp", [text]) => Some(reader.text(text).trim_end_matches(['\r', '\n']).to_owned()),
        // These results are known only at run time. Record that the unit depends on one.
        ("get_env" | "run_cmd" | "get_aws_account_id" | "get_aws_account_alias", _) => {
            reader.log.has_read_environment.set(true);
            None
        }
        _ => {
            let mut known_args = Vec::new();
            for arg in args {
                known_args.push(reader.known_text(arg)?);
            }
            call_path_function(reader, function, &known_args)
        }
    }
}

fn evaluate_all<'t>(reader: Reader<'t>, exprs: &'t [Expr]) -> Vec<String> {
    exprs.iter().map(|expr| reader.text(expr)).collect()
}

/// Returns the contents of the file at `path`. A relative path is resolved from the current file
/// first, and then from the unit's folder.
fn read_file<'t>(reader: Reader<'t>, path: &'t Expr) -> Option<&'t str> {
    let path_text = reader.known_text(path)?;
    let file =
        find_beside_current_file(reader, &path_text).or_else(|| reader.find_file(&path_text))?;
    let text = file.text().ok()?;

    reader.log.templates.borrow_mut().push(file.path.clone());
    // Charge the file's size to the evaluation budget.
    reader.descend(text.len())?;
    Some(text)
}

fn find_beside_current_file<'t>(reader: Reader<'t>, path_text: &str) -> Option<&'t File> {
    if path_text.starts_with('/') {
        return None;
    }

    let path = reader.tree.resolve(path::parent(reader.path), path_text)?;
    let file = reader.tree.get(&path)?;
    Some(file)
}

/// Renders a template file. It has the syntax of a heredoc's contents, and is parsed as one.
fn render_template(reader: Reader, template: &str, variables: &Strings) -> Option<String> {
    let heredoc = format!("text = <<REGRAFT_TEMPLATE\n{template}\nREGRAFT_TEMPLATE\n");
    let body = parse_body(&heredoc).ok()?;
    let text = reader
        .in_template(variables)
        .evaluate(body.value("text")?)?;

    // Remove the trailing newline that wrapping the template in a heredoc added.
    Some(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}

/// Evaluates `join(separator, list)`. A `for` expression is approximated by one iteration.
fn join<'t>(reader: Reader<'t>, separator: &str, list: &'t Expr) -> Option<String> {
    let Resolved { reader, expr } = reader.follow(list)?;

    match expr.kind() {
        ExprKind::Tuple(items) => Some(evaluate_all(reader, items).join(separator)),
        ExprKind::For(comprehension) => {
            let one_iteration = reader.text(&comprehension.value);
            reader.accept_approximate_code(one_iteration)
        }
        _ => None,
    }
}

/// Converts a value to JSON. Parts that cannot be evaluated become the string [`UNKNOWN`].
fn to_json<'t>(reader: Reader<'t>, value: &'t Expr) -> Value {
    let Some(Resolved { reader, expr }) = reader.follow(value) else {
        return Value::from(UNKNOWN);
    };

    match expr.kind() {
        ExprKind::Null => Value::Null,
        ExprKind::Bool(boolean) => Value::from(*boolean),
        ExprKind::Number(_) => match expr.as_integer() {
            Some(integer) => Value::from(integer),
            None => Value::from(UNKNOWN),
        },
        ExprKind::Tuple(items) => items.iter().map(|item| to_json(reader, item)).collect(),
        ExprKind::Object(fields) => {
            let mut object = serde_json::Map::new();
            for (name, value) in fields {
                object.insert(reader.text(name), to_json(reader, value));
            }
            Value::Object(object)
        }
        _ => Value::from(reader.text(expr)),
    }
}

/// Evaluates a function that returns a path. Returns `None` for any other function.
fn call_path_function(reader: Reader, function: &str, args: &[String]) -> Option<String> {
    let unit = reader.unit_folder;

    let result = match (function, args) {
        ("get_repo_root", []) => absolute_path("."),
        ("get_terragrunt_dir" | "get_original_terragrunt_dir", []) => absolute_path(unit),
        ("get_parent_terragrunt_dir", _) => absolute_path(included_folder(reader)),
        ("get_path_to_repo_root", []) => path::relative_between(unit, "."),
        ("get_path_from_repo_root", []) => unit.to_owned(),
        ("path_relative_to_include", _) => path::relative_between(included_folder(reader), unit),
        ("path_relative_from_include", _) => path::relative_between(unit, included_folder(reader)),
        // Neither the name of the checkout nor the folder above it is known.
        ("dirname" | "basename", [path]) if path == REPOSITORY_PATH => return None,
        ("dirname", [path]) => path::parent(path).to_owned(),
        ("basename", [path]) => path::name(path).to_owned(),
        ("find_in_parent_folders", _) => {
            // Without an argument, Terragrunt searches for `terragrunt.hcl`.
            let name = args.first().map_or(UNIT_FILE, String::as_str);
            absolute_path(&find_in_parent_folders(reader, name)?)
        }
        _ => return None,
    };
    Some(result)
}

/// Returns the folder that functions such as `path_relative_to_include` refer to.
///
/// In an included file, this is that file's folder. In the unit's own file, it is the folder of the
/// first include, or the unit's folder if there is none.
fn included_folder(reader: Reader<'_>) -> &str {
    if reader.path != reader.unit_file.path {
        return path::parent(reader.path);
    }

    // Item 0 is the unit's own file, so item 1 is its first include.
    match reader.with_includes().nth(1) {
        Some(first_include) => path::parent(first_include.path),
        None => reader.unit_folder,
    }
}

/// Finds the nearest file or folder of this name above the unit.
fn find_in_parent_folders(reader: Reader, name: &str) -> Option<String> {
    let tree = reader.tree;

    // Terragrunt starts the search in the parent folder, so skip the unit's own.
    for folder in path::ancestors(reader.unit_folder).skip(1) {
        let Some(path) = path::join(folder, name) else {
            continue;
        };
        if tree.get(&path).is_some() || tree.files_below(&path).next().is_some() {
            return Some(path);
        }
    }
    None
}

fn absolute_path(path: &str) -> String {
    if path == "." {
        REPOSITORY_PATH.to_owned()
    } else {
        format!("{REPOSITORY_PATH}/{path}")
    }
}
