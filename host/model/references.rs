//! Finds what expressions name, leaving out the symbols that `for` and `dynamic` bind.

use std::collections::HashMap;

use super::{Module, Place, Source};
use crate::syntax::{Body, Expr, Kind, Span, Step, parse_expr};

pub(super) const VALUES: [&str; 2] = ["var", "local"];

#[derive(Clone, Debug)]
pub struct Reference {
    /// Such as `var.name`, `module.db` or `data.type.name`.
    pub target: String,
    /// The attribute names that follow, without indexes.
    pub members: Vec<String>,
    pub place: Place,
    /// Where a resource's type is written.
    pub type_span: Span,
    /// The address of the top-level block or local that holds it.
    pub holder: String,
    /// The dotted path of the argument, such as `depends_on` or `lifecycle.replace_triggered_by`.
    pub argument: String,
}

#[derive(Default)]
pub struct References {
    pub all: Vec<Reference>,
    by_target: HashMap<String, Vec<usize>>,
}

impl References {
    /// Most references are to values, and most questions are about the others.
    pub(super) fn of(module: &Module, with_values: bool) -> Self {
        let (mut all, bound) = (Vec::new(), if with_values { &[][..] } else { &VALUES });
        for item in module.code().flat_map(Source::blocks) {
            let mut finder = Finder {
                source: item.source,
                holder: item.address(),
                bound: bound.to_vec(),
                found: &mut all,
            };
            match item.block.kind.as_str() {
                "moved" | "removed" | "terraform" => {}
                "locals" => {
                    for local in &item.block.body.attributes {
                        finder.holder = format!("local.{}", local.name);
                        finder.expr(&local.value, "");
                    }
                }
                _ => finder.body(&item.block.body, ""),
            }
        }
        let mut by_target: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, reference) in all.iter().enumerate() {
            by_target
                .entry(reference.target.clone())
                .or_default()
                .push(index);
        }
        Self { all, by_target }
    }

    pub fn to<'a>(&'a self, target: &str) -> impl Iterator<Item = &'a Reference> + use<'a> {
        self.by_target
            .get(target)
            .into_iter()
            .flatten()
            .map(|index| &self.all[*index])
    }
}

/// The references in one body, such as a test's `run` block.
pub fn references_in(source: &Source, holder: &str, body: &Body) -> Vec<Reference> {
    let mut found = Vec::new();
    Finder {
        source,
        holder: holder.to_owned(),
        bound: Vec::new(),
        found: &mut found,
    }
    .body(body, "");
    found
}

/// What a traversal names, and the steps that are left. `resource.type.name` is another way to write `type.name`.
pub fn split_reference<'e>(first: &str, steps: &'e [Step]) -> Option<(String, &'e [Step])> {
    let count = if ["data", "ephemeral", "resource"].contains(&first) {
        2
    } else {
        1
    };
    let names = steps
        .get(..count)?
        .iter()
        .map(Step::name)
        .collect::<Option<Vec<_>>>()?
        .join(".");
    Some((
        if first == "resource" {
            names
        } else {
            format!("{first}.{names}")
        },
        &steps[count..],
    ))
}

struct Finder<'a> {
    source: &'a Source,
    holder: String,
    bound: Vec<&'a str>,
    found: &'a mut Vec<Reference>,
}

impl<'a> Finder<'a> {
    fn body(&mut self, body: &'a Body, prefix: &str) {
        for attribute in &body.attributes {
            let argument = format!("{prefix}{}", attribute.name);
            match (self.holder.split('.').next(), argument.as_str()) {
                (_, "lifecycle.ignore_changes") | (Some("var"), "type") => {}
                // The engines still take these in quotes, with a warning.
                (_, "depends_on") => {
                    for item in attribute.value.items().unwrap_or_default() {
                        match item
                            .as_str()
                            .and_then(|text| parse_expr(text, item.span.start + 1))
                        {
                            Some(quoted) => self.traversal(&quoted, &argument),
                            None => self.expr(item, &argument),
                        }
                    }
                }
                // Only the keys of an import's target are expressions.
                (Some("import"), "to") => attribute
                    .value
                    .kind()
                    .each_child(&mut |key| self.expr(key, &argument)),
                _ => self.expr(&attribute.value, &argument),
            }
        }
        for block in &body.blocks {
            let Some(content) = block
                .body
                .block("content")
                .filter(|_| block.kind == "dynamic")
            else {
                self.body(&block.body, &format!("{prefix}{}.", block.kind));
                continue;
            };
            let argument = format!("{prefix}{}", block.label(0));
            block
                .body
                .value("for_each")
                .into_iter()
                .for_each(|collection| self.expr(collection, &argument));
            self.bound.push(
                block
                    .body
                    .value("iterator")
                    .and_then(Expr::as_reference)
                    .map_or(block.label(0), |(name, _)| name),
            );
            block
                .body
                .value("labels")
                .into_iter()
                .for_each(|labels| self.expr(labels, &argument));
            self.body(&content.body, &format!("{argument}."));
            self.bound.pop();
        }
    }

    fn expr(&mut self, expr: &'a Expr, argument: &str) {
        match expr.kind() {
            Kind::For(each) => {
                self.expr(&each.collection, argument);
                let outer = self.bound.len();
                self.bound.extend(each.names().map(String::as_str));
                each.inner().for_each(|inner| self.expr(inner, argument));
                self.bound.truncate(outer);
            }
            kind => {
                self.traversal(expr, argument);
                kind.each_child(&mut |child| self.expr(child, argument));
            }
        }
    }

    fn traversal(&mut self, expr: &Expr, argument: &str) {
        let Kind::Traversal(base, steps) = expr.kind() else {
            return;
        };
        let Kind::Name(first, first_span) = base.kind() else {
            return;
        };
        let is_free = !self.bound.contains(&first.as_str());
        let Some((target, rest)) = is_free.then(|| split_reference(first, steps)).flatten() else {
            return;
        };
        let type_span = match &steps[..steps.len() - rest.len()] {
            [Step::Attr(_, span), _] => span.0,
            _ => first_span.0,
        };
        self.found.push(Reference {
            target,
            members: rest
                .iter()
                .filter_map(Step::name)
                .map(str::to_owned)
                .collect(),
            place: self.source.place(expr.span),
            type_span,
            holder: self.holder.clone(),
            argument: argument.to_owned(),
        });
    }
}
