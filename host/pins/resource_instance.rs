//! Resolves the arguments of a resource to the expressions that define their values, for
//! `pins::resources`.
//!
//! Unlike the evaluator in `lift`, this keeps the source location, since a patch may have to edit
//! the version:
//!
//! ```hcl
//! locals { versions = { prod = "1.5.7" } }   # The value is written here.
//!
//! resource "tfe_workspace" "prod" { terraform_version = local.versions.prod }
//! ```

use crate::model::{Module, ModuleFile, TopLevelBlock};
use crate::syntax::{Expr, ExprKind, TraversalStep};

/// The maximum number of references to follow.
const MAX_DEPTH: usize = 8;

/// An expression, with the file that it is written in.
#[derive(Clone, Copy)]
pub(super) struct LocatedExpr<'m> {
    pub source: &'m ModuleFile,
    pub expr: &'m Expr,
    /// Whether the value is binding. False if it comes from a variable's default, which a caller
    /// can override.
    pub is_binding: bool,
}

impl<'m> LocatedExpr<'m> {
    /// Wraps a subexpression, keeping this expression's file and `is_binding` flag.
    fn with_expr(self, expr: &'m Expr) -> Self {
        Self { expr, ..self }
    }
}

/// One instance of a resource.
#[derive(Clone, Copy)]
pub(super) struct ResourceInstance<'m> {
    pub resource: TopLevelBlock<'m>,
    module: &'m Module,
    each: Option<Each<'m>>,
}

/// The values of `each.key` and `each.value`.
#[derive(Clone, Copy)]
struct Each<'m> {
    key: LocatedExpr<'m>,
    value: LocatedExpr<'m>,
}

/// The argument that a dotted path starts with.
struct Argument<'m, 'p> {
    value: LocatedExpr<'m>,
    /// The rest of the path, which leads into the value.
    keys: Vec<&'p str>,
}

impl<'m> ResourceInstance<'m> {
    /// Returns one instance per element of a literal `for_each`. Any other resource yields a single
    /// instance, in which `each` is unknown.
    pub fn expand(module: &'m Module, resource: TopLevelBlock<'m>) -> Vec<Self> {
        let single = Self {
            resource,
            module,
            each: None,
        };
        let Some(collection) = single.value("for_each") else {
            return vec![single];
        };

        match collection.expr.kind() {
            ExprKind::Object(entries) => entries
                .iter()
                .map(|(key, value)| {
                    single.with_each(collection.with_expr(key), collection.with_expr(value))
                })
                .collect(),
            // This is `toset([...])`, whose call `follow` has removed. In a set, `each.key` and
            // `each.value` are both the element.
            ExprKind::Tuple(items) => items
                .iter()
                .map(|item| {
                    single.with_each(collection.with_expr(item), collection.with_expr(item))
                })
                .collect(),
            _ => vec![single],
        }
    }

    /// Returns whether the resource has a `count` or a `for_each` that was not expanded.
    pub fn may_have_several_instances(&self) -> bool {
        let resource = self.resource;
        let is_repeated = resource.value("count").is_some() || resource.value("for_each").is_some();
        is_repeated && self.each.is_none()
    }

    /// Returns whether the resource sets the argument that a dotted path starts with.
    pub fn is_set(&self, path: &str) -> bool {
        self.find_argument(path).is_some()
    }

    /// Returns whether the value at a dotted path exists but is not statically known.
    pub fn is_computed(&self, path: &str) -> bool {
        self.value(path).is_some() && self.text(path).is_none()
    }

    /// Finds the value at a dotted path through blocks and objects.
    pub fn value(&self, path: &str) -> Option<LocatedExpr<'m>> {
        let argument = self.find_argument(path)?;
        self.follow_keys(argument.value, &argument.keys, MAX_DEPTH)
    }

    /// Returns the string value at a dotted path, if it is statically known and cannot be
    /// overridden.
    pub fn text(&self, path: &str) -> Option<String> {
        let value = self.value(path)?;
        if !value.is_binding {
            return None;
        }
        let ExprKind::Template(parts) = value.expr.kind() else {
            return value.expr.scalar_text();
        };

        let mut text = String::new();
        for part in parts {
            let part = self.follow(value.with_expr(part), MAX_DEPTH)?;
            if !part.is_binding {
                return None;
            }
            text.push_str(&part.expr.scalar_text()?);
        }
        Some(text)
    }

    fn with_each(self, key: LocatedExpr<'m>, value: LocatedExpr<'m>) -> Self {
        Self {
            each: Some(Each { key, value }),
            ..self
        }
    }

    /// Goes down a dotted path through nested blocks, as far as the first argument.
    fn find_argument<'p>(&self, path: &'p str) -> Option<Argument<'m, 'p>> {
        let mut keys = path.split('.');
        let mut body = &self.resource.block.body;

        loop {
            let key = keys.next()?;
            if let Some(expr) = body.value(key) {
                let value = LocatedExpr {
                    source: self.resource.source,
                    expr,
                    is_binding: true,
                };
                return Some(Argument {
                    value,
                    keys: keys.collect(),
                });
            }
            body = &body.block(key)?.body;
        }
    }

    /// Goes down through nested objects, and follows the references on the way.
    fn follow_keys(
        &self,
        value: LocatedExpr<'m>,
        keys: &[&str],
        depth: usize,
    ) -> Option<LocatedExpr<'m>> {
        let mut value = self.follow(value, depth)?;
        for key in keys {
            value = self.follow(value.with_expr(value.expr.field(key)?), depth)?;
        }
        Some(value)
    }

    /// Follows locals, variable defaults, `each` and `toset` to the expression that defines a
    /// value.
    ///
    /// A reference whose target is not found is returned unchanged.
    fn follow(&self, value: LocatedExpr<'m>, depth: usize) -> Option<LocatedExpr<'m>> {
        let depth = depth.checked_sub(1)?;
        if let Some([items]) = value.expr.as_call_to("toset") {
            return self.follow(value.with_expr(items), depth);
        }
        let Some((first, steps)) = value.expr.as_reference() else {
            return Some(value);
        };

        // For `local.versions["prod"]`, `first` is `local` and the keys are `versions` and `prod`.
        // A computed index has no key, and ends the search.
        let keys: Vec<String> = steps
            .iter()
            .map(TraversalStep::key)
            .collect::<Option<_>>()?;
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        let (name, rest) = keys.split_first()?;

        let Some(declared) = self.find_declared(first, name, value) else {
            return Some(value);
        };
        Some(self.follow_keys(declared, rest, depth).unwrap_or(value))
    }

    /// Finds the definition of `first.name`, such as `local.versions` or `each.key`.
    fn find_declared(
        &self,
        first: &str,
        name: &str,
        reference: LocatedExpr<'m>,
    ) -> Option<LocatedExpr<'m>> {
        match (first, name) {
            ("local", _) => {
                let local = self.module.local(name)?;
                Some(LocatedExpr {
                    source: local.source,
                    expr: &local.attribute.value,
                    is_binding: reference.is_binding,
                })
            }
            ("var", _) => {
                let variable = self.module.get(&format!("var.{name}"))?;
                Some(LocatedExpr {
                    source: variable.source,
                    expr: variable.value("default")?,
                    is_binding: false,
                })
            }
            ("each", "key") => Some(self.each?.key),
            ("each", "value") => Some(self.each?.value),
            _ => None,
        }
    }
}
