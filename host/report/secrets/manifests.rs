//! Finds the secrets in YAML and JSON: a Secret's data, and values under a name that says so.

use std::ops::Range;

use super::Source;
use super::marks::Marks;
use super::names::{holds_a_private_key, mentions_a_secret, names_a_secret};
use crate::syntax::yaml::{self, Kind, Node};

/// Where a Secret's manifest has its values.
pub const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

/// `range` is a whole file, or a heredoc's content.
pub fn find(source: Source, range: Range<usize>, marks: &mut Marks) {
    let Some(text) = source
        .text
        .get(range.clone())
        .filter(|text| mentions_a_secret(text))
    else {
        return;
    };
    let Ok(documents) = yaml::parse(text) else {
        // A template is not YAML until it is rendered.
        if text.lines().any(is_secret_kind) {
            marks.after_each_key(source, range);
        }
        return;
    };

    for nodes in &documents {
        let document = Document::new(nodes);
        for index in document.secret_values() {
            let node = &nodes[document.anchored(index)];
            if let Kind::Scalar(value) = &node.kind
                && !["", "true", "false"].contains(&value.as_str())
            {
                marks.value(value);
                marks.secret(
                    source,
                    range.start + node.span.start..range.start + node.span.end,
                );
            }
        }
    }
}

pub fn is_secret_kind(line: &str) -> bool {
    line.contains("Secret") && line.trim().replace(['"', '\''], "") == "kind: Secret"
}

fn leads_to_a_secret(field_path: &str) -> bool {
    names_a_secret(field_path)
        || field_path
            .split(['.', '['])
            .any(|step| step == "stringData")
}

struct Document<'a> {
    nodes: &'a [Node],
    children: Vec<Vec<usize>>,
}

impl<'a> Document<'a> {
    fn new(nodes: &'a [Node]) -> Self {
        let mut children = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            if let Some(parent) = node.parent {
                children[parent].push(index);
            }
        }
        Self { nodes, children }
    }

    fn secret_values(&self) -> Vec<usize> {
        let mut found = Vec::new();
        for mapping in 0..self.nodes.len() {
            let text_of = |wanted| {
                self.entries(mapping)
                    .find(|(key, _)| *key == wanted)
                    .map(|(_, at)| self.text(at))
            };
            let is_secret = text_of("kind") == Some("Secret");
            let is_named_secret = text_of("name").is_some_and(names_a_secret);
            let patches_a_secret = text_of("toFieldPath").is_some_and(leads_to_a_secret);
            for (key, value) in self.entries(mapping) {
                if is_secret && SECRET_FIELDS.contains(&key) {
                    found.extend(self.entries(self.anchored(value)).map(|(_, datum)| datum));
                } else if names_a_secret(key)
                    || (is_named_secret && key == "value")
                    || holds_a_private_key(self.text(value))
                {
                    found.push(value);
                } else if patches_a_secret && key == "transforms" {
                    found.extend(self.transform_results(value));
                }
            }
        }
        found
    }

    /// The literals that a Crossplane patch's `map` and `match` transforms may give.
    fn transform_results(&self, transforms: usize) -> Vec<usize> {
        let (mut found, mut open) = (Vec::new(), vec![transforms]);
        while let Some(node) = open.pop() {
            open.extend(&self.children[node]);
            for (key, value) in self.entries(node) {
                match key {
                    "map" => found.extend(self.entries(value).map(|(_, result)| result)),
                    "result" | "fallbackValue" => found.push(value),
                    _ => {}
                }
            }
        }
        found
    }

    /// Each key's text and its value. Nothing unless the node is a mapping.
    fn entries(&self, node: usize) -> impl Iterator<Item = (&'a str, usize)> {
        let children = if matches!(self.nodes[node].kind, Kind::Mapping) {
            &self.children[node][..]
        } else {
            &[]
        };
        children
            .chunks_exact(2)
            .map(|pair| (self.text(pair[0]), pair[1]))
    }

    fn text(&self, node: usize) -> &'a str {
        match &self.nodes[node].kind {
            Kind::Scalar(text) => text,
            _ => "",
        }
    }

    /// The node that an alias stands for, or else the node itself.
    fn anchored(&self, node: usize) -> usize {
        match self.nodes[node].kind {
            Kind::Alias(anchor) => anchor,
            _ => node,
        }
    }
}
