//! Finds and indexes the references in a module's expressions.
//!
//! A reference names a variable, a local, a module call or a resource; names bound by `for`
//! expressions and `dynamic` blocks are excluded. [`Module`] builds the index on first use.
//!
//! ```text
//! output "host" { value = module.db.nodes[0].host }
//!
//! target: module.db   members: [nodes, host]   holder: output.host   argument: value
//! ```

use std::collections::HashMap;

use super::{Module, ModuleFile, Place, TopLevelBlock};
use crate::syntax::{Attribute, Block, Body, Expr, ExprKind, Span, TraversalStep, parse_expr};

/// The first names of references to variables and locals.
const VALUE_PREFIXES: [&str; 2] = ["var", "local"];

/// One place where an expression names a variable, a local, a call or a resource.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The address referred to, such as `var.name`, `module.db` or `data.type.name`.
    pub target: String,
    /// The attribute names that follow the target, without indexes.
    pub members: Vec<String>,
    pub place: Place,
    /// The span of the resource type, if the target is a resource.
    pub type_span: Span,
    /// The address of the top-level block or local that contains the reference.
    pub holder: String,
    /// The dotted path of the enclosing argument, such as `lifecycle.replace_triggered_by`.
    pub argument: String,
}

/// Which references an index includes.
///
/// Most references are to variables and locals ("values"), but most lookups are for other targets,
/// so an index without them saves a lot of work.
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
        // The visitor skips bound names, so binding `var` and `local` excludes those references.
        let skipped_names: &[&str] = match coverage {
            Coverage::All => &[],
            Coverage::WithoutValues => &VALUE_PREFIXES,
        };

        let mut all = Vec::new();
        for item in module.code().flat_map(ModuleFile::blocks) {
            let mut visitor = Visitor {
                source: item.source,
                holder: item.address(),
                bound_names: skipped_names.to_vec(),
                references: &mut all,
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
    let mut references = Vec::new();
    let mut visitor = Visitor {
        source,
        holder: holder.to_owned(),
        bound_names: Vec::new(),
        references: &mut references,
    };
    visitor.visit_body(body, "");
    references
}

/// Splits a traversal into its target and the remaining steps.
///
/// ```text
/// data.aws_ami.base.id       data.aws_ami.base   .id
/// resource.aws_vpc.main.id   aws_vpc.main        .id
/// var.tags.team              var.tags            .team
/// ```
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
        // An incomplete address, such as `data.aws_ami` or a bare name.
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
    bound_names: Vec<&'a str>,
    references: &'a mut Vec<Reference>,
}

impl<'a> Visitor<'a> {
    fn visit_top_level_block(&mut self, item: TopLevelBlock<'a>) {
        match item.block.kind.as_str() {
            // Skip blocks that contain only addresses and settings, which are not evaluated.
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
            // Skip attribute names and type constraints, which only look like references.
            (_, "lifecycle.ignore_changes") | ("var", "type") => {}
            (_, "depends_on") => self.visit_dependencies(&attribute.value, &argument),
            // In the target of an import, only the instance keys are expressions.
            ("import", "to") => self.visit_children(&attribute.value, &argument),
            _ => self.visit_expr(&attribute.value, &argument),
        }
    }

    /// Visits the entries of `depends_on`, including the legacy quoted form `"aws_vpc.main"`.
    fn visit_dependencies(&mut self, list: &'a Expr, argument: &str) {
        for entry in list.items().unwrap_or_default() {
            // The `+ 1` skips the opening quote, so that the parsed spans point into the file.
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
        // `dynamic "tag"` generates `tag` blocks, so its label takes the place of the block type.
        let argument = format!("{prefix}{}", block.label(0));

        // The iterator is not yet in scope in the collection.
        if let Some(collection) = block.body.value("for_each") {
            self.visit_expr(collection, &argument);
        }

        // Without an `iterator` argument, the iterator is named after the block's label.
        let iterator = match block.body.value("iterator").and_then(Expr::as_reference) {
            Some((name, _)) => name,
            None => block.label(0),
        };
        self.bound_names.push(iterator);
        if let Some(labels) = block.body.value("labels") {
            self.visit_expr(labels, &argument);
        }
        self.visit_body(&content.body, &format!("{argument}."));
        self.bound_names.pop();
    }

    fn visit_expr(&mut self, expr: &'a Expr, argument: &str) {
        let ExprKind::For(comprehension) = expr.kind() else {
            self.record_if_reference(expr, argument);
            self.visit_children(expr, argument);
            return;
        };

        // The loop's variables are not yet in scope in its collection.
        self.visit_expr(&comprehension.collection, argument);

        let outer_count = self.bound_names.len();
        self.bound_names
            .extend(comprehension.names().map(String::as_str));
        for part in comprehension.body_parts() {
            self.visit_expr(part, argument);
        }
        self.bound_names.truncate(outer_count);
    }

    fn visit_children(&mut self, expr: &'a Expr, argument: &str) {
        expr.kind()
            .for_each_child(&mut |child| self.visit_expr(child, argument));
    }

    /// Records `expr` if it is a traversal that starts with a name which is not bound.
    fn record_if_reference(&mut self, expr: &Expr, argument: &str) {
        let ExprKind::Traversal(base, steps) = expr.kind() else {
            return;
        };
        let ExprKind::Name(first, first_span) = base.kind() else {
            return;
        };
        if self.bound_names.contains(&first.as_str()) {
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

        self.references.push(Reference {
            target,
            members: members.collect(),
            place: self.source.place(expr.span),
            type_span,
            holder: self.holder.clone(),
            argument: argument.to_owned(),
        });
    }
}
