//! hcl-rs as the engine, with the functions that the generator and lifting write.

use hcl::Value;
use hcl::eval::{Context, Evaluate, Func, FuncArgs, FuncDef, ParamType};

pub fn value(source: &str, scope: &Context) -> Value {
    // hcl-rs loses the escape of a quote in a nested template, so another character stands in for it.
    let expr: hcl::Expression = source
        .replace("\\\"", "″")
        .parse::<hcl::edit::expr::Expression>()
        .expect(source)
        .into();
    expr.evaluate(scope).expect(source)
}

pub fn with<'c>(scope: &Context<'c>, name: &str, value: Value) -> Context<'c> {
    let mut inner = scope.clone();
    inner.declare_var(name, value);
    inner
}

/// With its keys sorted, as the engines have them.
pub fn object<'k>(entries: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    let mut entries: hcl::Map<String, Value> = entries
        .into_iter()
        .map(|(key, it)| (key.to_owned(), it))
        .collect();
    entries.sort_keys();
    entries.into()
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn items(value: &Value) -> Vec<Value> {
    value
        .as_array()
        .cloned()
        .unwrap_or_else(|| entries(value).map(|(_, it)| it).collect())
}

fn entries(value: &Value) -> impl Iterator<Item = (&str, Value)> {
    value
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, it)| (key.as_str(), it.clone()))
}

fn flatten(value: &Value) -> Vec<Value> {
    value.as_array().map_or_else(
        || vec![value.clone()],
        |items| items.iter().flat_map(flatten).collect(),
    )
}

fn format(args: FuncArgs) -> Result<Value, String> {
    let mut values = args[1..].iter().map(text);
    let mut fill = |part: &str| {
        part.split("%s")
            .map(str::to_owned)
            .reduce(|a, b| a + &values.next().unwrap() + &b)
    };
    Ok(text(&args[0])
        .split("%%")
        .filter_map(&mut fill)
        .collect::<Vec<_>>()
        .join("%")
        .into())
}

pub fn context() -> Context<'static> {
    let functions: &[(&str, Func)] = &[
        ("coalesce", |it| {
            Ok(it
                .iter()
                .find(|it| !it.is_null() && it.as_str() != Some(""))
                .unwrap()
                .clone())
        }),
        ("concat", |it| Ok(it.iter().flat_map(items).collect())),
        ("contains", |it| Ok(items(&it[0]).contains(&it[1]).into())),
        ("flatten", |it| Ok(flatten(&it[0]).into())),
        ("format", format),
        ("join", |it| {
            Ok(items(&it[1])
                .iter()
                .map(text)
                .collect::<Vec<_>>()
                .join(&text(&it[0]))
                .into())
        }),
        ("keys", |it| {
            Ok(entries(&it[0]).map(|(key, _)| key).collect())
        }),
        ("length", |it| Ok(items(&it[0]).len().into())),
        ("lookup", |it| {
            Ok(it[0]
                .as_object()
                .unwrap()
                .get(&text(&it[1]))
                .unwrap_or(&it[2])
                .clone())
        }),
        ("lower", |it| Ok(text(&it[0]).to_lowercase().into())),
        ("merge", |it| Ok(object(it.iter().flat_map(entries)))),
        ("range", |it| Ok((0..it[0].as_u64().unwrap()).collect())),
        ("replace", |it| {
            Ok(text(&it[0]).replace(&text(&it[1]), &text(&it[2])).into())
        }),
        ("tobool", |it| Ok(it[0].clone())),
        ("tolist", |it| Ok(it[0].clone())),
        ("tomap", |it| Ok(it[0].clone())),
        ("tonumber", |it| {
            Ok(text(&it[0]).parse::<u64>().unwrap().into())
        }),
        ("toset", |it| {
            Ok(object(
                items(&it[0])
                    .iter()
                    .map(|key| (key.as_str().unwrap(), key.clone())),
            ))
        }),
        ("tostring", |it| Ok(text(&it[0]).into())),
        ("upper", |it| Ok(text(&it[0]).to_uppercase().into())),
        ("values", |it| Ok(items(&it[0]).into())),
    ];
    let mut context = Context::new();
    for (name, function) in functions {
        context.declare_func(
            *name,
            FuncDef::builder()
                .variadic_param(ParamType::Any)
                .build(*function),
        );
    }
    context
}
