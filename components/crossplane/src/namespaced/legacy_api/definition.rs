//! Adds the stage field to the old definition, and writes the namespaced definition.

use crate::manifests::field_path::FieldPath;
use crate::manifests::object::Object;
use crate::manifests::reshape::remove_server_fields;
use crate::manifests::{PatchDraft, Refusable};
use regraft_sdk::{Yaml, YamlEdit};

use super::cel;
use crate::EXTENSIONS_GROUP;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths;
use crate::namespaced::stage_field::{STAGE_FIELD, has_stage_field, spec_schemas};

const OLD_STAGE_SCHEMA: &str = "{type: string, enum: [Observe], description: \"Observe makes the \
    composed resources only observe. Deploy it before the namespaced twin goes to Update.\"}";
const NEW_STAGE_SCHEMA: &str = "{type: string, enum: [Paused, Observe, Update, Manage], default: \
    Paused, description: \"What the composed resources may do. Go on one stage at a time.\"}";
const SECRET_SCHEMA: &str = "{type: object, description: The Secret that gets the connection \
    details., required: [name], properties: {name: {type: string}}}";

/// The fields of `spec` that a namespaced definition does not have.
const REMOVED_FIELDS: [&str; 3] = [
    "claimNames",
    "connectionSecretKeys",
    "defaultCompositeDeletePolicy",
];

const SECRET_KEYS_NOTE: &str = "A namespaced definition has no `connectionSecretKeys`, so its \
    Secret gets every detail that the composition gives.";

/// Adds the stage field to an old definition, unless it has it already.
pub(super) fn add_stage_field(old: &Object, draft: &mut PatchDraft) -> Refusable<()> {
    if has_stage_field(old) {
        return Ok(());
    }

    for spec in spec_schemas(old) {
        for name in [STAGE_FIELD, "crossplane"] {
            let field = spec.key("properties").key(name);
            if field.exists() {
                return Err(format!(
                    "Its field `{name}` at {} has a name that the migration needs. Rename it \
                     first.",
                    old.cite(&field)
                ));
            }
        }
    }

    let mut edits = unfold_schemas(old);
    edits.extend(add_field(old, STAGE_FIELD, OLD_STAGE_SCHEMA));
    draft.edits.push(old.edit(&edits)?);
    Ok(())
}

/// Makes the namespaced definition: the old schema in the new group, under the names of the claim.
pub(super) fn make_twin(
    api: &LegacyApi,
    old: &Object,
    draft: &mut PatchDraft,
) -> Refusable<Object> {
    let spec = old.get("spec");
    if spec.get("conversion.strategy").text() == "Webhook" {
        return Err(format!(
            "Its conversion webhook, at {}, knows only the old group. Write the new definition by \
             hand.",
            old.cite(&spec.key("conversion"))
        ));
    }

    let mut edits = remove_server_fields(&old.root);
    edits.extend(set_identity(api, old));
    for key in REMOVED_FIELDS {
        edits.push(spec.key(key).remove());
    }
    if spec.key("connectionSecretKeys").exists() {
        draft.note(SECRET_KEYS_NOTE);
    }

    for keys in ["defaultCompositionRef.name", "enforcedCompositionRef.name"] {
        let name = spec.get(keys);
        if name.exists() {
            edits.push(name.set_text(&api.new_composition_name(name.text())?));
        }
    }

    edits.extend(unfold_schemas(old));
    edits.extend(add_field(old, STAGE_FIELD, NEW_STAGE_SCHEMA));
    // Crossplane no longer adds this field by itself.
    if api.has_connection_secret {
        edits.extend(add_field(old, "writeConnectionSecretToRef", SECRET_SCHEMA));
    }

    for version in spec.key("versions").items() {
        update_printer_columns(api, &version, &mut edits);
        cel::update_validations(api, old, &version.get("schema.openAPIV3Schema"), &mut edits)?;
    }
    old.edited(&edits)
}

/// Returns the edits that give the twin its own name, group, kind and scope.
fn set_identity(api: &LegacyApi, old: &Object) -> Vec<YamlEdit> {
    let spec = old.get("spec");
    let names = if api.offers_claim() {
        spec.key("claimNames")
    } else {
        spec.key("names")
    };
    let name = format!("{}.{}", names.key("plural").text(), api.new_group);

    vec![
        old.get("apiVersion")
            .set_text(&format!("{EXTENSIONS_GROUP}/v2")),
        old.get("metadata.name").set_text(&name),
        spec.key("group").set_text(&api.new_group),
        spec.key("names").set(names.data()),
        spec.key("scope").set("Namespaced"),
    ]
}

/// Returns the edits that write a schema such as `{type: object}` as a block. A field that is added
/// between its braces would make one very long line of it.
fn unfold_schemas(definition: &Object) -> Vec<YamlEdit> {
    // What Helm fills in may depend on the quotes around it.
    if definition.file.is_template() {
        return Vec::new();
    }

    let mut edits = Vec::new();
    for version in definition.get("spec.versions").items() {
        if let Some(braced) = find_braces_around_fields(&version) {
            edits.push(braced.set(braced.data()));
        }
    }

    // The editor refuses to drop an anchor that is in use.
    if edits.is_empty() || definition.edited(&edits).is_err() {
        return Vec::new();
    }
    edits
}

/// Finds the outermost mapping in braces between a version and the fields of its `spec`. Returns
/// `None` if the version itself is in braces, as in JSON.
fn find_braces_around_fields(version: &Yaml) -> Option<Yaml> {
    if !version.is_bare() {
        return None;
    }

    let mut node = version.clone();
    for key in "schema.openAPIV3Schema.properties.spec.properties".split('.') {
        node = node.key(key);
        if node.is_mapping() && !node.is_bare() {
            return Some(node);
        }
    }
    None
}

/// Returns the edits that add a field to the `spec` of each version. A version that has no schema
/// for `spec` gets one.
fn add_field(definition: &Object, name: &str, schema: &str) -> Vec<YamlEdit> {
    let mut edits = Vec::new();
    for spec in spec_schemas(definition) {
        if !spec.exists() {
            edits.push(spec.key("type").set("object"));
        }
        edits.push(spec.key("properties").key(name).set(schema));
    }
    edits
}

/// Points each printer column at the new place of its field. A column whose field is gone stays.
fn update_printer_columns(api: &LegacyApi, version: &Yaml, edits: &mut Vec<YamlEdit>) {
    for column in version.key("additionalPrinterColumns").items() {
        let node = column.key("jsonPath");
        let old_path = FieldPath::parse(node.text());
        let Ok(new_path) = composite_paths::translate(api, &old_path) else {
            continue;
        };
        if new_path == old_path {
            continue;
        }

        // JSONPath escapes the dots in a key, where a field path puts the key in brackets.
        let json_path = format!(".{new_path}")
            .replace("[crossplane.io/composite]", ".crossplane\\.io/composite");
        edits.push(node.set_text(&json_path));
    }
}
