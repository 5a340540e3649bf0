//! Converts claims to namespaced composites for the `legacy-api` rule.
//!
//! Each claim, and each composite without a claim, gets a *twin*: a paused composite of the new API
//! with the same name and parameters.

use crate::manifests::kustomize::TWIN_MISSES_PATCH;
use crate::manifests::object::Object;
use crate::manifests::reshape::{CONNECTION_SECRET, remove_server_fields};
use crate::manifests::settings::default_namespace;
use crate::manifests::{FixDraft, MASK_PREFIX, NEW_SUFFIX, Refusal};
use regraft_sdk::{Finding, Fix, Severity, Yaml, YamlEdit};

use super::ID;
use crate::namespaced::Migration;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths::CROSSPLANE_FIELDS;
use crate::namespaced::stage_field::STAGE_FIELD;

/// The fields of `spec` that are not copied to the twin. `compositionRevisionRef` is included
/// because it refers to a revision of the old composition.
const DROPPED_FIELDS: [&str; 6] = [
    "resourceRef",
    "resourceRefs",
    "claimRef",
    "compositeDeletePolicy",
    "compositionRevisionRef",
    "environmentConfigRefs",
];

const NAME_CLASH_REFUSAL: &str = "A claim's twin has the same name. Name another namespace with \
    `--set crossplane.namespace=NAME`.";
const SECRET_STORE_REFUSAL: &str =
    "It publishes to a secret store, and Crossplane 2 has none. Move off that store first.";
const NO_COMPOSITION_REFUSAL: &str = "Its selector matches no composition in this repository, so \
    its resources cannot be orphaned. Bring that composition in first.";

/// The namespaced composite generated for a claim.
pub(super) struct ClaimTwin {
    pub composite: Object,
    /// Notes for the user about the twin. This draft contains no edits.
    pub notes: FixDraft,
}

/// Reports each claim that cannot be converted. Such a claim is left unchanged, and does not block
/// the migration of its API.
pub(super) fn report_unmigratable(
    migration: &Migration,
    api: &LegacyApi,
    findings: &mut Vec<Finding>,
) {
    for claim in migration.apis.claims_without_twin(api) {
        let Err(cause) = make_twin(migration, api, claim) else {
            continue;
        };

        let message = format!("{} gets no namespaced twin.", claim.address());
        let fix = Fix::Blocked(by_hand_refusal(api, &cause));
        findings.push(claim.finding(ID, Severity::Warning, &claim.root, &message, fix));
    }
}

/// Makes the twin of a claim, or of a composite that has no claim.
pub(super) fn make_twin(
    migration: &Migration,
    api: &LegacyApi,
    claim: &Object,
) -> Result<ClaimTwin, Refusal> {
    migration
        .repository
        .require_untouched_by_overlays(claim, &["spec"], TWIN_MISSES_PATCH)?;

    let is_composite = claim.kind() == api.kind;
    if is_composite && has_claim_in_default_namespace(migration, api, &claim.name()) {
        return Err(NAME_CLASH_REFUSAL.to_owned());
    }

    let mut notes = FixDraft::default();
    let mut edits = remove_server_fields(&claim.root);
    edits.extend(reshape(api, &claim.root)?);

    if is_composite {
        let namespace = default_namespace();
        edits.push(claim.get("metadata.namespace").set_text(&namespace));
        notes.note(namespace_note(&namespace));
    }

    let secret_name = claim.get(CONNECTION_SECRET).key("name");
    if secret_name.exists() {
        edits.push(rename_secret(claim, &secret_name)?);
        notes.note(secret_note());
    }

    Ok(ClaimTwin {
        composite: claim.with_edits(&edits)?,
        notes,
    })
}

/// Returns the edits that convert a claim or composite into a paused composite of the new API.
/// `old` is either a standalone object or the base of a template.
///
/// ```yaml
/// # Before
/// spec:
///   compositionRef: {name: aws}
/// # After
/// spec:
///   migrationStage: Paused
///   crossplane:
///     compositionRef: {name: aws-v2}
/// ```
pub(super) fn reshape(api: &LegacyApi, old: &Yaml) -> Result<Vec<YamlEdit>, Refusal> {
    let spec = old.key("spec");
    if spec.key("publishConnectionDetailsTo").exists() {
        return Err(SECRET_STORE_REFUSAL.to_owned());
    }
    // With no selector, every composition matches.
    let selector = spec.get("compositionSelector.matchLabels").values();
    if !api
        .compositions
        .iter()
        .any(|composition| may_select(&selector, composition))
    {
        return Err(NO_COMPOSITION_REFUSAL.to_owned());
    }

    let api_version = old.key("apiVersion");
    let mut edits = vec![
        api_version.set_text(&api.new_api_version(api_version.text())),
        old.key("kind").set_text(&api.new_kind),
        spec.key(STAGE_FIELD).set("Paused"),
    ];

    let composition_name = spec.get("compositionRef.name");
    if composition_name.exists() {
        let new_name = api.new_composition_name(composition_name.text())?;
        edits.push(composition_name.set_text(&new_name));
    }

    for field in find_dropped_fields(old) {
        edits.push(field.remove());
    }
    for key in CROSSPLANE_FIELDS {
        let field = spec.key(key);
        if field.is_written() && !DROPPED_FIELDS.contains(&key) {
            edits.push(field.move_to(&spec.key("crossplane").key(key)));
        }
    }
    Ok(edits)
}

fn find_dropped_fields(old: &Yaml) -> Vec<Yaml> {
    let spec = old.key("spec");
    let mut fields: Vec<Yaml> = DROPPED_FIELDS.iter().map(|key| spec.key(key)).collect();

    // The Secret is now always in the composite's namespace, so drop `namespace`. If the reference
    // has no name either, drop it entirely.
    let secret = old.get(CONNECTION_SECRET);
    if secret.key("name").exists() {
        fields.push(secret.key("namespace"));
    } else {
        fields.push(secret);
    }

    fields.retain(Yaml::is_written);
    fields
}

/// Returns whether a composition's labels may match a selector. A templated value or a `$` variable
/// is assumed to match anything.
fn may_select(selector: &[Yaml], composition: &Object) -> bool {
    let labels = composition.get("metadata.labels");
    selector
        .iter()
        .filter(|required_label| {
            // `MASK_PREFIX` starts the placeholder that stands for a Helm `{{ action }}`.
            !required_label.text().contains(MASK_PREFIX) && !required_label.text().contains('$')
        })
        .all(|required_label| labels.key(required_label.name()).text() == required_label.text())
}

/// Returns whether a claim called `name` is in the default namespace or has no namespace. Its twin
/// would collide with the twin of a composite of that name.
fn has_claim_in_default_namespace(migration: &Migration, api: &LegacyApi, name: &str) -> bool {
    migration
        .apis
        .objects_of_type(&api.claim_type())
        .iter()
        .filter(|claim| claim.name() == name)
        .map(|claim| claim.text("metadata.namespace"))
        .any(|namespace| namespace.is_empty() || namespace == default_namespace())
}

/// Returns the edit that adds the suffix to the name of the connection Secret.
fn rename_secret(claim: &Object, name: &Yaml) -> Result<YamlEdit, Refusal> {
    // Reject `{{ ... | quote }}`, where the suffix would end up outside the quotes.
    if claim.is_templated(name) && claim.file.unmask(name.text()).contains("quote") {
        return Err(format!(
            "A template quotes the Secret's name at {}. Write the quotes around the action first.",
            claim.path_and_line(name)
        ));
    }
    Ok(name.set_text(&format!("{}{NEW_SUFFIX}", name.text())))
}

fn by_hand_refusal(api: &LegacyApi, cause: &str) -> String {
    format!(
        "{cause} Its twin is a {} of `{}`, with `spec.{STAGE_FIELD}: Paused`, and Crossplane's own \
         fields under `spec.crossplane`.",
        api.new_kind, api.new_group
    )
}

fn namespace_note(namespace: &str) -> String {
    format!(
        "A composite that had no claim goes to the namespace `{namespace}`. `--set \
         crossplane.namespace=NAME` names another."
    )
}

fn secret_note() -> String {
    format!(
        "The old claim owns its connection Secret, so the new one's name ends in `{NEW_SUFFIX}`. \
         Move its readers before you delete the claim."
    )
}
