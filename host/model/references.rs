//! Finds what the expressions of a module refer to.
//!
//! The symbols that `for` expressions and `dynamic` blocks bind are not references.

use std::collections::HashMap;

use super::{Module, ModuleFile, Place, TopLevelBlock};
use crate::syntax::{Attribute, Block, Body, Expr, ExprKind, Span, TraversalStep, parse_expr};

/// The first names of references to variables and locals.
const VALUE_PREFIXES: [&str; 2] = ["var", "local"];

/// One place where an expression names a variable, a local, a call or a resource.
#[derive(Clone, Debug)]
pub struct Reference {
    /// What it names, such as `var.name`, `module.db` or `data.type.name`.
    pub target: String,
    /// The attribute names that follow the target, without indexes.
    pub members: Vec<String>,
    pub place: Place,
    /// Where a resource's type is written.
    pub type_span: Span,
    /// The address of the top-level block or the local that holds it.
    pub holder: String,
    /// The dotted path of its argument, such as `depends_on` or `lifecycle.replace_triggered_by`.
    pub argument: String,
}

/// Which references an index holds.
///
/// Most references are to variables and locals, while most questions are about the others. So an
/// index without them saves much work.
#[derive(Clone, Copy)]
pub(super) enum Coverage {
    All,
    WithoutValues,
}

/// The references of one module, indexed by their target.
#[derive(Default)]
pub struct References {
    pub all: Vec<Reference>,
    /// For each target, the indexes into `all`.
    by_target: HashMap<String, Vec<usize>>,
}

impl References {
    /// Finds the references in all the code of a module.
    pub(super) fn find(module: &Module, coverage: Coverage) -> Self {
        // The visitor passes over the names that it takes to be bound.
        let skipped: &[&str] = match coverage {
            Coverage::All => &[],
            Coverage::WithoutValues => &VALUE_PREFIXES,
        };

        let mut all = Vec::new();
        for item in module.code().flat_map(ModuleFile::blocks) {
            let mut visitor = Visitor {
                source: item.source,
                holder: item.address(),
                bound: skipped.to_vec(),
                found: &mut all,
            };
            visitor.visit_top_level_block(item);
        }

        let mut by_target: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, reference) in all.iter().enumerate() {
            let indexes = by_target.entry(reference.target.clone()).or_default();
            indexes.push(index);
        }
        Self { all, by_target }
    }

    /// Returns the references to `target`.
    pub fn to_target<'a>(&'a self, target: &str) -> impl Iterator<Item = &'a Reference> + use<'a> {
        let indexes = self.by_target.get(target).into_iter().flatten();
        indexes.map(|index| &self.all[*index])
    }
}

/// Finds the references in one body, such as that of a test's `run` block.
pub fn references_in(source: &ModuleFile, holder: &str, body: &Body) -> Vec<Reference> {
    let mut found = Vec::new();
    let mut visitor = Visitor {
        source,
        holder: holder.to_owned(),
        bound: Vec::new(),
        found: &mut found,
    };
    visitor.visit_body(body, "");
    found
}

/// Splits a traversal into the target that it names and the steps that are left.
///
/// For `data.aws_ami.base.id`, the target is `data.aws_ami.base` and `.id` is left.
/// `resource.type.name` is another way to write `type.name`, and gives that target.
pub fn split_reference<'e>(
    first: &str,
    steps: &'e [TraversalStep],
) -> Option<(String, &'e [TraversalStep])> {
    match (first, steps) {
        ("resource", [kind, name, rest @ ..]) => {
            Some((format!("{}.{}", kind.name()?, name.name()?), rest))
        }
        ("data" | "ephemeral", [kind, name, rest @ ..]) => {
            Some((format!("{first}.{}.{}", kind.name()?, name.name()?), rest))
        }
        ("resource" | "data" | "ephemeral", _) | (_, []) => None,
        (_, [name, rest @ ..]) => Some((format!("{first}.{}", name.name()?), rest)),
    }
}

/// Returns whether a target is a variable or a local.
pub(super) fn is_value(target: &str) -> bool {
    VALUE_PREFIXES.contains(&first_name(target))
}

fn first_name(address: &str) -> &str {
    address.split('.').next().unwrap_or_default()
}

/// Walks through one block, and records each reference in it.
struct Visitor<'a> {
    source: &'a ModuleFile,
    /// The address of the block or the local that is being visited.
    holder: String,
    /// The symbols that the enclosing `for` expressions and `dynamic` blocks bind.
    bound: Vec<&'a str>,
    found: &'a mut Vec<Reference>,
}

impl<'a> Visitor<'a> {
    fn visit_top_level_block(&mut self, item: TopLevelBlock<'a>) {
        match item.block.kind.as_str() {
            // These hold addresses and settings, which are not evaluated.
            "moved" | "removed" | "terraform" => {}
            "locals" => {
                for local in &item.block.body.attributes {
                    self.holder = format!("local.{}", local.name);
                    self.visit_expr(&local.value, "");
                }
            }
            _ => self.visit_body(&item.block.body, ""),
        }
    }

    /// Visits a body whose arguments have paths that start with `prefix`, such as `lifecycle.`.
    fn visit_body(&mut self, body: &'a Body, prefix: &str) {
        for attribute in &body.attributes {
            self.visit_attribute(attribute, prefix);
        }

        for block in &body.blocks {
            if block.kind == "dynamic"
                && let Some(content) = block.body.block("content")
            {
                self.visit_dynamic_block(block, content, prefix);
            } else {
                self.visit_body(&block.body, &format!("{prefix}{}.", block.kind));
            }
        }
    }

    fn visit_attribute(&mut self, attribute: &'a Attribute, prefix: &str) {
        let argument = format!("{prefix}{}", attribute.name);

        match (first_name(&self.holder), argument.as_str()) {
            // These hold the names of attributes and of types, which only look like references.
            (_, "lifecycle.ignore_changes") | ("var", "type") => {}
            (_, "depends_on") => self.visit_dependencies(&attribute.value, &argument),
            // In the target of an import, only the instance keys are expressions.
            ("import", "to") => self.visit_children(&attribute.value, &argument),
            _ => self.visit_expr(&attribute.value, &argument),
        }
    }

    /// Visits the list of `depends_on`, whose entries the engines still accept in quotes.
    fn visit_dependencies(&mut self, list: &'a Expr, argument: &str) {
        for entry in list.items().unwrap_or_default() {
            if let Some(text) = entry.as_str()
                && let Some(unquoted) = parse_expr(text, entry.span.start + 1)
            {
                self.record_if_reference(&unquoted, argument);
            } else {
                self.visit_expr(entry, argument);
            }
        }
    }

    fn visit_dynamic_block(&mut self, block: &'a Block, content: &'a Block, prefix: &str) {
        let argument = format!("{prefix}{}", block.label(0));

        // The iterator is not yet in scope in the collection.
        if let Some(collection) = block.body.value("for_each") {
            self.visit_expr(collection, &argument);
        }

        let iterator = match block.body.value("iterator").and_then(Expr::as_reference) {
            Some((name, _)) => name,
            None => block.label(0),
        };
        self.bound.push(iterator);
        if let Some(labels) = block.body.value("labels") {
            self.visit_expr(labels, &argument);
        }
        self.visit_body(&content.body, &format!("{argument}."));
        self.bound.pop();
    }

    fn visit_expr(&mut self, expr: &'a Expr, argument: &str) {
        let ExprKind::For(comprehension) = expr.kind() else {
            self.record_if_reference(expr, argument);
            self.visit_children(expr, argument);
            return;
        };

        self.visit_expr(&comprehension.collection, argument);

        let outer_count = self.bound.len();
        self.bound.extend(comprehension.names().map(String::as_str));
        for part in comprehension.inner() {
            self.visit_expr(part, argument);
        }
        self.bound.truncate(outer_count);
    }

    fn visit_children(&mut self, expr: &'a Expr, argument: &str) {
        expr.kind()
            .each_child(&mut |child| self.visit_expr(child, argument));
    }

    /// Records `expr` if it is a traversal that starts with a name which is not bound.
    fn record_if_reference(&mut self, expr: &Expr, argument: &str) {
        let ExprKind::Traversal(base, steps) = expr.kind() else {
            return;
        };
        let ExprKind::Name(first, first_span) = base.kind() else {
            return;
        };
        if self.bound.contains(&first.as_str()) {
            return;
        }
        let Some((target, rest)) = split_reference(first, steps) else {
            return;
        };

        // The type is the second name of `data.type.name`, and the first of `type.name`.
        let target_steps = &steps[..steps.len() - rest.len()];
        let type_span = match target_steps {
            [TraversalStep::Attr(_, span), _] => span.0,
            _ => first_span.0,
        };
        let members = rest
            .iter()
            .filter_map(TraversalStep::name)
            .map(str::to_owned);

        self.found.push(Reference {
            target,
            members: members.collect(),
            place: self.source.place(expr.span),
            type_span,
            holder: self.holder.clone(),
            argument: argument.to_owned(),
        });
    }
}
