//! Checks each exchange against GitHub's OpenAPI description, if `REGRAFT_TEST_OPENAPI` names it.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Call, Reply};

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let path = std::env::var_os("REGRAFT_TEST_OPENAPI")?;
    Some(
        serde_json::from_slice(&std::fs::read(path).expect("REGRAFT_TEST_OPENAPI names no file"))
            .unwrap(),
    )
});

pub(super) fn check(call: &Call, reply: &Reply) -> Vec<String> {
    let Some(description) = &*DESCRIPTION else {
        return Vec::new();
    };
    let paths = description["paths"].as_object().unwrap().iter();
    let fitting = paths.filter(|(path, _)| {
        path.strip_prefix("/repos/{owner}/{repo}/")
            .is_some_and(|template| fits(template, &call.route))
    });
    let operations =
        fitting.filter_map(|(path, item)| Some((path, item.get(call.method.to_lowercase())?)));
    let Some((_, operation)) = operations.min_by_key(|(path, _)| path.matches('{').count()) else {
        return vec![format!("{} {} is no operation", call.method, call.route)];
    };

    let mut errors = Vec::new();
    let parameters = operation["parameters"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|parameter| resolved(description, parameter));
    for (name, text) in &call.query {
        let value = text
            .parse::<u64>()
            .map_or(text.as_str().into(), Value::from);
        match parameters
            .clone()
            .find(|parameter| parameter["in"] == "query" && parameter["name"] == **name)
        {
            Some(parameter) => errors.extend(schema_errors(&parameter["schema"], &value)),
            None => errors.push(format!("there is no parameter {name}")),
        }
    }

    match operation.pointer("/requestBody/content/application~1json/schema") {
        Some(schema) => errors.extend(schema_errors(&closed(schema.clone()), &call.body)),
        None if call.body.is_null() => {}
        None => errors.push("it takes no body".to_owned()),
    }
    // The stand-in answers in brief, but a field that it makes up could hide a client that reads
    // the wrong one.
    if reply.status < 300 {
        match operation["responses"].get(reply.status.to_string()) {
            Some(documented) => errors.extend(made_up(
                description,
                &documented["content"]["application/json"]["schema"],
                &reply.body,
            )),
            None => errors.push(format!("it never answers {}", reply.status)),
        }
    }
    errors
        .iter()
        .map(|error| format!("{}: {error}", operation["operationId"]))
        .collect()
}

pub fn schema_errors(schema: &Value, instance: &Value) -> Option<String> {
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    compiler.set_default_draft(boon::Draft::V4);
    compiler.enable_format_assertions();
    compiler.add_resource("urn:schema", schema.clone()).unwrap();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    schemas
        .validate(instance, index)
        .err()
        .map(|error| format!("{error:#}"))
}

fn fits(template: &str, route: &str) -> bool {
    let wanted: Vec<_> = template.split('/').collect();
    // A reference's name has slashes of its own.
    let given: Vec<_> = route
        .splitn(
            if template.ends_with("{ref}") {
                wanted.len()
            } else {
                usize::MAX
            },
            '/',
        )
        .collect();
    wanted.len() == given.len()
        && wanted
            .iter()
            .zip(given)
            .all(|(wanted, given)| wanted.starts_with('{') || *wanted == given)
}

fn resolved<'a>(description: &'a Value, item: &'a Value) -> &'a Value {
    item["$ref"]
        .as_str()
        .map_or(item, |target| description.pointer(&target[1..]).unwrap())
}

/// GitHub ignores a misspelt field, so the schema is made to refuse one.
fn closed(mut schema: Value) -> Value {
    if schema["type"] == "object" && schema["properties"].is_object() {
        schema["additionalProperties"] = false.into();
    }
    if let Some(entries) = schema.as_object_mut() {
        for inner in entries.values_mut() {
            *inner = closed(inner.take());
        }
    }
    schema
}

fn made_up(description: &Value, schema: &Value, value: &Value) -> Vec<String> {
    let schema = resolved(description, schema);
    match value {
        Value::Array(items) => items
            .iter()
            .flat_map(|item| made_up(description, &schema["items"], item))
            .collect(),
        Value::Object(fields) => (fields.iter())
            .flat_map(|(name, field)| match schema["properties"].get(name) {
                Some(inner) => made_up(description, inner, field),
                None => vec![format!("its answer has no field {name}")],
            })
            .collect(),
        _ => Vec::new(),
    }
}

#[test]
#[ignore = "needs GitHub's OpenAPI description; .ci/action runs it"]
fn the_description_catches_a_wrong_method_field_parameter_and_answer() {
    use serde_json::json;
    let errors = |method: &str, query: &[(&str, &str)], body: Value, answer: Value| {
        let query = query
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        check(
            &Call {
                method: method.into(),
                route: "issues/comments/1".into(),
                query,
                body,
            },
            &Reply::new(200, answer),
        )
        .len()
    };
    assert_eq!(
        errors("PATCH", &[], json!({"body": "a"}), json!({"id": 1})),
        0
    );
    assert_eq!(
        errors("POST", &[], json!({"body": "a"}), json!({"id": 1})),
        1
    );
    assert_eq!(
        errors(
            "PATCH",
            &[],
            json!({"body": "a", "bdy": "a"}),
            json!({"id": 1})
        ),
        1
    );
    assert_eq!(
        errors(
            "PATCH",
            &[("page", "1")],
            json!({"body": "a"}),
            json!({"id": 1})
        ),
        1
    );
    assert_eq!(
        errors(
            "PATCH",
            &[],
            json!({"body": "a"}),
            json!({"user": {"logon": "a"}})
        ),
        1
    );
}
