//! Reads the JSON form of the language into the same tree. It is never edited, so spans only point near a block.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::native::{parse_template, within_height};
use super::{Attribute, Block, Body, Expr, Kind, Label, Span, SyntaxError, parse_expr};

/// Arguments whose strings are bare expressions and not templates.
const BARE: &[&str] = &[
    "depends_on",
    "provider",
    "from",
    "to",
    "target",
    "ignore_changes",
    "replace_triggered_by",
];

pub fn parse_json(text: &str) -> Result<Body, SyntaxError> {
    let json = text.trim_start_matches('\u{feff}');
    serde_json::from_str::<Value>(json).map_err(|error| {
        let line_start: usize = text
            .split_inclusive('\n')
            .take(error.line().saturating_sub(1))
            .map(str::len)
            .sum();
        match error.to_string() {
            message if message.starts_with("recursion limit") => {
                SyntaxError::past_limit("it has more than 127 nested levels", Span::at(line_start))
            }
            message => SyntaxError::new(message, Span::at(line_start)),
        }
    })?;
    let top = entries(text, json).ok_or(SyntaxError::new(
        "the file must hold one JSON object",
        Span::default(),
    ))?;
    within_height(body(text, "", top, Span::default()))
}

/// Each string at a path of keys, and its place with the quotes. Arrays on the way are passed through.
pub fn json_strings_at(text: &str, keys: &[&str]) -> Vec<(String, Span)> {
    let mut found = Vec::new();
    let mut open = vec![(text.trim_start_matches('\u{feff}'), keys)];
    while let Some((json, keys)) = open.pop() {
        let Some((key, rest)) = keys.split_first() else {
            let start = json.as_ptr().addr() - text.as_ptr().addr();
            found.extend(
                serde_json::from_str(json)
                    .map(|string| (string, Span::new(start, start + json.len()))),
            );
            continue;
        };
        let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
        open.extend(items.iter().map(|item| (item.get(), keys)));
        let values = entries(text, json)
            .into_iter()
            .flatten()
            .filter(|(label, _)| label.text == *key);
        open.extend(values.map(|(_, value)| (value, rest)));
    }
    found
}

/// Each key of an object with its place, and the value's text. A key may repeat, and then gives several blocks.
type Entries<'t> = Vec<(Label, &'t str)>;

/// `json` is a slice of `text`.
fn entries<'t>(text: &'t str, json: &'t str) -> Option<Entries<'t>> {
    struct Reader<'t>(&'t str);
    impl<'t> Visitor<'t> for Reader<'t> {
        type Value = Entries<'t>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut entries = Vec::new();
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                let start = key.get().as_ptr().addr() - self.0.as_ptr().addr();
                let text = serde_json::from_str(key.get()).map_err(serde::de::Error::custom)?;
                entries.push((
                    Label {
                        text,
                        span: Span::new(start, start + key.get().len()),
                    },
                    value.get(),
                ));
            }
            Ok(entries)
        }
    }
    serde_json::Deserializer::from_str(json)
        .deserialize_map(Reader(text))
        .ok()
}

/// How many labels `key` takes, if it is a block inside `parent`. Blocks of a provider's schema read as attributes.
fn label_count(parent: &str, key: &str) -> Option<usize> {
    match (parent, key) {
        ("", "resource" | "data" | "ephemeral") | ("check", "data") => Some(2),
        ("", "module" | "variable" | "output" | "provider" | "check" | "run")
        | ("terraform", "backend") => Some(1),
        ("", _)
        | ("terraform", "cloud" | "required_providers")
        | ("cloud" | "backend", "workspaces") => Some(0),
        ("resource" | "data" | "removed", "lifecycle") => Some(0),
        _ => None,
    }
}

fn body(text: &str, kind: &str, object: Entries, span: Span) -> Body {
    let mut body = Body::default();
    for (key, json) in object.into_iter().filter(|(key, _)| key.text != "//") {
        if let Some(count) = label_count(kind, &key.text) {
            blocks(text, &[&key], count, json, &mut body.blocks);
        } else {
            let name = key.text;
            let bare = (BARE.contains(&name.as_str()) && kind != "locals")
                || (kind, &*name) == ("variable", "type");
            let value = expr(&serde_json::from_str(json).unwrap_or_default(), bare).at(span);
            body.attributes.push(Attribute { name, span, value });
        }
    }
    body
}

/// `words` are the kind, and those of its `count` labels that are read so far.
fn blocks(text: &str, words: &[&Label], count: usize, json: &str, found: &mut Vec<Block>) {
    match entries(text, json) {
        Some(object) if words.len() <= count => {
            object.iter().for_each(|(label, inner)| {
                blocks(text, &[words, &[label]].concat(), count, inner, found)
            });
        }
        Some(object) => {
            let (kind, span) = (words[0].text.clone(), words[count].span);
            let labels = words[1..]
                .iter()
                .map(|label| Label {
                    text: label.text.clone(),
                    span,
                })
                .collect();
            found.push(Block {
                body: body(text, &kind, object, span),
                kind,
                labels,
                span,
                header: span,
            });
        }
        None => {
            let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
            items
                .iter()
                .for_each(|item| blocks(text, words, count, item.get(), found));
        }
    }
}

fn expr(value: &Value, bare: bool) -> Expr {
    match value {
        Value::Null => Expr::null(),
        Value::Bool(value) => Kind::Bool(*value).into(),
        Value::Number(number) => parse_expr(&number.to_string(), 0).unwrap_or_else(Expr::null),
        Value::String(text) => bare
            .then(|| parse_expr(text, 0))
            .flatten()
            .unwrap_or_else(|| template(text)),
        Value::Array(items) => {
            Kind::Tuple(items.iter().map(|item| expr(item, bare)).collect()).into()
        }
        Value::Object(entries) => Kind::Object(
            entries
                .iter()
                .map(|(key, value)| (template(key), expr(value, bare)))
                .collect(),
        )
        .into(),
    }
}

fn template(text: &str) -> Expr {
    parse_template(text).unwrap_or_else(|| Expr::string(text))
}
