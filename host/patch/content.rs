//! What a Terraform file says, apart from its layout and comments, in a form that two versions can be compared in.

use std::collections::HashMap;

use crate::syntax::{Block, Body, Expr, Kind};

/// One block, or one value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Statement {
    /// The top-level block's kind and first label, and then the names down to here: `resource.TYPE.lifecycle`.
    pub path: Vec<String>,
    /// What the path leaves out: the other labels, and the position of each nested block among its like.
    place: Vec<String>,
    /// As written. Empty for a block or an object.
    value: String,
    /// The top-level block's kind and labels.
    pub holder: String,
}

pub fn statements(body: &Body, text: &str) -> Vec<Statement> {
    let mut all = Vec::new();
    let top = Statement {
        path: Vec::new(),
        place: Vec::new(),
        value: String::new(),
        holder: "the file".to_owned(),
    };
    for attribute in &body.attributes {
        add_value(&top, &attribute.name, &attribute.value, text, &mut all);
    }
    for block in &body.blocks {
        let words: Vec<String> = [block.kind.clone()]
            .into_iter()
            .chain(labels(block))
            .collect();
        let (path, place) = words.split_at(words.len().min(2));
        let holder = format!("`{}`", words.join(".").trim_start_matches("resource."));
        add_body(
            Statement {
                path: path.to_vec(),
                place: place.to_vec(),
                holder,
                ..top.clone()
            },
            &block.body,
            text,
            &mut all,
        );
    }
    all
}

/// Those that `these` holds more often than `those`.
pub fn surplus<'s>(these: &'s [Statement], those: &[Statement]) -> Vec<&'s Statement> {
    let mut counts: HashMap<&Statement, isize> = HashMap::new();
    those
        .iter()
        .for_each(|it| *counts.entry(it).or_default() += 1);
    let mut is_surplus = |it: &&'s Statement| match counts.get_mut(*it) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    };
    these.iter().filter(|it| is_surplus(it)).collect()
}

impl Statement {
    /// The same, but equal before and after a retype.
    pub fn of_any_resource(mut self) -> Self {
        if let [kind, resource_type, _, ..] = &mut self.path[..]
            && kind == "resource"
        {
            resource_type.clear();
            self.holder.clear();
        }
        self
    }

    /// Whether it lies at or below a dotted path, in which `*` is any one name.
    pub fn is_under(&self, pattern: &str) -> bool {
        let mut names = self.path.iter();
        pattern.split('.').all(|wanted| {
            names
                .next()
                .is_some_and(|name| wanted == "*" || wanted == name)
        })
    }
}

fn labels(block: &Block) -> impl Iterator<Item = String> {
    block.labels.iter().map(|label| label.text.clone())
}

fn add_body(own: Statement, body: &Body, text: &str, all: &mut Vec<Statement>) {
    for attribute in &body.attributes {
        add_value(&own, &attribute.name, &attribute.value, text, all);
    }
    let mut seen: HashMap<&str, usize> = HashMap::new();
    for block in &body.blocks {
        let kind = if block.kind == "dynamic" {
            block.label(0)
        } else {
            &block.kind
        };
        let position = *seen
            .entry(kind)
            .and_modify(|count| *count += 1)
            .or_default();
        let mut inner = own.clone();
        // The `content` of a dynamic block stands for the block itself.
        if block.kind != "content" || own.place.last().is_none_or(|kind| kind != "dynamic") {
            inner.path.push(kind.to_owned());
        }
        inner
            .place
            .extend(labels(block).chain([position.to_string(), block.kind.clone()]));
        add_body(inner, &block.body, text, all);
    }
    all.push(own);
}

fn add_value(above: &Statement, name: &str, value: &Expr, text: &str, all: &mut Vec<Statement>) {
    let written = |expr: &Expr| text.get(expr.span.range()).unwrap_or_default().to_owned();
    let mut own = above.clone();
    own.path.push(name.to_owned());
    match value.kind() {
        Kind::Object(entries) => {
            for (position, (key, value)) in entries.iter().enumerate() {
                let name = key
                    .as_str()
                    .map_or_else(|| format!("({})", written(key)), str::to_owned);
                // Of two equal keys the last one counts, so order matters where they may be equal.
                let is_plain = entries[..position]
                    .iter()
                    .all(|(other, _)| other.as_str().is_some_and(|it| it != name));
                let mut entry = own.clone();
                entry
                    .place
                    .extend((!is_plain || key.as_str().is_none()).then(|| position.to_string()));
                add_value(&entry, &name, value, text, all);
            }
        }
        _ => own.value = written(value),
    }
    all.push(own);
}
