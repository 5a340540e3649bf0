//! Infers the type of an expression in the current language, where it is statically known.
//!
//! The `changed-value` and `nested-list` rules use the result to decide whether an expression
//! depended on the implicit conversions of 0.11. A *loose* type is one that 0.11 converted to a
//! string, and that later releases do not convert.

use regraft_sdk::{Expr, ExpressionKind, ResultType, Shape};

use super::detect::Dialect;
use super::module::{Member, Module};

/// The recursion limit for subexpressions and referenced locals.
const MAX_DEPTH: usize = 16;

/// The inferred type of an expression.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Text,
    Number,
    Bool,
    /// A variable or local that is set to an unquoted `true` or `false`, which 0.11 converted to
    /// `"1"` or `"0"`.
    LooseBool,
    /// An untyped variable with a numeric default. In 0.11 this was a string, and now it has the
    /// type of whichever value is assigned.
    LooseNumber,
    /// A string, number or boolean whose exact type is unknown.
    Scalar,
    List,
    ListOfLists,
    Map,
    Unknown,
}

/// Infers the type of `expr`, following references to variables and locals.
pub fn infer_type(module: &Module, expr: &Expr) -> Type {
    infer(module, expr, 0)
}

fn infer(module: &Module, expr: &Expr, depth: usize) -> Type {
    if depth > MAX_DEPTH {
        return Type::Unknown;
    }

    match &expr.kind {
        ExpressionKind::Text(_) | ExpressionKind::Template => Type::Text,
        ExpressionKind::Number(_) => Type::Number,
        ExpressionKind::Boolean(_) => Type::Bool,
        ExpressionKind::Operation(operator) => match operator.as_str() {
            "+" | "-" | "*" | "/" | "%" => Type::Number,
            // Comparisons, `&&`, `||` and `!`.
            _ => Type::Bool,
        },
        ExpressionKind::Sequence if expr.children.iter().any(is_list_literal) => Type::ListOfLists,
        ExpressionKind::Sequence => Type::List,
        ExpressionKind::Object => Type::Map,
        ExpressionKind::Conditional => infer_conditional(module, expr, depth),
        ExpressionKind::Call(name) => infer_call(module, expr, name, depth),
        ExpressionKind::Member(_) | ExpressionKind::Splat if has_splat(expr) => Type::List,
        ExpressionKind::Member(_) => infer_reference(module, expr, depth),
        _ => Type::Unknown,
    }
}

pub fn is_list_literal(expr: &Expr) -> bool {
    expr.kind == ExpressionKind::Sequence
}

fn infer_child(module: &Module, expr: &Expr, index: usize, depth: usize) -> Type {
    match expr.children.get(index) {
        Some(child) => infer(module, child, depth + 1),
        None => Type::Unknown,
    }
}

fn infer_conditional(module: &Module, conditional: &Expr, depth: usize) -> Type {
    // Child 0 is the condition, and children 1 and 2 are the branches.
    let if_true = infer_child(module, conditional, 1, depth);
    let if_false = infer_child(module, conditional, 2, depth);

    if if_true == if_false {
        if_true
    } else if module.dialect == Dialect::Legacy || if_true == Type::Text || if_false == Type::Text {
        // 0.11 could choose only between scalars.
        Type::Scalar
    } else {
        Type::Unknown
    }
}

fn infer_call(module: &Module, call: &Expr, name: &str, depth: usize) -> Type {
    match name {
        "chunklist" => Type::ListOfLists,
        "list" if infer_child(module, call, 0, depth) == Type::List => Type::ListOfLists,
        "concat" | "coalescelist" | "slice"
            if infer_child(module, call, 0, depth) == Type::ListOfLists =>
        {
            Type::ListOfLists
        }
        // In 0.11 these three functions returned only strings.
        "coalesce" | "element" | "lookup" if module.dialect == Dialect::Legacy => Type::Scalar,
        _ => match ResultType::of_function(name) {
            Some(ResultType::Text) => Type::Text,
            Some(ResultType::Number) => Type::Number,
            Some(ResultType::Bool) => Type::Bool,
            Some(ResultType::List | ResultType::Set) => Type::List,
            Some(ResultType::Map) => Type::Map,
            None => Type::Unknown,
        },
    }
}

fn infer_reference(module: &Module, expr: &Expr, depth: usize) -> Type {
    match (&expr.names()[..], module.resolve(expr)) {
        (["count", "index"], _) => Type::Number,
        (["path" | "terraform", _], _) => Type::Text,
        (["var", _], Some(variable)) => infer_variable(module, variable),
        (["local", _], Some(local)) => match local.entry.value.kind {
            ExpressionKind::Boolean(_) => Type::LooseBool,
            _ => infer(module, local.entry.value, depth + 1),
        },
        // An undeclared variable or local, a module output, `each`, or an attribute of one of them.
        (["var" | "local" | "module" | "each", ..], _) => Type::Unknown,
        (["data", "terraform_remote_state", ..], _) => Type::Unknown,
        // Anything else is an attribute of a resource or data source, such as `aws_vpc.a.id`.
        ([address @ .., name], _) => infer_attribute(module, &address.join("."), name),
        ([], _) => Type::Unknown,
    }
}

/// Infers the type of an attribute of the resource or the data source at `address`.
fn infer_attribute(module: &Module, address: &str, name: &str) -> Type {
    let Some(resource) = module.declaration(address) else {
        return Type::Unknown;
    };
    // A declaration that is not a top-level block is a local, which has no schema.
    if !resource.path.is_empty() {
        return Type::Unknown;
    }

    match (name, attribute_shape(module, resource, name)) {
        ("id", _) => Type::Text,
        ("count", _) => Type::Number,
        (_, Some(Shape::Plain)) => Type::Scalar,
        (_, Some(Shape::TextMap)) => Type::Map,
        _ => Type::Unknown,
    }
}

fn attribute_shape(module: &Module, resource: &Member, name: &str) -> Option<Shape> {
    // The schema's name for the block, such as `resource.aws_vpc`.
    let block = format!("{}.{}", resource.entry.name, resource.entry.label(0));
    let path = [block, name.to_owned()];
    Some(module.directory.schema(resource.provider()?, &path)?.shape)
}

fn infer_variable(module: &Module, variable: &Member) -> Type {
    // Starting at `MAX_DEPTH` limits the inference to the outermost expression of the default.
    let default = variable
        .get("default")
        .map(|default| infer(module, default.value, MAX_DEPTH));

    // Use the declared type if there is one, and otherwise the type of the default.
    match (declared_type(variable), default) {
        (_, Some(Type::ListOfLists)) => Type::ListOfLists,
        (Some("list" | "set" | "tuple"), _) | (None, Some(Type::List)) => Type::List,
        (Some("map" | "object"), _) | (None, Some(Type::Map)) => Type::Map,
        (Some("number"), _) => Type::Number,
        (Some("bool"), _) => Type::Bool,
        (Some("string") | None, Some(Type::Bool)) => Type::LooseBool,
        (Some("string") | None, _) if is_given_boolean(module, variable) => Type::LooseBool,
        (Some("string"), _) => Type::Text,
        (None, Some(Type::Number)) => Type::LooseNumber,
        // Without a declared type, a caller may replace a string default with a number.
        (None, Some(Type::Text)) => Type::Scalar,
        // In 0.11, a variable with no type and no default had to be a string.
        (None, None) if module.dialect == Dialect::Legacy => Type::Scalar,
        _ => Type::Unknown,
    }
}

/// Returns the first word of a variable's type: `list` for both `"list"` and `list(string)`.
fn declared_type<'a>(variable: &Member<'a>) -> Option<&'a str> {
    let type_text = variable.source.slice(variable.get("type")?.value.span);
    type_text.trim_matches('"').split('(').next()
}

/// Returns whether a module call or tfvars file sets the variable to an unquoted boolean.
fn is_given_boolean(module: &Module, variable: &Member) -> bool {
    let values = module.directory.values_of(&variable.address);
    values
        .iter()
        .any(|value| matches!(value.kind, ExpressionKind::Boolean(_)))
}

/// Returns whether a traversal contains a splat, as `a.*.b` does.
///
/// An index in the middle of the traversal applies to each element. Only an index at the very end
/// selects from the list.
fn has_splat(expr: &Expr) -> bool {
    match expr.kind {
        ExpressionKind::Splat => true,
        ExpressionKind::Member(_) | ExpressionKind::Index => {
            expr.children.first().is_some_and(has_splat)
        }
        _ => false,
    }
}
