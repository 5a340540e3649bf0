//! A model of function-patch-and-transform, for the patches that write to a composed resource.

use anyhow::{Context, Result, bail};
use regex::Regex;
use serde_json::{Value, json};

use super::server::inputs;
use super::{items, text};

/// What a composition makes of a composite. Each resource is named as its template, unless a patch
/// names it.
pub fn composed(composition: &Value, composite: &Value) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for input in inputs(std::slice::from_ref(composition)) {
        for template in items(&input["resources"]) {
            let mut resource = template["base"].clone();
            resource["metadata"]["name"] = template["name"].clone();
            for patch in items(&template["patches"]) {
                match items(&input["patchSets"]).find(|set| set["name"] == patch["patchSetName"]) {
                    Some(set) => items(&set["patches"])
                        .try_for_each(|inner| apply(inner, composite, &mut resource))?,
                    None => apply(patch, composite, &mut resource)?,
                }
            }

            all.push(resource);
        }
    }

    Ok(all)
}

fn apply(patch: &Value, composite: &Value, resource: &mut Value) -> Result<()> {
    let read = |holder: &Value| {
        Some(at(&mut composite.clone(), text(&holder["fromFieldPath"])).take())
            .filter(|value| !value.is_null())
    };
    let value = match text(&patch["type"]) {
        "" | "FromCompositeFieldPath" => read(patch),
        "CombineFromComposite" => {
            let values: Option<Vec<Value>> =
                items(&patch["combine"]["variables"]).map(read).collect();
            values.map(|values| format(&patch["combine"]["string"]["fmt"], &values))
        }
        other => bail!("the model lacks the patch type `{other}`"),
    };
    if let Some(value) = value {
        let to = patch.get("toFieldPath").unwrap_or(&patch["fromFieldPath"]);
        *at(resource, text(to)) = items(&patch["transforms"]).try_fold(value, transform)?;
    }
    Ok(())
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

/// Go's `%s` and `%v`.
fn format(pattern: &Value, values: &[Value]) -> Value {
    let show = |value: &Value| match value {
        Value::Array(list) => format!("[{}]", list.iter().map(text).collect::<Vec<_>>().join(" ")),
        _ => text(value).to_owned(),
    };
    json!(
        values
            .iter()
            .fold(text(pattern).replace("%v", "%s"), |pattern, value| pattern
                .replacen("%s", &show(value), 1))
    )
}

/// The place at a field path, which is made if it is missing.
fn at<'v>(value: &'v mut Value, path: &str) -> &'v mut Value {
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
        at(next, rest.trim_start_matches('.'))
    }
}
