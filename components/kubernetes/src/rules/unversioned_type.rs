//! A resource or data source whose type has no API version in its name.

use regraft_sdk::{
    Block, Directory, Edit, Finding, Fix, Outcome, Patch, ProviderUse, Route, Safety, Severity,
    Version,
};

use crate::types::{self, Type};
use crate::{PROVIDER, ingress};

pub const ID: &str = "kubernetes/unversioned-type";
const DEPRECATING: Version = Version::new(3, 0, 0);

pub fn check(directory: &Directory, block: &Block, provider: &ProviderUse, outcome: &mut Outcome) {
    let old_type = block.label(0);
    let deprecated = provider.may_reach(DEPRECATING);
    let (severity, message, fix) = if let Some(entry) = successor(block) {
        let message = match entry.old.ends_with("beta2") {
            true => format!(
                "`{old_type}` calls an API that Kubernetes has removed; use `{}`",
                entry.new_type()
            ),
            false => format!(
                "`{old_type}` is deprecated from provider 3.0; use `{}`",
                entry.new_type()
            ),
        };
        (
            if deprecated {
                Severity::Warning
            } else {
                Severity::Note
            },
            message,
            fix(directory, block, entry),
        )
    } else if block.kind == "resource"
        && types::WITHOUT_SUCCESSOR.contains(&old_type.trim_start_matches(types::PREFIX))
    {
        let fix = "Move to Pod Security admission. Then take it out of the code and the state while still on provider 2, \
                   since provider 3 cannot even forget it.";
        let severity = match provider
            .versions
            .iter()
            .any(|range| range.starts_by(DEPRECATING))
        {
            true => Severity::Error,
            false if deprecated => Severity::Warning,
            false => Severity::Note,
        };
        (
            severity,
            format!("`{old_type}` is gone from provider 3, and has no successor"),
            Fix::Manual(fix.to_owned()),
        )
    } else {
        return;
    };
    outcome.findings.push(
        Finding::new(ID, severity, block.at(block.header), message, fix).about(block.address()),
    );
}

/// `_v2` never settles on a plain CPU target, and `_v1` has no metrics, so the body decides for an autoscaler.
fn successor(block: &Block) -> Option<&'static Type> {
    let needs_v2 =
        || !block.nested("spec.metric").is_empty() || !block.nested("spec.behavior").is_empty();
    types::replacing(block.label(0), block.kind == "data")
        .find(|entry| entry.old != types::AUTOSCALER || entry.is_v2() == needs_v2())
}

fn fix(directory: &Directory, block: &Block, entry: &Type) -> Fix {
    let data = block.kind == "data";
    let (route, safety) = if data {
        (Route::Undeployed, Safety::Safe)
    } else {
        (Route::Import(None), Safety::State)
    };
    let edits = vec![
        Edit::retype(block.address(), &entry.new_type(), route),
        Edit::require_provider(PROVIDER, entry.since()),
    ];
    let patch = Patch::new(edits).safety(safety);
    match entry.old {
        "ingress" => ingress::restructure(directory, block, patch),
        types::AUTOSCALER if entry.is_v2() => autoscaler_v2(block, patch),
        _ => patch.into(),
    }
}

fn autoscaler_v2(block: &Block, patch: Patch) -> Fix {
    let spec = block.nested("spec");
    let cpu_target = spec.iter().any(|spec| {
        spec.attribute("target_cpu_utilization_percentage")
            .is_some()
    });
    let always_v2 = spec
        .iter()
        .any(|spec| spec.child("metric").or(spec.child("behavior")).is_some());
    match (cpu_target, always_v2) {
        (true, _) => Fix::Blocked(
            "It has `target_cpu_utilization_percentage`, on which `_v2` never settles, and blocks that `_v1` lacks. \
             Write the CPU target as a `metric` block, apply that, and run regraft again."
                .to_owned(),
        ),
        (false, true) => patch.into(),
        (false, false) => {
            let note = format!(
                "`{}` has only dynamic metrics. Where there are none, check that its plan settles.",
                block.address()
            );
            patch.safety(Safety::Unsafe).note(note).into()
        }
    }
}
