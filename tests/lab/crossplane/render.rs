//! A model of function-patch-and-transform, for the patches that write to a composed resource.

use anyhow::{Context, Result, bail};
use regex::Regex;
use serde_json::{Value, json};

use super::server::inputs;
use super::{items, text};

/// Returns what a composition makes of a composite. Each resource is named as its template, unless
/// a patch names it.
pub fn composed(composition: &Value, composite: &Value) -> Result<Vec<Value>> {
    let mut resources = Vec::new();
    for input in inputs(std::slice::from_ref(composition)) {
        for template in items(&input["resources"]) {
            let mut resource = template["base"].clone();
            resource["metadata"]["name"] = template["name"].clone();

            for patch in patches_of(template, &input["patchSets"]) {
                apply(patch, composite, &mut resource)?;
            }
            resources.push(resource);
        }
    }
    Ok(resources)
}

/// Lists a template's patches, with those of each patch set in the place that names it.
fn patches_of<'v>(template: &'v Value, patch_sets: &'v Value) -> Vec<&'v Value> {
    let mut patches = Vec::new();
    for patch in items(&template["patches"]) {
        match items(patch_sets).find(|set| set["name"] == patch["patchSetName"]) {
            Some(set) => patches.extend(items(&set["patches"])),
            None => patches.push(patch),
        }
    }
    patches
}

fn apply(patch: &Value, composite: &Value, resource: &mut Value) -> Result<()> {
    let value = match text(&patch["type"]) {
        "" | "FromCompositeFieldPath" => read_field(composite, patch),
        "CombineFromComposite" => combine(composite, &patch["combine"]),
        other => bail!("the model lacks the patch type `{other}`"),
    };
    let Some(mut value) = value else {
        return Ok(());
    };

    for how in items(&patch["transforms"]) {
        value = transform(value, how)?;
    }
    let destination = patch.get("toFieldPath").unwrap_or(&patch["fromFieldPath"]);
    *field_at(resource, text(destination)) = value;
    Ok(())
}

/// Reads the field that a patch or a variable names. Returns `None` if it is not set.
fn read_field(composite: &Value, reader: &Value) -> Option<Value> {
    let value = field_at(&mut composite.clone(), text(&reader["fromFieldPath"])).take();
    (!value.is_null()).then_some(value)
}

/// Formats several fields as one string. Returns `None` if any of them is not set.
fn combine(composite: &Value, how: &Value) -> Option<Value> {
    let mut values = Vec::new();
    for variable in items(&how["variables"]) {
        values.push(read_field(composite, variable)?);
    }
    Some(format(&how["string"]["fmt"], &values))
}

fn transform(value: Value, how: &Value) -> Result<Value> {
    Ok(match (text(&how["type"]), text(&how["string"]["type"])) {
        ("string", "Format") => format(&how["string"]["fmt"], &[value]),
        ("map", _) => how["map"]
            .get(text(&value))
            .with_context(|| format!("{value} is not in the map"))?
            .clone(),
        ("match", _) => {
            let subject = value.as_str().context("a pattern takes only a string")?;
            for pattern in items(&how["match"]["patterns"]) {
                if Regex::new(text(&pattern["regexp"]))?.is_match(subject) {
                    return Ok(pattern["result"].clone());
                }
            }

            how["match"]["fallbackValue"].clone()
        }
        _ => bail!("the model lacks the transform {how}"),
    })
}

/// Fills in `%s` and `%v`, as Go does.
fn format(pattern: &Value, values: &[Value]) -> Value {
    let mut formatted = text(pattern).replace("%v", "%s");
    for value in values {
        let shown = match value {
            Value::Array(list) => format!("[{}]", Vec::from_iter(list.iter().map(text)).join(" ")),
            _ => text(value).to_owned(),
        };
        formatted = formatted.replacen("%s", &shown, 1);
    }
    json!(formatted)
}

/// Returns the place at a field path, and makes it if it is missing.
fn field_at<'v>(value: &'v mut Value, path: &str) -> &'v mut Value {
    let (key, rest) = match path.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']').unwrap(),
        None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
    };
    let next = match key.parse::<usize>() {
        Ok(index) => &mut value[index],
        Err(_) => &mut value[key],
    };
    if rest.is_empty() {
        next
    } else {
        field_at(next, rest.trim_start_matches('.'))
    }
}
