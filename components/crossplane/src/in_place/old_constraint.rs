//! Finds Crossplane version constraints that conflict with an upgrade to Crossplane 2.
//!
//! A package that excludes Crossplane 2 cannot be installed on it. A package that allows early
//! releases may be installed where the converted objects do not work. The patch replaces either
//! constraint with one such as `>=v1.20.0-0`. Helm chart pins on Crossplane 1 are only reported.

use crate::manifests::object::Object;
use crate::manifests::settings::{targets_version_2, wants_namespaced};
use regraft_sdk::{Finding, Fix, Safety, Severity, Version};

use crate::chart::ChartPin;
use crate::release::VERSION_2;
use crate::{Context, package, version_range};

pub const ID: &str = "crossplane/old-constraint";
pub const PAGE: &str = include_str!("old_constraint.md");

/// The last release that runs both the old and the converted objects.
const BRIDGE_RELEASE: Version = Version::new(1, 20, 0);

const UPGRADE_STEP: &str = "Raise it one minor release at a time to 1.20, deploy the converted \
    objects, and only then go to 2.0: it drops the `resources` of any native composition.";

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    if !targets_version_2() {
        return;
    }

    let minimum = if wants_namespaced() {
        VERSION_2
    } else {
        BRIDGE_RELEASE
    };
    for package in package::built_in_repository(context.repository) {
        report_package_constraint(package, minimum, findings);
    }

    for pin in &context.releases.chart_pins {
        if !pin.versions.reaches(VERSION_2) {
            findings.push(chart_finding(pin));
        }
    }
}

/// Reports a package whose constraint excludes Crossplane 2 or allows releases before `minimum`.
fn report_package_constraint(package: &Object, minimum: Version, findings: &mut Vec<Finding>) {
    let constraint = package.get("spec.crossplane.version");
    let Some(allowed_versions) = version_range::parse(constraint.text()) else {
        return;
    };

    let (severity, message) = if !allowed_versions.reaches(VERSION_2) {
        (Severity::Error, excludes_2_message(constraint.text()))
    } else if !allowed_versions.requires_at_least(minimum) {
        (
            Severity::Warning,
            too_low_message(constraint.text(), minimum),
        )
    } else {
        return;
    };

    // Never lower the bound that the package has already.
    let lowest = match allowed_versions.lowest {
        Some(lowest) if lowest > minimum => lowest,
        _ => minimum,
    };
    // The `-0` suffix makes the constraint accept pre-release versions too.
    let edit = constraint.set_text(&format!(">=v{lowest}-0"));
    let fix = package.fix(&[edit], Safety::Safe);
    findings.push(package.finding(ID, severity, &constraint, &message, fix));
}

fn excludes_2_message(constraint: &str) -> String {
    format!("The constraint `{constraint}` excludes Crossplane 2.")
}

fn too_low_message(constraint: &str, minimum: Version) -> String {
    format!(
        "The constraint `{constraint}` allows releases before {minimum}, which the converted \
         objects are not written for."
    )
}

fn chart_finding(pin: &ChartPin) -> Finding {
    Finding::new(
        ID,
        Severity::Warning,
        pin.location.clone(),
        "This installs Crossplane 1.",
        Fix::Manual(UPGRADE_STEP.to_owned()),
    )
}
