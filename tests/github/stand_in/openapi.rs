//! Checks each exchange against GitHub's OpenAPI description, if `REGRAFT_TEST_OPENAPI` names it.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Call, Reply};

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let path = std::env::var_os("REGRAFT_TEST_OPENAPI")?;
    let json = std::fs::read(path).expect("REGRAFT_TEST_OPENAPI names no file");
    Some(serde_json::from_slice(&json).unwrap())
});

/// Returns a message for each way in which a call or its reply departs from the description.
pub(super) fn check(call: &Call, reply: &Reply) -> Vec<String> {
    let Some(description) = &*DESCRIPTION else {
        return Vec::new();
    };
    let Some(operation) = find_operation(description, call) else {
        return vec![format!("{} {} is no operation", call.method, call.route)];
    };

    let mut errors = Vec::new();
    for (name, text) in &call.query {
        let value = text
            .parse::<u64>()
            .map_or(text.as_str().into(), Value::from);
        match find_query_parameter(description, operation, name) {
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
            Some(response) => {
                let schema = &response["content"]["application/json"]["schema"];
                errors.extend(find_made_up_fields(description, schema, &reply.body));
            }
            None => errors.push(format!("it never answers {}", reply.status)),
        }
    }

    let id = &operation["operationId"];
    errors
        .iter()
        .map(|error| format!("{id}: {error}"))
        .collect()
}

/// Finds the operation for a call. If several paths fit, takes the one with the fewest variables.
fn find_operation<'a>(description: &'a Value, call: &Call) -> Option<&'a Value> {
    let mut fitting = Vec::new();
    for (path, item) in description["paths"].as_object().unwrap() {
        if let Some(template) = path.strip_prefix("/repos/{owner}/{repo}/")
            && fits(template, &call.route)
            && let Some(operation) = item.get(call.method.to_lowercase())
        {
            fitting.push((template.matches('{').count(), operation));
        }
    }

    let (_, operation) = fitting
        .into_iter()
        .min_by_key(|(variables, _)| *variables)?;
    Some(operation)
}

fn find_query_parameter<'a>(
    description: &'a Value,
    operation: &'a Value,
    name: &str,
) -> Option<&'a Value> {
    let parameters = operation["parameters"].as_array()?.iter();
    parameters
        .map(|parameter| resolved(description, parameter))
        .find(|parameter| parameter["in"] == "query" && parameter["name"] == name)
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

/// Returns whether a route fits a template such as `pulls/{number}`.
fn fits(template: &str, route: &str) -> bool {
    let wanted: Vec<_> = template.split('/').collect();
    // A reference's name has slashes of its own.
    let most_parts = if template.ends_with("{ref}") {
        wanted.len()
    } else {
        usize::MAX
    };
    let given: Vec<_> = route.splitn(most_parts, '/').collect();

    wanted.len() == given.len()
        && wanted
            .iter()
            .zip(given)
            .all(|(wanted, given)| wanted.starts_with('{') || *wanted == given)
}

/// Follows an item's `$ref`, if it has one.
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

/// Returns a message for each field of `value`, at any depth, that the schema lacks.
fn find_made_up_fields(description: &Value, schema: &Value, value: &Value) -> Vec<String> {
    let schema = resolved(description, schema);

    let mut errors = Vec::new();
    if let Some(items) = value.as_array() {
        for item in items {
            errors.extend(find_made_up_fields(description, &schema["items"], item));
        }
    }
    if let Some(fields) = value.as_object() {
        for (name, field) in fields {
            match schema["properties"].get(name) {
                Some(inner) => errors.extend(find_made_up_fields(description, inner, field)),
                None => errors.push(format!("its answer has no field {name}")),
            }
        }
    }
    errors
}

#[test]
#[ignore = "needs GitHub's OpenAPI description; .ci/action runs it"]
fn the_description_catches_a_wrong_method_field_parameter_and_answer() {
    use serde_json::json;

    let body = json!({"body": "a"});
    let answer = json!({"id": 1});
    assert_eq!(count_errors("PATCH", &[], &body, &answer), 0);
    assert_eq!(count_errors("POST", &[], &body, &answer), 1);

    let misspelt_body = json!({"body": "a", "bdy": "a"});
    assert_eq!(count_errors("PATCH", &[], &misspelt_body, &answer), 1);
    assert_eq!(count_errors("PATCH", &[("page", "1")], &body, &answer), 1);

    let misspelt_answer = json!({"user": {"logon": "a"}});
    assert_eq!(count_errors("PATCH", &[], &body, &misspelt_answer), 1);
}

/// Counts the errors in an exchange about one comment.
fn count_errors(method: &str, query: &[(&str, &str)], body: &Value, answer: &Value) -> usize {
    let query = query
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()));
    let call = Call {
        method: method.into(),
        route: "issues/comments/1".into(),
        query: query.collect(),
        body: body.clone(),
    };
    check(&call, &Reply::new(200, answer.clone())).len()
}
