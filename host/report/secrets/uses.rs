//! Finds where one file uses a value as a secret.
//!
//! A value is secret if it is in a variable file, is marked as sensitive by a schema or the code,
//! has a name that suggests a secret, or is the data of a Kubernetes Secret. Each such value is
//! passed to the [`Tracer`], which finds the literals behind it.

use std::collections::HashMap;

use serde_json::Value;

use super::literals::literal_content;
use super::manifests::{self, SECRET_FIELDS, declares_a_secret};
use super::names::{contains_private_key, is_inside_secret_data, is_secret_name};
use super::neighbours::NamedItem;
use super::trace::{Key, SecretSymbol, Symbol, Tracer};
use super::{FileFormat, ScannedFile};
use crate::syntax::{Block, Body, Expr, ExprKind, without_bom};

/// The paths of the sensitive arguments of each resource type or provider.
pub(super) type SensitiveArguments<'a> = HashMap<&'a str, Vec<Vec<&'a str>>>;

/// Groups sensitive argument names by resource type or provider.
///
/// ```text
/// helm_release.set.value  ->  helm_release: [["set", "value"]]
/// ```
pub(super) fn parse_sensitive_arguments<'a>(
    names: impl IntoIterator<Item = &'a str>,
) -> SensitiveArguments<'a> {
    let mut arguments = SensitiveArguments::new();
    for name in names {
        if let Some((kind, path)) = name.split_once('.') {
            let paths = arguments.entry(kind).or_default();
            paths.push(path.split('.').collect());
        }
    }
    arguments
}

/// Finds and traces every use of a secret in one file. References to other symbols are only queued.
pub(super) fn trace_file<'a>(file: ScannedFile<'a>, arguments: &SensitiveArguments) -> Tracer<'a> {
    let mut tracer = Tracer::new(file);

    match (file.format, file.body) {
        (FileFormat::Manifest, _) => {
            manifests::scan(file, 0..file.text.len(), &mut tracer.literals);
        }
        // Every value in a variable file counts as secret, whatever its name.
        (FileFormat::Values, Some(body)) => {
            for attribute in &body.attributes {
                tracer.trace_whole(&attribute.value);
            }
        }
        (FileFormat::Values, None) => tracer.scan_unparsed_values(),
        (FileFormat::Code | FileFormat::Settings, Some(body)) => {
            tracer.scan_attributes(body);
            for block in &body.blocks {
                tracer.scan_top_level_block(block, arguments);
            }
        }
        (FileFormat::Code | FileFormat::Settings, None) => tracer.scan_unparsed_code(),
    }
    tracer
}

impl<'a> Tracer<'a> {
    fn scan_top_level_block(&mut self, block: &'a Block, arguments: &SensitiveArguments) {
        if let Some(symbol) = declared_secret(block) {
            self.symbols.push(SecretSymbol {
                scope: self.file.scope,
                symbol,
                keys: Vec::new(),
            });
        }

        self.with_iterator_of(block, &mut |tracer| {
            tracer.scan_sensitive_arguments(block, arguments);
            tracer.scan_body(&block.body, arguments);
        });
    }

    /// Traces the arguments that are listed as sensitive for the block's type.
    fn scan_sensitive_arguments(&mut self, block: &'a Block, arguments: &SensitiveArguments) {
        // The first label is the type in `resource "TYPE" "name"`, or the name in
        // `provider "NAME"`.
        let Some(paths) = arguments.get(block.label(0)) else {
            return;
        };
        for path in paths {
            self.trace_argument(&block.body, path);
        }
    }

    /// Traces the values at `path`, descending through nested blocks, `dynamic` blocks and
    /// attributes.
    ///
    /// An empty path selects the whole body.
    fn trace_argument(&mut self, body: &'a Body, path: &[&str]) {
        let rest = path.get(1..).unwrap_or_default();

        for attribute in &body.attributes {
            if path_starts_with(path, &attribute.name) {
                let keys: Vec<Key> = rest.iter().map(|key| Some((*key).to_owned())).collect();
                self.trace(&attribute.value, &keys);
                self.mask_comments_beside(&attribute.value);
            }
        }

        for block in &body.blocks {
            if path_starts_with(path, &block.kind) {
                self.trace_argument(&block.body, rest);
            // `dynamic "set" { content { ... } }` stands for `set { ... }` blocks.
            } else if block.kind == "dynamic"
                && path_starts_with(path, block.label(0))
                && let Some(content) = block.body.block("content")
            {
                self.with_iterator_of(block, &mut |tracer| {
                    tracer.trace_argument(&content.body, rest);
                });
            }
        }
    }

    /// Traces the secrets that can be recognised without a schema, at any depth of a body.
    fn scan_body(&mut self, body: &'a Body, arguments: &SensitiveArguments) {
        self.scan_attributes(body);

        let items: Vec<_> = body.blocks.iter().filter_map(block_as_item).collect();
        self.trace_paired_items(&items);

        for block in &body.blocks {
            if block.is_data_source() {
                // A `check` block can contain data sources, which have their own sensitive
                // arguments.
                self.scan_top_level_block(block, arguments);
            } else {
                self.with_iterator_of(block, &mut |tracer| {
                    tracer.scan_body(&block.body, arguments);
                });
            }
        }
    }

    fn scan_attributes(&mut self, body: &'a Body) {
        let name = body.value("name").or(body.value("key"));
        self.scan_name_and_value(name, body.value("value"));

        for attribute in &body.attributes {
            if is_secret_name(&attribute.name) {
                self.trace_whole(&attribute.value);
                self.mask_comments_beside(&attribute.value);
            }
            self.scan_expression(&attribute.value);
        }
    }

    /// Traces the value of a name-value pair if the name suggests a secret.
    ///
    /// ```hcl
    /// env {
    ///   name  = "API_TOKEN"
    ///   value = "abc123"
    /// }
    /// ```
    fn scan_name_and_value(&mut self, name: Option<&Expr>, value: Option<&'a Expr>) {
        let (Some(name), Some(value)) = (name.and_then(trailing_text), value) else {
            return;
        };

        if is_secret_name(name) || is_inside_secret_data(name) {
            self.trace_whole(value);
            self.mask_comments_beside(value);
        }
    }

    /// Looks for secrets in an expression, and in each expression within it.
    fn scan_expression(&mut self, expr: &'a Expr) {
        if let Some([value]) = expr.as_call_to("sensitive") {
            self.trace_whole(value);
        } else if let ExprKind::Object(entries) = expr.kind() {
            self.scan_object(expr, entries);
        } else if let Some(elements) = expr.items() {
            let items: Vec<_> = elements.iter().filter_map(object_as_item).collect();
            self.trace_paired_items(&items);
        } else if let ExprKind::String(_) | ExprKind::Template(_) | ExprKind::Opaque(_) =
            expr.kind()
        {
            self.scan_text(expr);
        }

        expr.kind()
            .for_each_child(&mut |child| self.scan_expression(child));
    }

    fn scan_object(&mut self, object: &'a Expr, entries: &'a [(Expr, Expr)]) {
        let name = object.field("name").or(object.field("key"));
        self.scan_name_and_value(name, object.field("value"));

        let is_secret_object = object.field("kind").and_then(Expr::as_str) == Some("Secret");
        for (key, value) in entries {
            let key = key.as_str().unwrap_or_default();
            if is_secret_name(key) || (is_secret_object && SECRET_FIELDS.contains(&key)) {
                self.trace_whole(value);
            }
        }
    }

    /// Looks for a private key or for YAML in a string or a template.
    fn scan_text(&mut self, expr: &'a Expr) {
        let file = self.file;
        let is_secret_manifest = any_text(expr, declares_a_secret);
        let source_text = file.text.get(expr.span.range()).unwrap_or_default();

        if any_text(expr, contains_private_key) {
            self.literals.add_literal(file, expr);
        } else if source_text.starts_with("<<") {
            let content = literal_content(file.text, expr.span.range());
            manifests::scan(file, content, &mut self.literals);
        } else if is_secret_manifest {
            // A manifest in a quoted string is all on one line, so all of it is masked.
            self.literals.add_literal(file, expr);
        }

        // Whatever a Secret interpolates, such as `${var.key}`, is secret at its definition too.
        if is_secret_manifest {
            expr.kind()
                .for_each_child(&mut |part| self.trace_interpolation(part));
        }
    }

    /// Masks each line of code from its first quote on, but not the headers of blocks.
    ///
    /// Without a syntax tree there is no way to know which strings are secret, so all are masked.
    fn scan_unparsed_code(&mut self) {
        let mut line_start = 0;
        for line in self.file.text.split_inclusive('\n') {
            let line_end = line_start + line.len();
            let is_header = line.trim_end().ends_with('{') && !line.contains('=');
            if !is_header && let Some(quote) = line.find('"') {
                let after_quote = line_start + quote + 1;
                self.literals.add_place(self.file, after_quote..line_end);
            }
            line_start = line_end;
        }
    }

    /// Records all the values of a variable file that is JSON, or that does not parse at all.
    fn scan_unparsed_values(&mut self) {
        let file = self.file;
        match serde_json::from_str(without_bom(file.text)) {
            Ok(json) => self.add_json_values(&json),
            Err(_) => self.literals.add_after_each_key(file, 0..file.text.len()),
        }
    }

    fn add_json_values(&mut self, json: &Value) {
        match json {
            Value::Array(items) => {
                for item in items {
                    self.add_json_values(item);
                }
            }
            Value::Object(entries) => {
                for value in entries.values() {
                    self.add_json_values(value);
                }
            }
            Value::String(text) => self.literals.add_value(text),
            Value::Number(number) => self.literals.add_value(&number.to_string()),
            Value::Null | Value::Bool(_) => {}
        }
    }
}

/// Returns the variable or the output that a block declares, if its flags or its name make it
/// secret.
fn declared_secret(block: &Block) -> Option<Symbol<'_>> {
    let name = block.label(0);
    let symbol = match block.kind.as_str() {
        "variable" => Symbol::Variable(name),
        "output" => Symbol::Output(name),
        _ => return None,
    };

    let is_flagged = may_be_true(block, "sensitive") || may_be_true(block, "ephemeral");
    (is_flagged || is_secret_name(name)).then_some(symbol)
}

/// Returns whether a block sets a flag to anything but a literal `false`.
fn may_be_true(block: &Block, flag: &str) -> bool {
    let value = block.body.value(flag);
    value.is_some_and(|value| value.as_bool() != Some(false))
}

/// Returns whether `path` starts with `name`. An empty path matches every name.
fn path_starts_with(path: &[&str], name: &str) -> bool {
    path.first().is_none_or(|first| *first == name)
}

/// Returns the literal text at the end of a string or template.
///
/// Secret names are recognised by their suffix, so this is enough to match
/// `"${var.chart}.password"`.
fn trailing_text(name: &Expr) -> Option<&str> {
    match name.kind() {
        ExprKind::Template(parts) => parts.last()?.as_str(),
        _ => name.as_str(),
    }
}

/// Returns whether any plain string within an expression passes the test.
fn any_text(expr: &Expr, test: fn(&str) -> bool) -> bool {
    expr.any(&mut |part| part.as_str().is_some_and(test))
}

fn block_as_item(block: &Block) -> Option<NamedItem<'_>> {
    NamedItem::new(block.body.value("name"), block.body.value("value"))
}

fn object_as_item(object: &Expr) -> Option<NamedItem<'_>> {
    NamedItem::new(object.field("name"), object.field("value"))
}
