//! Rewrites the backends of an ingress in the shape that `kubernetes_ingress_v1` has.
//!
//! ```text
//! backend {                      default_backend {
//!   service_name = "web"           service {
//!   service_port = 80                name = "web"
//! }                                  port {
//!                                      number = 80
//!                                    }
//!                                  }
//!                                }
//! ```
//!
//! Only the backend directly inside `spec` is renamed. A backend inside a `path` keeps its name.
//! The `unversioned-type` rule calls this module when it changes the type of an ingress.

use regraft_sdk::{
    Attribute, Block, Directory, Edit, Expr, ExpressionKind, Fix, Patch, Safety, Span,
};

/// The names that other code can no longer read once the type has changed.
const RESHAPED_NAMES: [&str; 3] = ["backend", "service_name", "service_port"];

/// The paths at which an ingress has backends.
const BACKEND_PATHS: [&str; 2] = ["spec.backend", "spec.rule.http.path.backend"];

/// Adds the edits for the backends to the `patch` that changes the type of `ingress`.
///
/// Returns a manual fix if other code reads a backend, or if one cannot be rewritten.
pub(crate) fn build_backend_fix(directory: &Directory, ingress: &Block, mut patch: Patch) -> Fix {
    let address = ingress.address();
    if let Some(reader) = find_backend_reader(directory, &address) {
        return Fix::Manual(format!(
            "`{reader}` reads its backend, which has another shape in `_v1`. Give that code the \
             value directly, and run regraft again."
        ));
    }
    if ingress.is_data_source() {
        return patch.into();
    }
    let Some(text) = directory.text(&ingress.path) else {
        return Fix::Manual("Its file could not be read.".to_owned());
    };

    if !ingress.nested("spec.backend").is_empty() {
        match directory.rename_in_block(ingress, &["spec", "backend"], "default_backend") {
            Ok(edits) => patch.edits.extend(edits),
            Err(refusal) => return refusal.into(),
        }
    }

    for path in BACKEND_PATHS {
        for backend in ingress.nested(path) {
            let Some(edits) = wrap_in_service_block(directory, backend, &text) else {
                return Fix::Manual(
                    "A backend lacks `service_name` or `service_port` on a line of its own. Write \
                     both so, and run regraft again."
                        .to_owned(),
                );
            };
            patch.edits.extend(edits);
        }
    }

    let concern = format!(
        "The backends of `{address}` are rewritten for `_v1`, and its paths take the type \
         `ImplementationSpecific`. Read its plan."
    );
    patch.safety(Safety::Unsafe).note(concern).into()
}

/// Returns the first block that reads a backend of the ingress at `address`.
fn find_backend_reader(directory: &Directory, address: &str) -> Option<String> {
    for reference in directory.references() {
        if reference.target == address
            && reference
                .members
                .iter()
                .any(|name| RESHAPED_NAMES.contains(&name.as_str()))
        {
            return Some(reference.holder);
        }
    }
    None
}

/// Returns the edits that wrap a backend's `service_name` and `service_port` in a `service` block.
///
/// The edits insert text around the values, which preserves comments. Moving the arguments would
/// rewrite the values, and so conflict with a patch that retypes a resource they refer to.
///
/// Returns `None` if either argument is missing, or is not followed by a line break.
fn wrap_in_service_block(directory: &Directory, backend: &Block, text: &str) -> Option<Vec<Edit>> {
    let name = backend.attribute("service_name")?;
    let port = backend.attribute("service_port")?;
    let port_key = choose_port_key(&directory.values(backend, "service_port"));

    let start = name.span.start.min(port.span.start);
    let end = name.span.end.max(port.span.end);
    let base_indent = line_indent(text, start);
    let indent_step = if base_indent.contains('\t') {
        "\t"
    } else {
        "  "
    };
    let port_body_indent = format!("{base_indent}{indent_step}{indent_step}");

    let (before_port, after_port) = text_around_port(port, port_key, &port_body_indent);
    let port_opening = format!("{indent_step}port {{\n{port_body_indent}{before_port}");

    // Open the `service` and `port` blocks, and rename both arguments.
    let mut edits = vec![
        insert_at(
            backend,
            line_start(text, start),
            format!("{base_indent}service {{\n"),
        ),
        replace_up_to_value(backend, name, format!("{indent_step}name = ")),
        replace_up_to_value(backend, port, port_opening),
    ];

    for line in find_lines_to_indent(text, name, port) {
        let is_in_port = (port.span.start..port.span.end).contains(&line);
        let levels = if is_in_port { 2 } else { 1 };
        edits.push(insert_at(backend, line, indent_step.repeat(levels)));
    }

    if let Some(after_port) = after_port {
        edits.push(insert_at(backend, port.span.end, after_port.to_owned()));
    }
    // Close both blocks at the ends of the lines, after any trailing comment.
    let port_end = line_end(text, port.span.end)?;
    let service_end = line_end(text, end)?;
    edits.push(insert_at(
        backend,
        port_end,
        format!("\n{base_indent}{indent_step}}}"),
    ));
    edits.push(insert_at(
        backend,
        service_end,
        format!("\n{base_indent}}}"),
    ));
    Some(edits)
}

/// Returns the text to put before the port's value, and the text to put after it, if any.
///
/// Without a `key`, the port may be either a name or a number. Both arguments are then set, with
/// expressions that make exactly one of them null:
///
/// ```hcl
/// name   = can(tonumber(var.port)) ? null : var.port
/// number = try(tonumber(var.port), null)
/// ```
fn text_around_port(
    port: &Attribute,
    key: Option<&str>,
    indent: &str,
) -> (String, Option<&'static str>) {
    if let Some(key) = key {
        return (format!("{key} = "), None);
    }
    let name_argument = format!("name   = can(tonumber({0})) ? null : {0}", port.source);
    let before = format!("{name_argument}\n{indent}number = try(tonumber(");
    (before, Some("), null)"))
}

/// Returns the start offsets of the lines that must be indented along with the two arguments.
///
/// These are the comments between the arguments, and the continuation lines of their values.
/// Returns no lines if there is a heredoc, because indenting it would change its value.
fn find_lines_to_indent(text: &str, one: &Attribute, other: &Attribute) -> Vec<u32> {
    let start = one.span.start.min(other.span.start);
    let end = one.span.end.max(other.span.end);
    let arguments_text = &text[start as usize..end as usize];
    if arguments_text.contains("<<") {
        return Vec::new();
    }

    // The edit that renames the second argument also indents it.
    let second_line = line_start(text, one.span.start.max(other.span.start));

    let mut lines = Vec::new();
    for (line_break, _) in arguments_text.match_indices('\n') {
        let line = start + line_break as u32 + 1;
        let is_empty = line_end(text, line) == Some(line);
        if line != second_line && !is_empty {
            lines.push(line);
        }
    }
    lines
}

/// Returns `number` or `name` if all possible values of the port are of that kind, or else `None`.
fn choose_port_key(values: &[Expr]) -> Option<&'static str> {
    let key = port_key_for(values.first()?)?;
    let all_agree = values.iter().all(|value| port_key_for(value) == Some(key));
    all_agree.then_some(key)
}

/// Returns the argument for a literal port: `number` for `80` or `"80"`, and `name` for `"http"`.
fn port_key_for(value: &Expr) -> Option<&'static str> {
    match &value.kind {
        ExpressionKind::Number(_) => Some("number"),
        ExpressionKind::Text(text) if text.parse::<u16>().is_ok() => Some("number"),
        ExpressionKind::Text(_) => Some("name"),
        _ => None,
    }
}

/// Creates an edit that inserts `text` at an offset in the file that contains `block`.
fn insert_at(block: &Block, offset: u32, text: String) -> Edit {
    let span = Span {
        start: offset,
        end: offset,
    };
    Edit::replace(block.at(span), text)
}

/// Creates an edit that replaces the `name = ` part of an argument, and keeps its value.
fn replace_up_to_value(block: &Block, argument: &Attribute, text: String) -> Edit {
    let span = Span {
        start: argument.span.start,
        end: argument.value_span.start,
    };
    Edit::replace(block.at(span), text)
}

fn line_start(text: &str, offset: u32) -> u32 {
    match text[..offset as usize].rfind('\n') {
        Some(line_break) => line_break as u32 + 1,
        None => 0,
    }
}

/// Returns the offset of the next line break, or `None` in a last line that has none.
fn line_end(text: &str, offset: u32) -> Option<u32> {
    let length = text[offset as usize..].find(['\r', '\n'])?;
    Some(offset + length as u32)
}

/// Returns the white space that starts the line around `offset`.
fn line_indent(text: &str, offset: u32) -> &str {
    let line = &text[line_start(text, offset) as usize..offset as usize];
    &line[..line.len() - line.trim_start().len()]
}
