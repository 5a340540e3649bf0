//! The patches by which one field of a composite decides what its resources may do.

use regraft_crossplane_shared::policy::Policies;
use regraft_crossplane_shared::{Draft, PAUSED, Refusable};
use regraft_sdk::Yaml;

use super::patch_sets::{matching, transformed};
use crate::composition::{Template, destination};

pub const STAGE: &str = "migrationStage";
pub const SWITCH: &str = "spec.migrationStage";
pub const POLICIES: &str = "spec.managementPolicies";
pub const DELETION: &str = "spec.deletionPolicy";

/// Matches a printed list that holds all these actions, in any order. Larger sets must be tried first.
fn holding(set: Policies) -> String {
    match &set
        .actions()
        .into_iter()
        .filter(|it| *it != "Observe" || set == Policies::OBSERVE)
        .collect::<Vec<_>>()[..]
    {
        ["*"] => "[*]".to_owned(),
        [only] => (*only).to_owned(),
        several => format!("(({}).*){{{}}}", several.join("|"), several.len()),
    }
}

fn largest_first(keep: impl Fn(Policies) -> bool) -> Vec<Policies> {
    let mut sets: Vec<_> = Policies::supported()
        .filter(|set| !set.actions().is_empty() && keep(*set))
        .collect();
    sets.sort_by_key(|set| {
        (
            *set != Policies::ALL,
            std::cmp::Reverse(set.actions().len()),
        )
    });
    sets
}

/// Transforms that take Delete out of whatever list a composite gives.
pub fn without_delete() -> [String; 2] {
    let patterns = largest_first(|set| !set.names_delete())
        .into_iter()
        .map(|set| (holding(set), set.without_delete().to_string()));
    [
        "{type: string, string: {type: Format, fmt: \"%v\"}}".to_owned(),
        matching(&patterns.collect::<Vec<_>>(), "[]"),
    ]
}

pub fn old_switch(has_single_policy: bool) -> String {
    match has_single_policy {
        true => transformed(
            SWITCH,
            "spec.managementPolicy",
            "{type: map, map: {Observe: Observe}}",
        ),
        false => transformed(SWITCH, POLICIES, "{type: map, map: {Observe: [Observe]}}"),
    }
}

/// Decides by the stage and by one more field of the composite. It does nothing if that field is absent.
fn by_stage_and(field: &str, patterns: &[(String, String)]) -> String {
    format!(
        "{{type: CombineFromComposite, combine: {{variables: [{{fromFieldPath: {SWITCH}}}, {{fromFieldPath: {}}}], strategy: string, string: {{fmt: \"%s %v\"}}}}, toFieldPath: {POLICIES}, transforms: [{}]}}",
        Yaml::quote(field),
        matching(patterns, &Policies::OBSERVE.to_string())
    )
}

/// The values of its source for which a patch gives `Delete`, if they can be told.
fn deleting_values(patch: &Yaml) -> Option<Vec<String>> {
    let transforms: Vec<Yaml> = patch
        .key("transforms")
        .items()
        .into_iter()
        .filter(|it| it.get("convert.toType").text() != "string")
        .collect();
    match &transforms[..] {
        [] => Some(vec!["Delete".to_owned()]),
        [only] if only.key("map").exists() => Some(
            only.key("map")
                .values()
                .iter()
                .filter(|it| it.text() == "Delete")
                .map(|it| it.name().to_owned())
                .collect(),
        ),
        _ => None,
    }
}

fn reads_composite(patch: &Yaml) -> bool {
    ["", "FromCompositeFieldPath"].contains(&patch.key("type").text())
}

/// `Manage` gives what the old resource would have had, by the same fields of the composite.
pub fn new_switch(template: &Template, draft: &mut Draft) -> Refusable<Vec<String>> {
    let (spec, name) = (template.base().key("spec"), template.name());
    let unclear = || {
        format!(
            "The policies of `{name}` are not written out, so the last stage cannot match them. Write them out first."
        )
    };
    let (listed, mut last) = Policies::of(&spec)
        .zip(Policies::in_effect(&spec))
        .ok_or_else(unclear)?;
    let own = |path: &'static str| {
        template.inward().filter(move |patch| {
            destination(patch).is_under(path) && patch.key("fromFieldPath").text() != SWITCH
        })
    };
    let mut overrides = Vec::new();
    for patch in own(DELETION).filter(|_| listed == Policies::ALL) {
        match deleting_values(patch).filter(|_| reads_composite(patch)) {
            Some(values) => {
                let deleting = values.iter().map(|value| {
                    (
                        format!("^Manage \\Q{value}\\E$").replace("\\QDelete\\E", "Delete"),
                        Policies::ALL,
                    )
                });
                let patterns = deleting.chain([
                    ("^Manage ".to_owned(), Policies::ORPHAN),
                    ("^Update ".to_owned(), Policies::UPDATE),
                ]);
                overrides.push(by_stage_and(
                    patch.key("fromFieldPath").text(),
                    &patterns
                        .map(|(regexp, set)| (regexp, set.to_string()))
                        .collect::<Vec<_>>(),
                ));
            }
            None => {
                (last, overrides) = (Policies::ORPHAN, Vec::new());
                draft.note(format!("The deletion policy of `{name}` is computed, so at `Manage` its twin never deletes. Change that by hand if it should."));
            }
        }
    }
    for patch in own(POLICIES) {
        let (everything, transforms) = (
            if last == Policies::ALL && overrides.is_empty() {
                last
            } else {
                Policies::ORPHAN
            },
            patch.key("transforms").items(),
        );
        if !reads_composite(patch) || !(transforms.is_empty() || is_guarded(patch)) {
            return Err(format!(
                "The management policies of `{name}` are computed, so the stages cannot follow them. Copy them from one field first."
            ));
        }
        if everything != Policies::ALL {
            draft.note(format!("Where a composite gives `[\"*\"]`, the twin of `{name}` never deletes, since a deletion policy also had a say."));
        }
        let managing = largest_first(|_| true).into_iter().map(|set| {
            (
                "Manage",
                set,
                if set == Policies::ALL {
                    everything
                } else {
                    set
                },
            )
        });
        let updating = largest_first(|set| set == set.updating() || set == Policies::ALL)
            .into_iter()
            .map(|set| ("Update", set, set.updating()));
        let patterns = managing.chain(updating).map(|(stage, set, result)| {
            (format!("^{stage} .*{}", holding(set)), result.to_string())
        });
        overrides.push(by_stage_and(
            patch.key("fromFieldPath").text(),
            &patterns.collect::<Vec<_>>(),
        ));
    }
    let stages = format!(
        "{{type: map, map: {{Paused: [Observe], Observe: [Observe], Update: {}, Manage: {last}}}}}",
        last.updating()
    );
    // A resource that was paused on purpose stays so.
    let later = if template
        .base()
        .get("metadata.annotations")
        .key(PAUSED)
        .text()
        == "true"
    {
        "\"true\""
    } else {
        "\"false\""
    };
    let pause = format!(
        "{{type: map, map: {{Paused: \"true\", Observe: {later}, Update: {later}, Manage: {later}}}}}"
    );
    Ok([
        vec![
            transformed(SWITCH, &format!("metadata.annotations[{PAUSED}]"), &pause),
            transformed(SWITCH, POLICIES, &stages),
        ],
        overrides,
    ]
    .concat())
}

/// Whether a patch ends with the transforms of [`without_delete`].
pub fn is_guarded(patch: &Yaml) -> bool {
    let first = |transform: &Yaml| {
        transform.get("match.patterns").item(0).key("regexp").text() == holding(Policies::ALL)
    };
    patch.key("transforms").items().last().is_some_and(first)
}
