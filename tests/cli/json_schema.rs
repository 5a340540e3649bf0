//! Validates JSON against the schemas in `schemas/`.

use std::path::Path;

use serde_json::{Value, json};

/// Reads `schemas/NAME.schema.json`.
pub fn read_schema(name: &str) -> Value {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/{name}.schema.json"));
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

pub fn validate(schema: Value, value: &Value) -> Result<(), String> {
    let mut compiler = boon::Compiler::new();
    compiler.add_resource("urn:schema", schema).unwrap();

    let mut schemas = boon::Schemas::new();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    schemas
        .validate(value, index)
        .map_err(|error| format!("{error:#}"))
}

/// Asserts that a report fits the schema, and has no field that the schema lacks.
///
/// The schema itself allows such fields, to leave room for later releases.
pub fn assert_is_a_report(report: &Value) {
    let mut schema = read_schema("report");
    forbid_unknown_fields(&mut schema);
    validate(schema, report).unwrap();
}

fn forbid_unknown_fields(schema: &mut Value) {
    if let Some(entries) = schema.as_object_mut() {
        for inner in entries.values_mut() {
            forbid_unknown_fields(inner);
        }
    }
    if schema["type"] == "object" && schema["properties"].is_object() {
        schema["additionalProperties"] = json!(false);
    }
}
