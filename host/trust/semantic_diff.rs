//! Compares two versions of a Terraform file, ignoring formatting and comments. `running_code` and
//! `resource_changes` use this to see what a third-party patch changes.
//!
//! A file is flattened into statements, one for each block and each value. For example,
//! `resource "a" "b" { tags = { x = 1 } }` has the statements `resource.a.tags.x`,
//! `resource.a.tags` and `resource.a`.

use std::collections::HashMap;

use crate::model::{Model, Role};
use crate::syntax::{Block, Body, Expr, ExprKind, parse_body};

/// A Terraform file before and after a patch.
pub(super) struct FileDiff {
    pub old_statements: Vec<Statement>,
    pub new_statements: Vec<Statement>,
    pub new_body: Body,
}

/// One block or value of a flattened file, identified by its path.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Statement {
    /// The top-level block's kind and first label, and then the names down to here, as in
    /// `resource.TYPE.lifecycle`.
    path: Vec<String>,
    /// The details that distinguish statements with the same path: the remaining labels, and each
    /// nested block's position among those of its kind.
    qualifiers: Vec<String>,
    /// The source text of the value. Empty for a block or an object.
    value: String,
    /// The address of the enclosing top-level block, formatted for messages.
    pub holder: String,
}

impl FileDiff {
    /// Reads both versions. Returns `None` unless both are HCL that the engine reads as code.
    pub(super) fn parse(model: &Model, file: &str, new_text: &str) -> Option<Self> {
        let role = Role::from_path(file)?;
        let is_code = role.is_code() || role == Role::Test;
        if !is_code || file.ends_with(".json") {
            return None;
        }

        let old_statements = match model.tree.get(file) {
            Some(old) => flatten(old.body()?, old.text().ok()?),
            None => Vec::new(),
        };
        let new_body = parse_body(new_text).ok()?;

        Some(Self {
            old_statements,
            new_statements: flatten(&new_body, new_text),
            new_body,
        })
    }

    /// Returns the statements that only the new version has.
    pub(super) fn added(&self) -> Vec<&Statement> {
        subtract_statements(&self.new_statements, &self.old_statements)
    }

    /// Returns the statements that only the old version has.
    pub(super) fn removed(&self) -> Vec<&Statement> {
        subtract_statements(&self.old_statements, &self.new_statements)
    }
}

impl Statement {
    /// Returns a copy without the resource type, so that it compares equal after the type is
    /// changed.
    pub(super) fn without_resource_type(&self) -> Self {
        let mut copy = self.clone();
        // Match `resource.TYPE.NAME...`: a statement inside a resource, not the resource block
        // itself.
        if let [kind, resource_type, _, ..] = copy.path.as_mut_slice()
            && kind == "resource"
        {
            resource_type.clear();
            copy.holder.clear();
        }
        copy
    }

    /// Returns whether the statement is at or below a dotted path, in which `*` matches any one
    /// name.
    pub(super) fn matches_path_prefix(&self, pattern: &str) -> bool {
        let mut names = self.path.iter();
        for wanted in pattern.split('.') {
            let Some(name) = names.next() else {
                return false;
            };
            if wanted != "*" && wanted != name {
                return false;
            }
        }
        true
    }

    pub(super) fn matches_any_path_prefix(&self, patterns: &[&str]) -> bool {
        patterns
            .iter()
            .any(|pattern| self.matches_path_prefix(pattern))
    }
}

/// Returns the multiset difference of `statements` and `others`: `[a, a, b]` minus `[a]` is
/// `[a, b]`.
pub(super) fn subtract_statements<'s>(
    statements: &'s [Statement],
    others: &[Statement],
) -> Vec<&'s Statement> {
    let mut counts: HashMap<&Statement, usize> = HashMap::new();
    for other in others {
        *counts.entry(other).or_default() += 1;
    }

    let mut left = Vec::new();
    for statement in statements {
        match counts.get_mut(statement) {
            Some(count) if *count > 0 => *count -= 1,
            _ => left.push(statement),
        }
    }
    left
}

/// Lists the statements of a file. Each one follows those that are nested in it.
fn flatten(body: &Body, text: &str) -> Vec<Statement> {
    let mut flattener = Flattener {
        text,
        statements: Vec::new(),
    };

    let file = Statement {
        holder: "the file".to_owned(),
        ..Statement::default()
    };
    for attribute in &body.attributes {
        flattener.add_value(&file, &attribute.name, &attribute.value);
    }
    for block in &body.blocks {
        flattener.add_block(top_level_statement(block), &block.body);
    }

    flattener.statements
}

fn top_level_statement(block: &Block) -> Statement {
    let mut words = vec![block.kind.clone()];
    words.extend(labels(block));
    // `resource "a" "b"` has the path `resource.a`, and the qualifier `b`.
    let (path, qualifiers) = words.split_at(words.len().min(2));

    Statement {
        path: path.to_vec(),
        qualifiers: qualifiers.to_vec(),
        value: String::new(),
        holder: format!("`{}`", words.join(".").trim_start_matches("resource.")),
    }
}

fn labels(block: &Block) -> impl Iterator<Item = String> {
    block.labels.iter().map(|label| label.text.clone())
}

/// Collects the statements of one file.
struct Flattener<'t> {
    text: &'t str,
    statements: Vec<Statement>,
}

impl Flattener<'_> {
    /// Adds the statements in a block's body, followed by the statement for the block itself.
    fn add_block(&mut self, statement: Statement, body: &Body) {
        for attribute in &body.attributes {
            self.add_value(&statement, &attribute.name, &attribute.value);
        }

        // The last qualifier of a nested block is its kind, which the loop below pushes.
        let is_dynamic = statement
            .qualifiers
            .last()
            .is_some_and(|kind| kind == "dynamic");
        let mut positions: HashMap<&str, usize> = HashMap::new();
        for block in &body.blocks {
            // `dynamic "ingress"` has the same path as the `ingress` blocks that it generates.
            let name = if block.kind == "dynamic" {
                block.label(0)
            } else {
                &block.kind
            };
            let position = positions.entry(name).or_default();

            let mut nested = statement.clone();
            // Add no path segment for the `content` of a dynamic block, since it represents the
            // block itself.
            if !(is_dynamic && block.kind == "content") {
                nested.path.push(name.to_owned());
            }
            nested.qualifiers.extend(labels(block));
            nested.qualifiers.push(position.to_string());
            nested.qualifiers.push(block.kind.clone());

            *position += 1;
            self.add_block(nested, &block.body);
        }

        self.statements.push(statement);
    }

    /// Adds the statement of an argument or of an object's entry.
    fn add_value(&mut self, parent: &Statement, name: &str, value: &Expr) {
        let mut statement = parent.clone();
        statement.path.push(name.to_owned());

        match value.kind() {
            ExprKind::Object(entries) => self.add_entries(&statement, entries),
            _ => statement.value = self.source_text(value),
        }
        self.statements.push(statement);
    }

    fn add_entries(&mut self, object: &Statement, entries: &[(Expr, Expr)]) {
        for (position, (key, value)) in entries.iter().enumerate() {
            let name = match key.as_str() {
                Some(name) => name.to_owned(),
                None => format!("({})", self.source_text(key)),
            };

            // Record the position of keys that may be duplicates. The last duplicate takes
            // precedence, so reordering them is a change.
            let may_repeat = entries[..position]
                .iter()
                .any(|(other, _)| may_equal(other, &name));
            let mut parent = object.clone();
            if may_repeat || key.as_str().is_none() {
                parent.qualifiers.push(position.to_string());
            }

            self.add_value(&parent, &name, value);
        }
    }

    fn source_text(&self, expr: &Expr) -> String {
        self.text
            .get(expr.span.range())
            .unwrap_or_default()
            .to_owned()
    }
}

/// Returns whether an object's key is this name, or is computed and so may be.
fn may_equal(key: &Expr, name: &str) -> bool {
    key.as_str().is_none_or(|literal| literal == name)
}
