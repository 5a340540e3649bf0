//! Evaluates expressions with hcl-rs, which stands in for the engines.
//!
//! It has the functions that the generator and lifting write, for the arguments that they pass.

use hcl::Value;
use hcl::eval::{Context, Evaluate, Func, FuncArgs, FuncDef, ParamType};

type FuncResult = Result<Value, String>;

const FUNCTIONS: &[(&str, Func)] = &[
    ("coalesce", coalesce),
    ("concat", concat),
    ("contains", contains),
    ("flatten", flatten),
    ("format", format),
    ("join", join),
    ("keys", keys),
    ("length", length),
    ("lookup", lookup),
    ("lower", lower),
    ("merge", merge),
    ("range", range),
    ("replace", replace),
    ("tobool", identity),
    ("tolist", identity),
    ("tomap", identity),
    ("tonumber", tonumber),
    ("toset", toset),
    ("tostring", tostring),
    ("upper", upper),
    ("values", values),
];

/// Evaluates the text of an expression. Panics if that fails.
pub fn evaluate(source: &str, scope: &Context) -> Value {
    // hcl-rs loses the escape of a quote in a nested template, so another character stands in.
    let without_quotes = source.replace("\\\"", "″");
    let parsed: hcl::edit::expr::Expression = without_quotes.parse().expect(source);
    hcl::Expression::from(parsed).evaluate(scope).expect(source)
}

/// Returns a scope that has the functions, and no variables.
pub fn global_scope() -> Context<'static> {
    let mut scope = Context::new();
    for &(name, function) in FUNCTIONS {
        let definition = FuncDef::builder().variadic_param(ParamType::Any);
        scope.declare_func(name, definition.build(function));
    }
    scope
}

/// Returns a copy of `scope` with one more variable.
pub fn bind<'c>(scope: &Context<'c>, name: &str, value: Value) -> Context<'c> {
    let mut inner = scope.clone();
    inner.declare_var(name, value);
    inner
}

/// Creates an object with its keys sorted, as the engines have them. Of equal keys the last counts.
pub fn object<'k>(entries: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    let mut object = hcl::Map::new();
    for (key, value) in entries {
        object.insert(key.to_owned(), value);
    }
    object.sort_keys();
    Value::Object(object)
}

fn coalesce(args: FuncArgs) -> FuncResult {
    let first = args
        .iter()
        .find(|arg| !arg.is_null() && arg.as_str() != Some(""));
    Ok(first.unwrap().clone())
}

fn concat(args: FuncArgs) -> FuncResult {
    Ok(args.iter().flat_map(elements).collect())
}

fn contains(args: FuncArgs) -> FuncResult {
    Ok(elements(&args[0]).contains(&args[1]).into())
}

fn flatten(args: FuncArgs) -> FuncResult {
    Ok(leaves(&args[0]).into())
}

/// Knows only `%s` and `%%`.
fn format(args: FuncArgs) -> FuncResult {
    let mut values = args[1..].iter();
    let mut parts = Vec::new();
    for part in to_text(&args[0]).split("%%") {
        let mut filled = String::new();
        for (index, literal) in part.split("%s").enumerate() {
            if index > 0 {
                filled.push_str(&to_text(values.next().unwrap()));
            }
            filled.push_str(literal);
        }
        parts.push(filled);
    }
    Ok(parts.join("%").into())
}

fn join(args: FuncArgs) -> FuncResult {
    let texts: Vec<String> = elements(&args[1]).iter().map(to_text).collect();
    Ok(texts.join(&to_text(&args[0])).into())
}

fn keys(args: FuncArgs) -> FuncResult {
    Ok(fields(&args[0]).keys().map(String::as_str).collect())
}

fn length(args: FuncArgs) -> FuncResult {
    Ok(elements(&args[0]).len().into())
}

fn lookup(args: FuncArgs) -> FuncResult {
    let found = fields(&args[0]).get(&to_text(&args[1]));
    Ok(found.unwrap_or(&args[2]).clone())
}

fn lower(args: FuncArgs) -> FuncResult {
    Ok(to_text(&args[0]).to_lowercase().into())
}

fn merge(args: FuncArgs) -> FuncResult {
    let mut entries = Vec::new();
    for (key, value) in args.iter().flat_map(fields) {
        entries.push((key.as_str(), value.clone()));
    }
    Ok(object(entries))
}

fn range(args: FuncArgs) -> FuncResult {
    Ok((0..args[0].as_u64().unwrap()).collect())
}

fn replace(args: FuncArgs) -> FuncResult {
    let replaced = to_text(&args[0]).replace(&to_text(&args[1]), &to_text(&args[2]));
    Ok(replaced.into())
}

/// Stands in for a conversion whose argument has the right type already.
fn identity(args: FuncArgs) -> FuncResult {
    Ok(args[0].clone())
}

fn tonumber(args: FuncArgs) -> FuncResult {
    Ok(to_text(&args[0]).parse::<u64>().unwrap().into())
}

/// hcl-rs has no sets, so this gives an object in which each string is its own key.
fn toset(args: FuncArgs) -> FuncResult {
    let members = elements(&args[0]);
    let mut entries = Vec::new();
    for member in &members {
        entries.push((member.as_str().unwrap(), member.clone()));
    }
    Ok(object(entries))
}

fn tostring(args: FuncArgs) -> FuncResult {
    Ok(to_text(&args[0]).into())
}

fn upper(args: FuncArgs) -> FuncResult {
    Ok(to_text(&args[0]).to_uppercase().into())
}

fn values(args: FuncArgs) -> FuncResult {
    Ok(elements(&args[0]).into())
}

/// Returns a string without its quotes, and any other value as it is printed.
fn to_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}

/// Returns the items of a list, or the values of an object.
fn elements(collection: &Value) -> Vec<Value> {
    match collection {
        Value::Array(items) => items.clone(),
        _ => fields(collection).values().cloned().collect(),
    }
}

fn fields(object: &Value) -> &hcl::Map<String, Value> {
    object.as_object().unwrap()
}

/// Returns all that is not a list in `value`, at any depth of lists.
fn leaves(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        _ => vec![value.clone()],
    }
}
