//! An object that is gone, and the new one that was written in its place.

use regraft_crossplane_shared::kinds::{is_managed, namespaced_name};
use regraft_crossplane_shared::object::Object;
use regraft_sdk::{Finding, Fix, Severity};

use super::definitions::SIDE_BY_SIDE;
use super::protection;
use crate::composition::composite_type;

/// A composition under another name, or a managed resource in the namespaced group.
pub fn of<'r>(
    old: &Object,
    newcomers: &[&'r Object],
    findings: &mut Vec<Finding>,
) -> Option<&'r Object> {
    let mut of_kind = newcomers
        .iter()
        .copied()
        .filter(|it| it.kind() == old.kind());
    if old.is(crate::EXTENSIONS, "Composition") {
        let alike: Vec<&Object> = of_kind
            .filter(|it| composite_type(it) == composite_type(old))
            .collect();
        return if let [only] = alike[..] {
            Some(only)
        } else {
            None
        };
    }
    let new = of_kind.find(|it| {
        is_managed(&old.root)
            && it.name() == old.name()
            && it.group() == namespaced_name(&old.group())
    })?;
    if protection::deletes(&old.root) {
        let message = format!(
            "{} moves to `{}`, which makes it another object. A sync that prunes deletes the old one, and the cloud resource with it.",
            old.address(),
            new.group()
        );
        findings.push(new.finding(
            "crossplane/immutable-field",
            Severity::Error,
            &new.get("apiVersion"),
            &message,
            Fix::Manual(SIDE_BY_SIDE.to_owned()),
        ));
    }
    Some(new)
}
