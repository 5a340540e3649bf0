//! Migrates a CompositeResourceDefinition for the `legacy-api` rule.
//!
//! The old definition gets the stage field, `spec.migrationStage`, which controls the handover of
//! its resources. A namespaced copy of the definition, its *twin*, is generated in the new API
//! group.

use crate::manifests::field_path::FieldPath;
use crate::manifests::object::Object;
use crate::manifests::reshape::remove_server_fields;
use crate::manifests::{FixDraft, Refusal};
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

/// Adds the stage field to an old definition if it is missing. Returns an error if the schema
/// already uses a field name that the migration needs.
pub(super) fn add_stage_field(old: &Object, draft: &mut FixDraft) -> Result<(), Refusal> {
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
                    old.path_and_line(&field)
                ));
            }
        }
    }

    let mut edits = convert_schemas_to_block_style(old);
    edits.extend(add_field(old, STAGE_FIELD, OLD_STAGE_SCHEMA));
    draft.edits.push(old.edit(&edits)?);
    Ok(())
}

/// Builds the namespaced definition. It has the old schema, the new group, and the claim's names if
/// the API offers a claim.
pub(super) fn make_twin(
    api: &LegacyApi,
    old: &Object,
    draft: &mut FixDraft,
) -> Result<Object, Refusal> {
    let spec = old.get("spec");
    if spec.get("conversion.strategy").text() == "Webhook" {
        return Err(format!(
            "Its conversion webhook, at {}, knows only the old group. Write the new definition by \
             hand.",
            old.path_and_line(&spec.key("conversion"))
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

    edits.extend(convert_schemas_to_block_style(old));
    edits.extend(add_field(old, STAGE_FIELD, NEW_STAGE_SCHEMA));
    // Declare this field explicitly, because Crossplane no longer adds it automatically.
    if api.has_connection_secret {
        edits.extend(add_field(old, "writeConnectionSecretToRef", SECRET_SCHEMA));
    }

    for version in spec.key("versions").items() {
        update_printer_columns(api, &version, &mut edits);
        cel::update_validations(api, old, &version.get("schema.openAPIV3Schema"), &mut edits)?;
    }
    old.with_edits(&edits)
}

/// Returns the edits that give the twin its own name, group, kind and scope.
fn set_identity(api: &LegacyApi, old: &Object) -> Vec<YamlEdit> {
    let spec = old.get("spec");
    let names = if api.offers_claim() {
        spec.key("claimNames")
    } else {
        spec.key("names")
    };
    // A definition must be named `<plural>.<group>`.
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

/// Returns the edits that convert flow-style schemas, such as `{type: object}`, to block style.
///
/// Adding a field to a flow-style mapping would otherwise produce one very long line.
fn convert_schemas_to_block_style(definition: &Object) -> Vec<YamlEdit> {
    // Skip Helm templates, where reformatting could change the quotes around a templated value.
    if definition.file.is_template() {
        return Vec::new();
    }

    let mut edits = Vec::new();
    for version in definition.get("spec.versions").items() {
        if let Some(flow_mapping) = find_flow_style_schema(&version) {
            // Setting a node to its own data makes the YAML editor write it anew, in block style.
            edits.push(flow_mapping.set(flow_mapping.data()));
        }
    }

    // Keep the flow style if the edits fail, which happens when they would remove a YAML anchor
    // that is still in use.
    if edits.is_empty() || definition.with_edits(&edits).is_err() {
        return Vec::new();
    }
    edits
}

/// Finds the outermost flow-style mapping on the path from `version` to the properties of its
/// `spec`. Returns `None` if the version itself is flow-style, as in JSON.
fn find_flow_style_schema(version: &Yaml) -> Option<Yaml> {
    if !version.is_bare() {
        return None;
    }

    let mut node = version.clone();
    for key in "schema.openAPIV3Schema.properties.spec.properties".split('.') {
        node = node.key(key);
        // A mapping that is not bare is written in braces.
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

/// Updates the `jsonPath` of each printer column whose field has moved. A column whose field no
/// longer exists is left unchanged.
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

        // Convert to JSONPath syntax, which escapes the dots in a key instead of using brackets.
        let json_path = format!(".{new_path}")
            .replace("[crossplane.io/composite]", ".crossplane\\.io/composite");
        edits.push(node.set_text(&json_path));
    }
}
