//! Makes every resource of an old composition outlive its claim, labels it, and gives it the switch.

use regraft_crossplane_shared::kinds::is_managed;
use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::reshape::pairing_labels;
use regraft_crossplane_shared::{Draft, Refusable, policy};
use regraft_sdk::{Yaml, YamlEdit};

use super::api::Api;
use super::patch_sets::{NewSets, constant, copy};
use super::paths::{CLAIM_NAME, COMPOSITE, label};
use super::stages::{self, DELETION, POLICIES, SWITCH};
use super::{Migration, last_step};
use crate::composition::{self, Template, destination};

pub const SET: &str = "migration-v1";

pub fn orphan(
    migration: &Migration,
    api: &Api,
    old: &Object,
    draft: &mut Draft,
) -> Refusable<Object> {
    let mut edits = Vec::new();
    for input in composition::inputs(old) {
        let mut sets = NewSets::new(&input);
        for template in composition::templates_of(&input) {
            let is_prepared = template
                .node
                .key("patches")
                .items()
                .iter()
                .any(|it| it.key("patchSetName").text().starts_with(SET));
            if let Some(twin) = migration
                .kinds
                .twin_of(&template.base())
                .ok()
                .filter(|_| is_resource(&template))
            {
                if let Some(patch) = template.inward().find(|it| {
                    destination(it).is("spec")
                        || destination(it).is("spec.managementPolicy")
                            && it.key("fromFieldPath").text() != SWITCH
                }) {
                    return Err(format!(
                        "A patch of `{}` writes `{}`, and so could make it delete again. Remove that patch first.",
                        template.name(),
                        destination(patch)
                    ));
                }
                edits.extend(policy::orphan(&template.base().key("spec")));
                if !is_prepared {
                    let mut patches = labelled(
                        &template,
                        pairing_labels(1, &api.group, &old.name(), &template.name()),
                        &mut edits,
                    );
                    let id = label(&format!("{}/id", api.group));
                    patches.extend(api.has_unclaimed.then(|| copy(&label(COMPOSITE), &id)));
                    patches.extend([
                        copy(&label(CLAIM_NAME), &id),
                        stages::old_switch(twin.has_single_policy()),
                    ]);
                    sets.give(&template, SET, &patches);
                }
            } else if migration.apis.of(&template.base()).is_some() && !is_prepared {
                sets.give(&template, SET, &[copy(SWITCH, SWITCH)]);
            } else if is_managed(&template.base()) {
                migration.kinds.twin_of(&template.base())?;
            }
        }
        edits.extend(disarm(migration, &input)?);
        edits.extend(sets.edits);
    }
    edits.extend(last_step::for_old(migration, api, old, draft)?);
    old.with(&edits)
}

/// A provider config has no cloud resource behind it.
pub fn is_resource(template: &Template) -> bool {
    template.kind() != "ProviderConfig"
}

/// Puts labels in the base. Returns the patches that put them back, if another replaces all labels.
pub fn labelled(
    template: &Template,
    labels: [(String, String); 2],
    edits: &mut Vec<YamlEdit>,
) -> Vec<String> {
    edits.extend(labels.iter().map(|(key, value)| {
        template
            .base()
            .get("metadata.labels")
            .key(key)
            .set_text(value)
    }));
    let keeps_keys = |patch: &Yaml| {
        patch
            .get("policy.toFieldPath")
            .text()
            .starts_with("MergeObject")
    };
    let are_replaced = template
        .inward()
        .any(|patch| destination(patch).covers("metadata.labels") && !keeps_keys(patch));
    labels
        .iter()
        .filter(|_| are_replaced)
        .map(|(key, value)| constant(&label(key), value))
        .collect()
}

/// No patch may set the deletion policy again, or bring Delete back.
fn disarm(migration: &Migration, input: &Yaml) -> Refusable<Vec<YamlEdit>> {
    let mut edits = Vec::new();
    let (nested, others): (Vec<_>, Vec<_>) = composition::templates_of(input)
        .into_iter()
        .partition(|it| migration.apis.of(&it.base()).is_some());
    let has = |template: &Template, patch: &Yaml| template.inward().any(|it| it.path == patch.path);
    // From the end, so that a removal moves no patch that is still to be edited.
    for patch in composition::written_patches(input)
        .into_iter()
        .rev()
        .filter(|patch| others.iter().any(|it| has(it, patch)))
    {
        let to = destination(&patch);
        if to.is(DELETION) {
            // To a composite it is a parameter, so one that shares the patch set keeps it.
            edits.extend(
                nested
                    .iter()
                    .filter(|it| has(it, &patch))
                    .map(|it| it.node.key("patches").append(patch.data())),
            );
            edits.push(patch.remove());
        } else if to.is_under(POLICIES)
            && patch.key("fromFieldPath").text() != SWITCH
            && !stages::is_guarded(&patch)
        {
            if !to.is(POLICIES) || patch.get("policy.toFieldPath").text().contains("Append") {
                return Err(format!(
                    "A patch adds to `{to}`, so Delete cannot be kept out. Patch the whole list first."
                ));
            }
            edits.extend(
                stages::without_delete().map(|transform| patch.key("transforms").append(transform)),
            );
        }
    }
    Ok(edits)
}
