//! Infers the type of a lifted expression, and whether it can be null.
//!
//! Many simplifications are only valid for certain types, so the other folding modules check here
//! first. The inference is conservative, and uses only the expression and the root module's
//! variable declarations.
//!
//! ```text
//! "${var.env}-web"    =>  a string, never null
//! var.ports[0]        =>  a number, if the root declares `ports` as `list(number)`
//! aws_vpc.main.tags   =>  `Any`, as only the provider knows
//! ```

use super::ConstantFolder;
use crate::lift::marker;
use crate::lift::types::Type;
use crate::model::split_reference;
use crate::syntax::{Expr, ExprKind, TraversalStep};

/// The functions whose result is never null.
const NON_NULL_FUNCTIONS: [&str; 12] = [
    "format", "join", "lower", "upper", "replace", "length", "keys", "values", "concat", "flatten",
    "range", "coalesce",
];

impl ConstantFolder<'_> {
    /// Infers the type of an expression. Returns [`Type::Any`] if nothing is known.
    pub(in crate::lift) fn type_of(&self, expr: &Expr) -> Type {
        match expr.kind() {
            ExprKind::Null => Type::Any,
            ExprKind::Bool(_) => Type::Bool,
            ExprKind::Number(_) => Type::Number,
            ExprKind::String(_) | ExprKind::Template(_) | ExprKind::Opaque(_) => Type::String,
            ExprKind::Tuple(_) => Type::Sequence,
            ExprKind::Object(_) => Type::Keyed,
            ExprKind::For(for_expr) if for_expr.key.is_some() => Type::Keyed,
            ExprKind::For(_) => Type::Sequence,
            ExprKind::Name(name, _) => self.symbol_type(name),
            ExprKind::Traversal(base, steps) => match self.root_reference_type(expr) {
                Some(kind) => kind,
                None => self.type_of(base).traverse(steps),
            },
            ExprKind::Conditional(_, yes, no) => self.common_type([yes, no]),
            ExprKind::Unary(operator, _) if operator.as_str() == "!" => Type::Bool,
            ExprKind::Unary(..) => Type::Number,
            ExprKind::Binary(operator, ..) => match operator.as_str() {
                "+" | "-" | "*" | "/" | "%" => Type::Number,
                _ => Type::Bool,
            },
            ExprKind::Call { name, args, .. } => self.result_type(name, args),
        }
    }

    /// Returns whether an expression is certain not to be null.
    pub(in crate::lift) fn is_never_null(&self, expr: &Expr) -> bool {
        match expr.kind() {
            ExprKind::Null | ExprKind::Name(..) => false,
            ExprKind::Traversal(_, steps) => match expr.as_reference() {
                Some(("var", [TraversalStep::Attr(name, _)])) => self.variable_forbids_null(name),
                // A splat such as `a[*].id` yields a list, even if `a` is null.
                _ => steps.contains(&TraversalStep::Splat),
            },
            ExprKind::Conditional(_, yes, no) => self.is_never_null(yes) && self.is_never_null(no),
            ExprKind::Call { name, args, .. } => self.result_is_never_null(name, args),
            // Other literals, templates, collections, loops and the results of operators.
            _ => true,
        }
    }

    /// Returns whether all non-null values have the same type, so that Terraform's conversion to a
    /// common type would not change them.
    pub(super) fn have_same_type<'e>(&self, values: impl IntoIterator<Item = &'e Expr>) -> bool {
        let types = self.non_null_types(values);
        let Some((first, others)) = types.split_first() else {
            return true;
        };
        others
            .iter()
            .all(|kind| kind == first && *kind != Type::Any)
    }

    fn symbol_type(&self, name: &str) -> Type {
        match self.symbols.iter().rfind(|symbol| symbol.name == name) {
            Some(symbol) => symbol.kind.clone(),
            None => Type::Any,
        }
    }

    /// Returns the type of a reference to a root module variable or to `terraform.workspace`.
    fn root_reference_type(&self, expr: &Expr) -> Option<Type> {
        let (first, steps) = expr.as_reference()?;
        let (target, rest) = split_reference(first, steps)?;

        if target.starts_with("var.") {
            let declared_type = self.variable_type(&target).unwrap_or(Type::Any);
            return Some(declared_type.traverse(rest));
        }
        if target == "terraform.workspace" && rest.is_empty() {
            return Some(Type::String);
        }
        None
    }

    /// Returns the declared type of a root module variable such as `var.env`, unless its
    /// declarations conflict.
    fn variable_type(&self, address: &str) -> Option<Type> {
        let variable = self.root.get(address)?;
        if self.root.find_conflict(address).is_some() {
            return None;
        }
        Type::from_variable(variable)
    }

    /// Returns whether a variable of the root has `nullable = false`.
    fn variable_forbids_null(&self, name: &str) -> bool {
        let Some(variable) = self.root.get(&format!("var.{name}")) else {
            return false;
        };
        variable.value("nullable").and_then(Expr::as_bool) == Some(false)
    }

    /// Returns the most specific type that covers all non-null `values`.
    fn common_type<'e>(&self, values: impl IntoIterator<Item = &'e Expr>) -> Type {
        let types = self.non_null_types(values);
        types.into_iter().reduce(Type::unify).unwrap_or(Type::Any)
    }

    fn non_null_types<'e>(&self, values: impl IntoIterator<Item = &'e Expr>) -> Vec<Type> {
        let mut types = Vec::new();
        for value in values {
            if !value.is_null() {
                types.push(self.type_of(value));
            }
        }
        types
    }

    /// Returns the result type of a call to a built-in function or an internal marker.
    fn result_type(&self, function: &str, args: &[Expr]) -> Type {
        match function {
            "tostring" | "format" | "join" | "lower" | "upper" | "replace" | "substr"
            | "trimspace" | "trimprefix" | "trimsuffix" => Type::String,
            "tonumber" | "length" | "min" | "max" => Type::Number,
            "tobool" | "can" | "contains" => Type::Bool,
            "toset" | marker::SET => Type::Set(Box::new(self.converted_element_type(args))),
            "tolist" | marker::LIST => Type::List(Box::new(self.converted_element_type(args))),
            "tomap" | marker::MAP => Type::Map(Box::new(self.converted_element_type(args))),
            "range" => Type::List(Box::new(Type::Number)),
            "split" => Type::List(Box::new(Type::String)),
            "setunion" | "setintersection" | "setsubtract" => Type::Set(Box::new(Type::Any)),
            "merge" | "zipmap" => Type::Keyed,
            "concat" | "flatten" | "keys" | "values" | "distinct" | "compact" => Type::Sequence,
            "nonsensitive" | "sensitive" | "coalesce" | marker::DEFAULT | marker::FALLBACK => {
                self.common_type(args)
            }
            // Both markers yield their last argument.
            marker::IF_NOT_NULL | marker::ALL_OR_NOTHING => self.common_type(args.last()),
            _ => Type::Any,
        }
    }

    /// Infers the element type of the result of a conversion such as `tolist`.
    fn converted_element_type(&self, args: &[Expr]) -> Type {
        let Some(collection) = args.first() else {
            return Type::Any;
        };

        match collection.kind() {
            ExprKind::Tuple(items) => self.common_type(items),
            ExprKind::For(for_expr) if !for_expr.grouping => self.type_of(&for_expr.value),
            _ => self.type_of(collection).element(),
        }
    }

    fn result_is_never_null(&self, function: &str, args: &[Expr]) -> bool {
        match function {
            // A conversion returns null if its argument is null.
            "tostring" | "tonumber" | "tobool" | "toset" | "tolist" | "tomap" => {
                args.iter().all(|arg| self.is_never_null(arg))
            }
            marker::SET | marker::LIST | marker::MAP => {
                args.iter().all(|arg| self.is_never_null(arg))
            }
            marker::DEFAULT | marker::FALLBACK => args.iter().any(|arg| self.is_never_null(arg)),
            _ => NON_NULL_FUNCTIONS.contains(&function),
        }
    }
}
