//! Infers the type that an expression has in the current language, as far as the code shows it.

use regraft_sdk::{Expr, ExpressionKind, ResultType, Shape};

use super::module::{Member, Module};

/// How deep the inference goes into an expression, and through the locals that it refers to.
const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Text,
    Number,
    Bool,
    /// A variable or a local that is given a bare `true` or `false`. 0.11 turned those into `"1"`
    /// and `"0"`.
    LooseBool,
    /// A variable with no type and a number for its default. In 0.11 it was a string, and now it is
    /// whatever it is given.
    LooseNumber,
    /// Some other value that is no collection.
    Scalar,
    List,
    ListOfLists,
    Map,
    Unknown,
}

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
    let if_true = infer_child(module, conditional, 1, depth);
    let if_false = infer_child(module, conditional, 2, depth);

    if if_true == if_false {
        if_true
    } else if module.is_legacy || if_true == Type::Text || if_false == Type::Text {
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
        // In 0.11 these three gave only strings.
        "coalesce" | "element" | "lookup" if module.is_legacy => Type::Scalar,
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
        (["var" | "local" | "module" | "each", ..], _) => Type::Unknown,
        (["data", "terraform_remote_state", ..], _) => Type::Unknown,
        ([address @ .., name], _) => infer_attribute(module, &address.join("."), name),
        ([], _) => Type::Unknown,
    }
}

/// Infers the type of an attribute of the resource or the data source at `address`.
fn infer_attribute(module: &Module, address: &str, name: &str) -> Type {
    let Some(resource) = module.declaration(address) else {
        return Type::Unknown;
    };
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
    let block = format!("{}.{}", resource.entry.name, resource.entry.label(0));
    let path = [block, name.to_owned()];
    Some(module.directory.schema(resource.provider()?, &path)?.shape)
}

fn infer_variable(module: &Module, variable: &Member) -> Type {
    // Only the outermost part of the default is looked at.
    let default = variable
        .get("default")
        .map(|default| infer(module, default.value, MAX_DEPTH));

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
        (None, Some(Type::Text)) => Type::Scalar,
        // In 0.11, a variable with no type and no default had to be a string.
        (None, None) if module.is_legacy => Type::Scalar,
        _ => Type::Unknown,
    }
}

/// Returns the first word of a variable's type: `list` for both `"list"` and `list(string)`.
fn declared_type<'a>(variable: &Member<'a>) -> Option<&'a str> {
    let written = variable.source.slice(variable.get("type")?.value.span);
    written.trim_matches('"').split('(').next()
}

/// Returns whether a call or a tfvars file sets a variable to a bare boolean.
fn is_given_boolean(module: &Module, variable: &Member) -> bool {
    let values = module.directory.values_of(&variable.address);
    values
        .iter()
        .any(|value| matches!(value.kind, ExpressionKind::Boolean(_)))
}

/// Returns whether a traversal goes through a splat. An index inside one applies to each element,
/// so only an index at the very end picks from the list.
fn has_splat(expr: &Expr) -> bool {
    match expr.kind {
        ExpressionKind::Splat => true,
        ExpressionKind::Member(_) | ExpressionKind::Index => {
            expr.children.first().is_some_and(has_splat)
        }
        _ => false,
    }
}
