//! Finds the secrets in YAML and JSON: a Secret's data, and values under a name that says so.

use std::ops::Range;

use super::ScannedFile;
use super::literals::SecretLiterals;
use super::names::{holds_a_private_key, mentions_a_secret, names_a_secret};
use crate::syntax::yaml::{self, Kind, Node};

/// The fields in which a Kubernetes Secret has its values.
pub(super) const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

/// Records the secrets in the YAML at `range`, which is a whole file or the content of a heredoc.
pub(super) fn scan(file: ScannedFile, range: Range<usize>, literals: &mut SecretLiterals) {
    let Some(text) = file.text.get(range.clone()) else {
        return;
    };
    if !mentions_a_secret(text) {
        return;
    }

    let Ok(documents) = yaml::parse(text) else {
        // A template is not YAML until it is rendered.
        if declares_a_secret(text) {
            literals.add_after_each_key(file, range);
        }
        return;
    };

    for nodes in &documents {
        let document = Document::new(nodes);
        for index in document.secret_values() {
            let node = &nodes[document.resolve_alias(index)];
            let Kind::Scalar(value) = &node.kind else {
                continue;
            };
            if matches!(value.as_str(), "" | "true" | "false") {
                continue;
            }

            let in_file = range.start + node.span.start..range.start + node.span.end;
            literals.add_value(value);
            literals.add_range(file, in_file);
        }
    }
}

/// Tells whether any line of a text says `kind: Secret`, with or without quotes.
pub(super) fn declares_a_secret(text: &str) -> bool {
    text.lines()
        .filter(|line| line.contains("Secret"))
        .any(|line| line.trim().replace(['"', '\''], "") == "kind: Secret")
}

/// Tells whether the `toFieldPath` of a Crossplane patch leads to a secret.
fn is_secret_field_path(field_path: &str) -> bool {
    let mut steps = field_path.split(['.', '[']);
    names_a_secret(field_path) || steps.any(|step| step == "stringData")
}

/// One YAML document. A node is named by its index.
struct Document<'a> {
    nodes: &'a [Node],
    /// The children of each node. Those of a mapping are keys and values in turn.
    children: Vec<Vec<usize>>,
}

/// A key of a mapping, and the node of its value.
struct Field<'a> {
    key: &'a str,
    value: usize,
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

    /// Lists the nodes whose values are secret.
    fn secret_values(&self) -> Vec<usize> {
        let mut secrets = Vec::new();
        for node in 0..self.nodes.len() {
            self.collect_secret_fields(node, &mut secrets);
        }
        secrets
    }

    /// Adds the secret values of one mapping.
    fn collect_secret_fields(&self, mapping: usize, secrets: &mut Vec<usize>) {
        let is_secret_object = self.field_text(mapping, "kind") == Some("Secret");
        // An environment variable is a pair of `name` and `value`.
        let has_secret_name = self.field_text(mapping, "name").is_some_and(names_a_secret);
        let patched_field = self.field_text(mapping, "toFieldPath");
        let patches_a_secret = patched_field.is_some_and(is_secret_field_path);

        for Field { key, value } in self.fields(mapping) {
            if is_secret_object && SECRET_FIELDS.contains(&key) {
                let data = self.fields(self.resolve_alias(value));
                secrets.extend(data.map(|field| field.value));
            } else if names_a_secret(key)
                || (has_secret_name && key == "value")
                || holds_a_private_key(self.text(value))
            {
                secrets.push(value);
            } else if patches_a_secret && key == "transforms" {
                secrets.extend(self.transform_results(value));
            }
        }
    }

    /// Lists the literals that the `map` and `match` transforms of a Crossplane patch may give.
    fn transform_results(&self, transforms: usize) -> Vec<usize> {
        let mut results = Vec::new();
        let mut pending = vec![transforms];

        while let Some(node) = pending.pop() {
            pending.extend(&self.children[node]);
            for Field { key, value } in self.fields(node) {
                match key {
                    "map" => results.extend(self.fields(value).map(|field| field.value)),
                    "result" | "fallbackValue" => results.push(value),
                    _ => {}
                }
            }
        }
        results
    }

    /// Lists the fields of a mapping. Any other node has none.
    fn fields(&self, node: usize) -> impl Iterator<Item = Field<'a>> {
        let children: &[usize] = match self.nodes[node].kind {
            Kind::Mapping => &self.children[node],
            _ => &[],
        };
        children.chunks_exact(2).map(|pair| Field {
            key: self.text(pair[0]),
            value: pair[1],
        })
    }

    fn field_text(&self, mapping: usize, key: &str) -> Option<&'a str> {
        let field = self.fields(mapping).find(|field| field.key == key)?;
        Some(self.text(field.value))
    }

    /// Returns the text of a scalar. That of any other node is empty.
    fn text(&self, node: usize) -> &'a str {
        match &self.nodes[node].kind {
            Kind::Scalar(text) => text,
            _ => "",
        }
    }

    /// Returns the node that an alias stands for, or else the node itself.
    fn resolve_alias(&self, node: usize) -> usize {
        match self.nodes[node].kind {
            Kind::Alias(anchor) => anchor,
            _ => node,
        }
    }
}
