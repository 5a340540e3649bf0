//! Rewrites an ingress's backends in the shape that `_v1` has.

use regraft_sdk::{
    Attribute, Block, Directory, Edit, Expr, ExpressionKind, Fix, Patch, Safety, Span,
};

const RESHAPED: [&str; 3] = ["backend", "service_name", "service_port"];

pub fn restructure(directory: &Directory, block: &Block, mut patch: Patch) -> Fix {
    let address = block.address();
    let reads_backend = |members: &[String]| {
        members
            .iter()
            .any(|member| RESHAPED.contains(&member.as_str()))
    };
    if let Some(reference) = directory
        .references()
        .iter()
        .find(|it| it.target == address && reads_backend(&it.members))
    {
        return Fix::Manual(format!(
            "`{}` reads its backend, which has another shape in `_v1`. Give that code the value directly, and run regraft again.",
            reference.holder
        ));
    }
    if block.kind == "data" {
        return patch.into();
    }
    let Some(text) = directory.text(&block.path) else {
        return Fix::Manual("Its file could not be read.".to_owned());
    };
    for default in block
        .nested("spec")
        .iter()
        .flat_map(|spec| spec.written("backend"))
    {
        patch.edits.extend(rename_default(default, &text));
    }
    for backend in [
        block.nested("spec.backend"),
        block.nested("spec.rule.http.path.backend"),
    ]
    .concat()
    {
        match service_block(directory, backend, &text) {
            Some(edits) => patch.edits.extend(edits),
            None => {
                return Fix::Manual(
                    "A backend lacks `service_name` or `service_port` on a line of its own. Write both so, and run regraft again."
                        .to_owned(),
                );
            }
        }
    }
    let note = format!(
        "The backends of `{address}` are rewritten for `_v1`, and its paths take the type `ImplementationSpecific`. Read its plan."
    );
    patch.safety(Safety::Unsafe).note(note).into()
}

fn rename_default(backend: &Block, text: &str) -> Vec<Edit> {
    let Some(label) = backend.labels.first() else {
        return vec![Edit::replace(backend.at(backend.header), "default_backend")];
    };
    let mut edits = vec![Edit::replace(backend.at(label.span), "default_backend")];
    // The iterator takes the block's name, which its content still uses.
    if let (None, Some(content)) = (backend.attribute("iterator"), backend.child("content")) {
        let (line, indent) = line_start(text, content.span.start);
        edits.push(Edit::replace(
            backend.at(Span {
                start: line,
                end: line,
            }),
            format!("{indent}iterator = backend\n"),
        ));
    }
    edits
}

/// Wraps both arguments where they stand, so that their comments and values stay.
fn service_block(directory: &Directory, backend: &Block, text: &str) -> Option<Vec<Edit>> {
    let (name, port) = (
        backend.attribute("service_name")?,
        backend.attribute("service_port")?,
    );
    let (first, last) = if name.span.start < port.span.start {
        (name, port)
    } else {
        (port, name)
    };
    let (start, indent) = line_start(text, first.span.start);
    let step = if indent.contains('\t') { "\t" } else { "  " };
    let insert = |offset: u32, new: String| {
        Edit::replace(
            backend.at(Span {
                start: offset,
                end: offset,
            }),
            new,
        )
    };
    let rewrite = |old: &Attribute, new: String| {
        Edit::replace(
            backend.at(Span {
                start: old.span.start,
                end: old.value_span.start,
            }),
            new,
        )
    };
    let inner = format!("{indent}{step}{step}");
    let port_key = match port_kind(&directory.values(backend, "service_port")) {
        Some(key) => format!("{key} = "),
        None => format!(
            "name   = can(tonumber({0})) ? null : {0}\n{inner}number = try(tonumber(",
            port.source
        ),
    };
    let mut edits = vec![
        insert(start, format!("{indent}service {{\n")),
        rewrite(name, format!("{step}name = ")),
        rewrite(port, format!("{step}port {{\n{inner}{port_key}")),
    ];
    // Comments between the two, and further lines of their values, move in as well. A heredoc's lines are its value.
    let between = &text[first.span.start as usize..last.span.end as usize];
    let line_starts = between
        .match_indices('\n')
        .map(|(at, _)| first.span.start + at as u32 + 1)
        .filter(|_| !between.contains("<<"));
    for line in line_starts.filter(|line| {
        *line != line_start(text, last.span.start).0 && line_end(text, *line) != Some(*line)
    }) {
        edits.push(insert(
            line,
            step.repeat(if (port.span.start..port.span.end).contains(&line) {
                2
            } else {
                1
            }),
        ));
    }
    if port_key.ends_with('(') {
        edits.push(insert(port.span.end, "), null)".to_owned()));
    }
    edits.push(insert(
        line_end(text, port.span.end)?,
        format!("\n{indent}{step}}}"),
    ));
    edits.push(insert(
        line_end(text, last.span.end)?,
        format!("\n{indent}}}"),
    ));
    Some(edits)
}

/// `number` or `name`, if the port is always the one or always the other.
fn port_kind(values: &[Expr]) -> Option<&'static str> {
    let kind = |value: &Expr| match &value.kind {
        ExpressionKind::Number(_) => Some("number"),
        ExpressionKind::Text(text) => Some(if text.parse::<u16>().is_ok() {
            "number"
        } else {
            "name"
        }),
        _ => None,
    };
    let first = kind(values.first()?)?;
    values
        .iter()
        .all(|value| kind(value) == Some(first))
        .then_some(first)
}

/// The offset and the indentation of the line around `offset`.
fn line_start(text: &str, offset: u32) -> (u32, &str) {
    let before = &text[..offset as usize];
    let line = before.rsplit('\n').next().unwrap_or_default();
    (
        (before.len() - line.len()) as u32,
        &line[..line.len() - line.trim_start().len()],
    )
}

fn line_end(text: &str, offset: u32) -> Option<u32> {
    text[offset as usize..]
        .find(['\r', '\n'])
        .map(|length| offset + length as u32)
}
