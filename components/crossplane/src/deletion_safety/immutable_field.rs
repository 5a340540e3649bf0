//! Reports changes to fields that are immutable on a live object: the names or scope of a
//! definition, the composite type of a composition, or the API group of a managed resource.
//!
//! Such a change can only take effect by replacing the object, which deletes everything that
//! depends on it. Throughout this module, `old` is from the base revision and `new` is from the
//! head.

use crate::manifests::object::Object;
use regraft_sdk::{Finding, Fix, Severity};

use super::SIDE_BY_SIDE_STEP;
use super::lost_protection::Protection;
use crate::{EXTENSIONS_GROUP, composition, xrd};

pub const ID: &str = "crossplane/immutable-field";
pub const PAGE: &str = include_str!("immutable_field.md");

/// The immutable fields under the `spec` of a definition, apart from `scope`.
const DEFINITION_FIELDS: [&str; 6] = [
    "group",
    "names.kind",
    "names.plural",
    "claimNames.kind",
    "claimNames.plural",
    "enforcedCompositionRef.name",
];

/// The immutable fields under the `spec` of a composition.
const COMPOSITION_FIELDS: [&str; 2] = ["compositeTypeRef.apiVersion", "compositeTypeRef.kind"];

/// The values of a field in the base and in the head. An empty value means that it is not set.
struct FieldValues {
    /// The dotted path below `spec`.
    field: &'static str,
    old: String,
    new: String,
}

/// Checks a definition or a composition that is in both revisions.
pub(super) fn check(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    // If a Helm action adds or removes keys, a field may be set although it looks absent.
    if old.has_templated_keys() || new.has_templated_keys() {
        return;
    }

    let mut changes = read_immutable_fields(old, new);
    changes.retain(|values| !values.old.is_empty() && values.old != values.new);
    // Report only one change per parent, for example for `names.kind` and `names.plural`.
    changes.dedup_by_key(|values| values.field.split('.').next());

    for change in changes {
        let node = new.get("spec").get(change.field);
        let finding = new.finding(ID, Severity::Error, &node, &message(old, &change), fix());
        findings.push(finding.about(format!("{} {}", old.address(), change.field)));
    }
}

/// Reports a managed resource whose `apiVersion` was changed to the namespaced group, if deleting
/// the old object would delete the cloud resource.
pub(super) fn report_moved_resource(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    if Protection::of_resource(&old.root) != Protection::Never {
        return;
    }

    findings.push(new.finding(
        ID,
        Severity::Error,
        &new.get("apiVersion"),
        &moved_message(old, new),
        fix(),
    ));
}

/// Returns the old and new value of each immutable field of a definition or composition.
fn read_immutable_fields(old: &Object, new: &Object) -> Vec<FieldValues> {
    let mut values = Vec::new();

    let fields: &[&str] = if xrd::is_definition(old) {
        // Only compare `scope` if it is set, because the API server otherwise keeps the old value.
        if new.get("spec.scope").exists() {
            values.push(FieldValues {
                field: "scope",
                old: xrd::scope(old),
                new: xrd::scope(new),
            });
        }
        &DEFINITION_FIELDS
    } else if old.is(EXTENSIONS_GROUP, composition::KIND) {
        &COMPOSITION_FIELDS
    } else {
        &[]
    };

    for field in fields {
        let path = format!("spec.{field}");
        values.push(FieldValues {
            field,
            old: old.text(&path),
            new: new.text(&path),
        });
    }
    values
}

fn message(old: &Object, change: &FieldValues) -> String {
    let new_value = if change.new.is_empty() {
        "nothing".to_owned()
    } else {
        format!("`{}`", change.new)
    };

    format!(
        "`spec.{}` of {} changes from `{}` to {new_value}. {}",
        change.field,
        old.address(),
        change.old,
        consequence(old, change.field)
    )
}

fn consequence(old: &Object, field: &str) -> String {
    if !xrd::is_definition(old) {
        "The API server refuses that. Replacing the composition by force leaves its composites \
         without one, and deletes the revisions that they use."
            .to_owned()
    } else if field.starts_with("claimNames.") {
        format!(
            "That deletes every {}, and all that they compose.",
            xrd::claim_kind(old)
        )
    } else {
        format!(
            "The API server refuses that. Replacing the definition by force deletes {}.",
            xrd::describe_dependents(old)
        )
    }
}

fn moved_message(old: &Object, new: &Object) -> String {
    format!(
        "{} moves to `{}`, which makes it another object. A sync that prunes deletes the old one, \
         and the cloud resource with it.",
        old.address(),
        new.group()
    )
}

fn fix() -> Fix {
    Fix::Manual(SIDE_BY_SIDE_STEP.to_owned())
}
