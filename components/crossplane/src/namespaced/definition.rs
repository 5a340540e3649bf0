//! The old definition's switch, and the new definition.

use regraft_crossplane_shared::field_path::FieldPath;
use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::reshape::forget_identity;
use regraft_crossplane_shared::{Draft, Refusable};
use regraft_sdk::{Edit, Yaml};

use super::api::Api;
use super::paths::{self, UNDER_CROSSPLANE};
use super::stages::STAGE;
use crate::EXTENSIONS;

const OLD_STAGE: &str = "{type: string, enum: [Observe], description: \"Observe makes the composed resources only observe. Deploy it before the namespaced twin goes to Update.\"}";
const NEW_STAGE: &str = "{type: string, enum: [Paused, Observe, Update, Manage], default: Paused, description: \"What the composed resources may do. Go on one stage at a time.\"}";
const SECRET: &str = "{type: object, description: The Secret that gets the connection details., required: [name], properties: {name: {type: string}}}";

/// The schema of `spec` in each version.
fn specs(definition: &Object) -> Vec<Yaml> {
    definition
        .get("spec.versions")
        .items()
        .iter()
        .map(|it| it.get("schema.openAPIV3Schema.properties.spec"))
        .collect()
}

pub fn has_stage(definition: &Object) -> bool {
    specs(definition).iter().any(|spec| {
        spec.key("properties")
            .key(STAGE)
            .key("enum")
            .items()
            .iter()
            .any(|it| it.text() == "Observe")
    })
}

/// Adds a field to each version. One that has no schema for `spec` gets one.
fn with_field(definition: &Object, name: &str, schema: &str) -> Vec<regraft_sdk::YamlEdit> {
    let in_version = |spec: Yaml| {
        let kind = (!spec.exists()).then(|| spec.key("type").set("object"));
        kind.into_iter()
            .chain([spec.key("properties").key(name).set(schema)])
    };
    specs(definition).into_iter().flat_map(in_version).collect()
}

pub fn with_switch(old: &Object) -> Refusable<Option<Edit>> {
    if has_stage(old) {
        return Ok(None);
    }
    let own = specs(old)
        .into_iter()
        .flat_map(|spec| [STAGE, "crossplane"].map(|name| spec.key("properties").key(name)))
        .find(Yaml::exists);
    match own {
        Some(own) => Err(format!(
            "Its field `{}` at {} has a name that the migration needs. Rename it first.",
            own.name(),
            old.cite(&own)
        )),
        None => old.change(&with_field(old, STAGE, OLD_STAGE)).map(Some),
    }
}

pub fn twin(api: &Api, old: &Object, draft: &mut Draft) -> Refusable<Object> {
    let spec = old.get("spec");
    if spec.get("conversion.strategy").text() == "Webhook" {
        return Err(format!(
            "Its conversion webhook, at {}, knows only the old group. Write the new definition by hand.",
            old.cite(&spec.key("conversion"))
        ));
    }
    let names = if api.claim_kind.is_empty() {
        spec.key("names")
    } else {
        spec.key("claimNames")
    };
    let mut edits = forget_identity(&old.root);
    edits.push(old.get("apiVersion").set_text(&format!("{EXTENSIONS}/v2")));
    edits.push(old.get("metadata.name").set_text(&format!(
        "{}.{}",
        names.key("plural").text(),
        api.new_group
    )));
    edits.extend([
        spec.key("group").set_text(&api.new_group),
        spec.key("names").set(names.data()),
        spec.key("scope").set("Namespaced"),
    ]);
    edits.extend(
        [
            "claimNames",
            "connectionSecretKeys",
            "defaultCompositeDeletePolicy",
        ]
        .map(|key| spec.key(key).remove()),
    );
    for name in ["defaultCompositionRef.name", "enforcedCompositionRef.name"]
        .map(|keys| spec.get(keys))
        .iter()
        .filter(|it| it.exists())
    {
        edits.push(name.set_text(&api.twin_of_composition(name.text())?));
    }
    if spec.key("connectionSecretKeys").exists() {
        draft.note("A namespaced definition has no `connectionSecretKeys`, so its Secret gets every detail that the composition gives.");
    }
    edits.extend(with_field(old, STAGE, NEW_STAGE));
    if api.has_connection_secret {
        edits.extend(with_field(old, "writeConnectionSecretToRef", SECRET));
    }
    for version in spec.key("versions").items() {
        for column in version
            .key("additionalPrinterColumns")
            .items()
            .iter()
            .map(|it| it.key("jsonPath"))
        {
            let path = FieldPath::parse(column.text());
            let moved = paths::of_composite(api, &path)
                .ok()
                .filter(|moved| *moved != path);
            edits.extend(moved.map(|moved| {
                column.set_text(
                    &format!(".{moved}")
                        .replace("[crossplane.io/composite]", ".crossplane\\.io/composite"),
                )
            }));
        }
        let schema = version.get("schema.openAPIV3Schema");
        for (holder, spec_name) in [
            (schema.clone(), "self.spec"),
            (schema.get("properties.spec"), "self"),
        ] {
            let checks = holder.key("x-kubernetes-validations").items();
            for rule in checks
                .iter()
                .flat_map(|it| [it.key("rule"), it.key("messageExpression")])
                .filter(Yaml::exists)
            {
                let rewritten = expression(api, rule.text(), spec_name, rule.name() == "rule").map_err(|field| {
                    format!("The rule at {} reads `{field}` in a way that has no match on a namespaced composite. Change that rule first.", old.cite(&rule))
                })?;
                edits.extend((rewritten != rule.text()).then(|| rule.set_text(&rewritten)));
            }
        }
    }
    old.with(&edits)
}

/// A CEL expression for the new shape, or the field that it cannot do without.
fn expression(api: &Api, old: &str, spec: &str, is_rule: bool) -> Result<String, String> {
    let (mut text, mut guards) = (old.to_owned(), Vec::new());
    for owner in [spec.to_owned(), spec.replace("self", "oldSelf")] {
        let reads = |text: &str, field: &str| {
            text.split(&format!("{owner}.{field}"))
                .skip(1)
                .any(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        if let Some(gone) = [
            "claimRef",
            "resourceRef",
            "compositeDeletePolicy",
            "publishConnectionDetailsTo",
        ]
        .iter()
        .find(|it| reads(old, it))
        {
            return Err((*gone).to_owned());
        }
        for field in UNDER_CROSSPLANE.iter().filter(|field| reads(old, field)) {
            let (was, now) = (
                format!("{owner}.{field}"),
                format!("{owner}.crossplane.{field}"),
            );
            let is_there = format!("has({owner}.crossplane) && has({now})");
            // A default no longer fills the field in, since its parent may be absent.
            guards.extend(
                (!old.contains(&format!("has({was})"))).then(|| format!("!({is_there}) || ")),
            );
            text = text
                .replace(&was, &now)
                .replace(&format!("has({now})"), &format!("({is_there})"));
        }
    }
    let renamed = |text: String, name: &String| {
        let spellings = ["==", "!="]
            .iter()
            .flat_map(|operator| ['\'', '"'].map(|quote| (operator, quote)));
        spellings.fold(text, |text, (operator, quote)| {
            let start = format!("compositionRef.name {operator} {quote}{name}");
            text.replace(
                &format!("{start}{quote}"),
                &format!("{start}{}{quote}", regraft_crossplane_shared::NEW_SUFFIX),
            )
        })
    };
    let mut comparisons = text
        .split("compositionRef.name")
        .skip(1)
        .map(str::trim_start);
    if comparisons.any(|rest| {
        rest.starts_with("in ") || rest.starts_with(".endsWith") || rest.starts_with(".matches")
    }) {
        return Err("compositionRef.name".to_owned());
    }
    let text = api
        .compositions
        .iter()
        .map(|it| it.name())
        .collect::<Vec<_>>()
        .iter()
        .fold(text, renamed);
    Ok(if guards.is_empty() || !is_rule {
        text
    } else {
        format!("{}({})", guards.concat(), text.trim())
    })
}
