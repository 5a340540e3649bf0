//! Finds the literals that are secret: in tfvars, in a sensitive variable's default, in a Secret's data, and in the
//! arguments that components list.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::Secrets;
use crate::syntax::{Block, Body, Expr, Kind, yaml};
use crate::workspace::path;

/// A shorter value is masked only where it is written.
const SHORTEST_VALUE: usize = 4;
const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

#[derive(Default)]
pub struct Finder {
    /// By type, the dotted paths of its sensitive arguments.
    arguments: HashMap<String, Vec<String>>,
    values: BTreeSet<String>,
    /// Names in the code and in its paths, and their words.
    names: HashSet<String>,
    secrets: Secrets,
}

#[derive(Clone, Copy)]
struct File<'a> {
    path: &'a str,
    text: &'a str,
}

impl Finder {
    /// Each argument is `type.argument`, and may go on into nested blocks.
    pub fn new<'a>(sensitive_arguments: impl IntoIterator<Item = &'a str>) -> Self {
        let mut finder = Self::default();
        for (kind, argument) in sensitive_arguments.into_iter().filter_map(|it| it.split_once('.')) {
            finder.arguments.entry(kind.to_owned()).or_default().push(argument.to_owned());
        }
        finder
    }

    /// `body` is the file's tree, if it is Terraform code that parses.
    pub fn read(&mut self, path: &str, text: &str, body: Option<&Body>) {
        let file = File { path, text };
        path.split('/').for_each(|part| self.name(part));
        match body {
            _ if path.ends_with(".tfvars.json") => match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                Ok(value) => self.json(&value),
                Err(_) => self.guess(file, 0..text.len()),
            },
            Some(body) if path.ends_with(".tfvars") => {
                body.attributes.iter().for_each(|attribute| self.literals(file, &attribute.value));
            }
            None if path.ends_with(".tfvars") => self.guess(file, 0..text.len()),
            Some(body) => {
                body.blocks.iter().for_each(|block| self.top_block(file, block));
                self.body(file, body);
            }
            None if path::is_yaml(path) => self.manifests(file, 0..text.len()),
            None => {}
        }
    }

    pub fn finish(mut self) -> Secrets {
        self.values.retain(|value| !self.names.contains(value) && value != "true" && value != "false");
        // It fails only beyond two thousand million states, which the limit on file size rules out.
        self.secrets.values = AhoCorasick::new(&self.values).ok();
        self.secrets
    }

    fn name(&mut self, name: &str) {
        if !self.names.contains(name) {
            self.names.extend(name.split(['_', '-', '.']).chain([name]).map(str::to_owned));
        }
    }

    fn top_block(&mut self, file: File, block: &Block) {
        if block.kind == "variable" {
            let sensitive = block.body.value("sensitive").is_some_and(|flag| flag.as_bool() != Some(false));
            block.body.value("default").filter(|_| sensitive).into_iter().for_each(|value| self.literals(file, value));
        }
        for path in self.arguments.get(block.label(0)).cloned().unwrap_or_default() {
            self.argument(file, &block.body, &path);
        }
    }

    /// An empty path takes in the whole body.
    fn argument(&mut self, file: File, body: &Body, path: &str) {
        let (first, rest) = path.split_once('.').unwrap_or((path, ""));
        let wanted = |name: &str| first.is_empty() || name == first;
        body.attributes.iter().filter(|it| wanted(&it.name)).for_each(|it| self.literals(file, &it.value));
        for block in &body.blocks {
            if wanted(&block.kind) {
                self.argument(file, &block.body, rest);
            } else if block.kind == "dynamic" && wanted(block.label(0)) {
                self.argument(file, &block.body, "for_each");
                block.body.blocks_of("content").for_each(|content| self.argument(file, &content.body, rest));
            }
        }
    }

    /// Collects names, and looks for a Secret's manifest in any argument.
    fn body(&mut self, file: File, body: &Body) {
        for attribute in &body.attributes {
            self.name(&attribute.name);
            attribute.value.any(&mut |expr| {
                if expr.field("kind").and_then(Expr::as_str) == Some("Secret") {
                    SECRET_FIELDS.iter().filter_map(|it| expr.field(it)).for_each(|data| self.literals(file, data));
                } else if is_text(expr) && file.text.get(expr.span.range()).is_some_and(|it| it.starts_with("<<")) {
                    self.manifests(file, content(file.text, expr.span.range()));
                } else if is_text(expr)
                    && expr.any(&mut |part| part.as_str().is_some_and(|text| text.lines().any(is_secret_kind)))
                {
                    // A manifest in a quoted string is all on one line, so all of it goes.
                    self.literal(file, expr);
                }
                false
            });
        }
        for block in &body.blocks {
            block.labels.iter().map(|label| &label.text).chain([&block.kind]).for_each(|name| self.name(name));
            self.body(file, &block.body);
        }
    }

    fn literals(&mut self, file: File, expr: &Expr) {
        match expr.kind() {
            Kind::Object(entries) => entries.iter().for_each(|(_, value)| self.literals(file, value)),
            Kind::Traversal(base, _) => self.literals(file, base),
            kind if is_text(expr) || matches!(kind, Kind::Number(_) | Kind::Bool(_)) => self.literal(file, expr),
            kind => kind.each_child(&mut |child| self.literals(file, child)),
        }
    }

    /// All of a template is secret but its references, which a patch may have to show.
    fn literal(&mut self, file: File, expr: &Expr) {
        let mut references = Vec::new();
        expr.any(&mut |inner| {
            inner.scalar_text().iter().flat_map(|text| text.lines()).for_each(|line| self.value(line));
            references.extend(inner.as_reference().map(|_| inner.span));
            false
        });
        // Spans in the JSON form only point near a block, and that form is never patched.
        if file.path.ends_with(".json") {
            return;
        }
        references.sort_by_key(|span| (span.start, Reverse(span.end)));
        let Range { mut start, end } = content(file.text, expr.span.range());
        for reference in references.iter().filter(|reference| reference.end <= end) {
            if reference.start >= start {
                let before = file.text.get(start..reference.start).unwrap_or_default();
                self.place(file, start..start + before.trim_end_matches("${").len());
                start = reference.end + usize::from(file.text.get(reference.end..=reference.end) == Some("}"));
            }
        }
        self.place(file, start..end);
    }

    fn manifests(&mut self, file: File, range: Range<usize>) {
        let Some(text) = file.text.get(range.clone()).filter(|text| text.contains("Secret")) else { return };
        let Ok(documents) = yaml::parse(text) else {
            // A template is not YAML until it is rendered.
            return if text.lines().any(is_secret_kind) {
                self.guess(file, range)
            };
        };
        for nodes in &documents {
            let mut children = vec![Vec::new(); nodes.len()];
            nodes
                .iter()
                .enumerate()
                .for_each(|(index, node)| node.parent.iter().for_each(|it| children[*it].push(index)));
            let is = |index: usize, word: &str| matches!(&nodes[index].kind, yaml::Kind::Scalar(text) if text == word);
            let secrets =
                children.iter().filter(|it| it.chunks_exact(2).any(|it| is(it[0], "kind") && is(it[1], "Secret")));
            let fields = secrets.flat_map(|it| it.chunks_exact(2));
            let data = fields.filter(|it| SECRET_FIELDS.iter().any(|field| is(it[0], field))).map(|it| it[1]);
            let anchored =
                |index: usize| if let yaml::Kind::Alias(anchor) = nodes[index].kind { anchor } else { index };
            for value in data.flat_map(|data| children[anchored(data)].iter().skip(1).step_by(2)) {
                let node = &nodes[anchored(*value)];
                if let yaml::Kind::Scalar(text) = &node.kind {
                    text.lines().for_each(|line| self.value(line));
                }
                self.place(file, range.start + node.span.start..range.start + node.span.end);
            }
        }
    }

    fn json(&mut self, value: &serde_json::Value) {
        match value {
            serde_json::Value::Array(items) => items.iter().for_each(|item| self.json(item)),
            serde_json::Value::Object(entries) => entries.values().for_each(|item| self.json(item)),
            serde_json::Value::String(text) => text.lines().for_each(|line| self.value(line)),
            serde_json::Value::Number(number) => self.value(&number.to_string()),
            _ => {}
        }
    }

    /// For text that does not parse: whatever is quoted, and whatever follows a line's key.
    fn guess(&mut self, file: File, range: Range<usize>) {
        let mut start = range.start;
        for line in file.text[range].split_inclusive('\n') {
            let key = line.find(['=', ':']).map_or(0, |at| at + 1);
            self.place(file, start + key..start + line.len());
            line[key..].split('"').skip(1).step_by(2).for_each(|quoted| self.value(quoted));
            start += line.len();
        }
    }

    fn value(&mut self, value: &str) {
        let value = value.trim();
        if value.len() >= SHORTEST_VALUE && value.contains(char::is_alphanumeric) {
            self.values.insert(value.to_owned());
        }
    }

    /// Marks each line's share of `range`.
    fn place(&mut self, file: File, range: Range<usize>) {
        let mut start = range.start;
        for share in file.text.get(range).unwrap_or_default().split_inclusive('\n') {
            let (part, at) = (share.trim(), start + share.len() - share.trim_start().len());
            start += share.len();
            if part.is_empty() {
                continue;
            }
            let first = file.text[..at].rfind('\n').map_or(0, |newline| newline + 1);
            let line = file.text[first..].split('\n').next().unwrap_or_default();
            let lines = self.secrets.lines.entry(file.path.to_owned()).or_default();
            lines.entry(line.to_owned()).or_default().push(at - first..at - first + part.len());
            self.value(part);
        }
    }
}

fn is_secret_kind(line: &str) -> bool {
    line.trim().replace(['"', '\''], "") == "kind: Secret"
}

fn is_text(expr: &Expr) -> bool {
    matches!(expr.kind(), Kind::String(_) | Kind::Template(_) | Kind::Opaque(_))
}

/// A literal without its quotes, or a heredoc without its first and last lines.
fn content(text: &str, range: Range<usize>) -> Range<usize> {
    let source = text.get(range.clone()).unwrap_or_default().trim_end();
    match (source.find('\n'), source.rfind('\n')) {
        (Some(first), Some(last)) if source.starts_with("<<") => range.start + first + 1..range.start + last + 1,
        _ if source.len() > 1 && source.starts_with('"') && source.ends_with('"') => range.start + 1..range.end - 1,
        _ => range,
    }
}
