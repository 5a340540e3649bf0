//! Finds where one file uses a value as a secret.

use std::collections::HashMap;

use super::manifests::{self, SECRET_FIELDS, is_secret_kind};
use super::marks::{content, is_text};
use super::names::{holds_a_private_key, lies_in_a_secret, names_a_secret};
use super::trace::{Binding, Symbol, Tracer, Wanted};
use super::{Format, Source};
use crate::syntax::{Block, Body, Expr, Kind};

/// By type or provider, the paths of its sensitive arguments.
pub type Arguments<'a> = HashMap<&'a str, Vec<Vec<&'a str>>>;

/// Traces each such use, as far as the file itself goes.
pub fn find<'a>(source: Source<'a>, arguments: &Arguments) -> Tracer<'a> {
    let mut tracer = Tracer::new(source);
    let whole = 0..source.text.len();
    match (source.format, source.body) {
        (Format::Manifest, _) => manifests::find(source, whole, &mut tracer.marks),
        (Format::Values, Some(body)) => {
            for attribute in &body.attributes {
                tracer.trace(&attribute.value, &[]);
            }
        }
        (Format::Values, None) => {
            match serde_json::from_str(source.text.trim_start_matches('\u{feff}')) {
                Ok(json) => tracer.json(&json),
                Err(_) => tracer.marks.after_each_key(source, whole),
            }
        }
        (Format::Code | Format::Settings, Some(body)) => {
            tracer.attributes(body);
            for block in &body.blocks {
                tracer.top_block(block, arguments);
            }
        }
        (Format::Code | Format::Settings, None) => tracer.unparsed(),
    }
    tracer
}

impl<'a> Tracer<'a> {
    fn top_block(&mut self, block: &'a Block, arguments: &Arguments) {
        let name = block.label(0);
        let is_flagged = |flag| {
            block
                .body
                .value(flag)
                .is_some_and(|value| value.as_bool() != Some(false))
        };
        let symbol = match block.kind.as_str() {
            "variable" => Some(Symbol::Variable(name)),
            "output" => Some(Symbol::Output(name)),
            _ => None,
        };
        if let Some(symbol) = symbol
            && (is_flagged("sensitive") || is_flagged("ephemeral") || names_a_secret(name))
        {
            self.wanted.push(Wanted {
                scope: self.source.scope,
                symbol,
                keys: Vec::new(),
            });
        }

        self.within(block, &mut |tracer| {
            for path in arguments.get(name).into_iter().flatten() {
                tracer.argument(&block.body, path);
            }
            tracer.body(&block.body, arguments);
        });
    }

    /// Runs `work` with the block's iterator bound, if it has one.
    pub fn within(&mut self, block: &'a Block, work: &mut dyn FnMut(&mut Self)) {
        let Some(collection) = block.body.value("for_each") else {
            return work(self);
        };
        let chosen = block
            .body
            .value("iterator")
            .and_then(Expr::as_reference)
            .map(|(name, _)| name);
        let name = if block.kind == "dynamic" {
            chosen.unwrap_or(block.label(0))
        } else {
            "each"
        };
        self.bindings.push(Binding {
            name,
            collection,
            is_pair: true,
        });
        work(self);
        self.bindings.pop();
    }

    /// The values at a sensitive argument's path. An empty path takes in the whole body.
    fn argument(&mut self, body: &'a Body, path: &[&str]) {
        let rest = path.get(1..).unwrap_or_default();
        let is_wanted = |name: &str| path.first().is_none_or(|first| *first == name);
        for attribute in body
            .attributes
            .iter()
            .filter(|attribute| is_wanted(&attribute.name))
        {
            let keys: Vec<_> = rest.iter().map(|key| Some((*key).to_owned())).collect();
            self.trace(&attribute.value, &keys);
            self.comments_at(&attribute.value);
        }

        for block in &body.blocks {
            if is_wanted(&block.kind) {
                self.argument(&block.body, rest);
            } else if block.kind == "dynamic"
                && is_wanted(block.label(0))
                && let Some(content) = block.body.block("content")
            {
                self.within(block, &mut |tracer| tracer.argument(&content.body, rest));
            }
        }
    }

    /// What shows as secret with no schema, at any depth.
    fn body(&mut self, body: &'a Body, arguments: &Arguments) {
        self.attributes(body);
        self.paired_items(
            body.blocks
                .iter()
                .map(|item| (item.body.value("name"), item.body.value("value"))),
        );
        for block in &body.blocks {
            // A `check` holds data sources.
            if block.kind == "data" {
                self.top_block(block, arguments);
            } else {
                self.within(block, &mut |tracer| tracer.body(&block.body, arguments));
            }
        }
    }

    fn attributes(&mut self, body: &'a Body) {
        self.named_value(
            body.value("name").or(body.value("key")),
            body.value("value"),
        );
        for attribute in &body.attributes {
            if names_a_secret(&attribute.name) {
                self.trace(&attribute.value, &[]);
                self.comments_at(&attribute.value);
            }
            self.expression(&attribute.value);
        }
    }

    /// A pair such as an environment variable, or one value of a chart.
    fn named_value(&mut self, name: Option<&Expr>, value: Option<&'a Expr>) {
        // The end of a name decides, so `"${var.chart}.password"` counts too.
        let end = name.and_then(|name| match name.kind() {
            Kind::Template(parts) => parts.last()?.as_str(),
            _ => name.as_str(),
        });
        if let Some(value) = value
            && end.is_some_and(|name| names_a_secret(name) || lies_in_a_secret(name))
        {
            self.trace(value, &[]);
            self.comments_at(value);
        }
    }

    fn expression(&mut self, expr: &'a Expr) {
        if let Some([value]) = expr.args_of("sensitive") {
            self.trace(value, &[]);
        } else if let Kind::Object(entries) = expr.kind() {
            self.named_value(
                expr.field("name").or(expr.field("key")),
                expr.field("value"),
            );
            let is_secret = expr.field("kind").and_then(Expr::as_str) == Some("Secret");
            for (key, value) in entries {
                let key = key.as_str().unwrap_or_default();
                if names_a_secret(key) || (is_secret && SECRET_FIELDS.contains(&key)) {
                    self.trace(value, &[]);
                }
            }
        } else if let Some(items) = expr.items() {
            self.paired_items(
                items
                    .iter()
                    .map(|item| (item.field("name"), item.field("value"))),
            );
        } else if is_text(expr) {
            self.text(expr);
        }
        expr.kind().each_child(&mut |child| self.expression(child));
    }

    /// Text may hold YAML.
    fn text(&mut self, expr: &'a Expr) {
        let source = self.source;
        let is_secret = expr.any(&mut |part| {
            part.as_str()
                .is_some_and(|text| text.lines().any(is_secret_kind))
        });
        let is_heredoc = source
            .text
            .get(expr.span.range())
            .is_some_and(|text| text.starts_with("<<"));
        if expr.any(&mut |part| part.as_str().is_some_and(holds_a_private_key)) {
            self.marks.literal(source, expr);
        } else if is_heredoc {
            manifests::find(
                source,
                content(source.text, expr.span.range()),
                &mut self.marks,
            );
        } else if is_secret {
            // A manifest in a quoted string is all on one line, so all of it goes.
            self.marks.literal(source, expr);
        }

        if is_secret {
            expr.kind().each_child(&mut |part| {
                if part.as_str().is_none() {
                    self.trace(part, &[]);
                }
            });
        }
    }

    /// Nothing shows which values of code that does not parse are secret, so its lines show none.
    fn unparsed(&mut self) {
        let mut start = 0;
        for line in self.source.text.split_inclusive('\n') {
            let is_header = line.trim_end().ends_with('{') && !line.contains('=');
            if !is_header && let Some(quote) = line.find('"') {
                self.marks
                    .place(self.source, start + quote + 1..start + line.len());
            }
            start += line.len();
        }
    }

    fn json(&mut self, value: &serde_json::Value) {
        match value {
            serde_json::Value::Array(items) => items.iter().for_each(|item| self.json(item)),
            serde_json::Value::Object(entries) => entries.values().for_each(|item| self.json(item)),
            serde_json::Value::String(text) => self.marks.value(text),
            serde_json::Value::Number(number) => self.marks.value(&number.to_string()),
            serde_json::Value::Null | serde_json::Value::Bool(_) => {}
        }
    }
}
