//! The new composite that stands for a claim, or for a cluster-scoped composite.

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::reshape::{SECRET, forget_identity};
use regraft_crossplane_shared::{Draft, MASK, NEW_SUFFIX, Refusable, default_namespace};
use regraft_sdk::{Finding, Fix, Severity, Yaml, YamlEdit};

use super::api::Api;
use super::stages::STAGE;
use super::{Migration, RULE};

/// A claim that gets no twin stays as it is, so it does not hold up its API.
pub fn report_those_left(migration: &Migration, api: &Api, findings: &mut Vec<Finding>) {
    for claim in migration.apis.claims_without_twin(api) {
        if let Err(why) = twin(migration, api, claim) {
            let message = format!("{} gets no namespaced twin.", claim.address());
            let step = format!(
                "{why} Its twin is a {} of `{}`, with `spec.{STAGE}: Paused`, and Crossplane's own fields under `spec.crossplane`.",
                api.new_kind, api.new_group
            );
            findings.push(claim.finding(
                RULE,
                Severity::Warning,
                &claim.root,
                &message,
                Fix::Blocked(step),
            ));
        }
    }
}

pub fn twin(migration: &Migration, api: &Api, claim: &Object) -> Refusable<(Object, Draft)> {
    migration.context.repository.unpatched(
        claim,
        &["spec"],
        "its twin would not get the same patch",
    )?;
    if migration.apis.would_clash(api, claim) {
        return Err("A claim's twin has the same name. Name another namespace with `--set crossplane.namespace=NAME`."
            .to_owned());
    }
    let mut draft = Draft::default();
    let mut edits = forget_identity(&claim.root);
    edits.extend(reshape(api, &claim.root)?);
    if claim.kind() == api.kind {
        edits.push(
            claim
                .get("metadata.namespace")
                .set_text(&default_namespace()),
        );
        draft.note(format!("A composite that had no claim goes to the namespace `{}`. `--set crossplane.namespace=NAME` names another.", default_namespace()));
    }
    let secret = claim.get(SECRET).key("name");
    if secret.exists() {
        if claim.is_templated(&secret) && claim.file.show(secret.text()).contains("quote") {
            return Err(format!(
                "A template quotes the Secret's name at {}. Write the quotes around the action first.",
                claim.cite(&secret)
            ));
        }
        edits.push(secret.set_text(&format!("{}{NEW_SUFFIX}", secret.text())));
        draft.note(format!("The old claim owns its connection Secret, so the new one's name ends in `{NEW_SUFFIX}`. Move its readers before you delete the claim."));
    }
    Ok((claim.with(&edits)?, draft))
}

/// For a composite in a file, and for one that is a template's base.
pub fn reshape(api: &Api, old: &Yaml) -> Refusable<Vec<YamlEdit>> {
    let spec = old.key("spec");
    if spec.key("publishConnectionDetailsTo").exists() {
        return Err(
            "It publishes to a secret store, and Crossplane 2 has none. Move off that store first."
                .to_owned(),
        );
    }
    let wanted = spec.get("compositionSelector.matchLabels").values();
    let is_literal = |label: &&Yaml| !label.text().contains(MASK) && !label.text().contains('$');
    let matches = |it: &&Object| {
        wanted
            .iter()
            .filter(is_literal)
            .all(|label| it.get("metadata.labels").key(label.name()).text() == label.text())
    };
    if !api.compositions.iter().any(matches) {
        return Err("Its selector matches no composition in this repository, so its resources cannot be orphaned. Bring that composition in first.".to_owned());
    }
    let mut edits = vec![
        old.key("apiVersion")
            .set_text(&api.new_api_version(old.key("apiVersion").text())),
        old.key("kind").set_text(&api.new_kind),
    ];
    edits.push(spec.key(STAGE).set("Paused"));
    let name = spec.get("compositionRef.name");
    edits.extend(
        name.exists()
            .then(|| api.twin_of_composition(name.text()))
            .transpose()?
            .map(|twin| name.set_text(&twin)),
    );
    // A revision is one of the old composition.
    let gone = [
        "resourceRef",
        "resourceRefs",
        "claimRef",
        "compositeDeletePolicy",
        "compositionRevisionRef",
        "environmentConfigRefs",
    ];
    let secret = old.get(SECRET);
    let namespace = if secret.key("name").exists() {
        secret.key("namespace")
    } else {
        secret
    };
    edits.extend(
        gone.map(|key| spec.key(key))
            .iter()
            .chain([&namespace])
            .filter(|it| it.is_written())
            .map(Yaml::remove),
    );
    let moving = super::paths::UNDER_CROSSPLANE
        .iter()
        .filter(|key| !gone.contains(key))
        .map(|key| spec.key(key));
    edits.extend(
        moving
            .filter(Yaml::is_written)
            .map(|it| it.move_to(&spec.key("crossplane").key(it.name()))),
    );
    Ok(edits)
}
