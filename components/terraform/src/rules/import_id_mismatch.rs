//! Finds an import whose id differs from the id that the resource's arguments imply. The plan
//! either fails, or imports the wrong object and then replaces it.
//!
//! ```hcl
//! resource "kubernetes_namespace_v1" "app" {
//!   metadata { name = "app" }
//! }
//! import {
//!   to = kubernetes_namespace_v1.app
//!   id = "application"
//! }
//! ```

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Edit, Expr, ExpressionKind, Finding, Fix, Location, Patch, Severity, quote};

use crate::support::context::RuleContext;
use crate::support::hcl::{evaluate_in, value_location};
use crate::support::imports::{Import, ImportedInstance};
use crate::support::successors::id_formula;
use crate::support::tree::{ModuleTree, Resolution};

pub const ID: &str = "terraform/import-id-mismatch";
pub const PAGE: &str = include_str!("import_id_mismatch.md");

/// A resource with more instances is skipped. Evaluating the id of one instance reads the whole
/// collection, so checking all of them takes quadratic time.
const MAX_INSTANCES: usize = 1000;

/// An imported instance whose id contradicts the arguments of its resource.
struct IdMismatch<'a> {
    instance: &'a AddressPattern,
    resource_location: Location,
    /// The id in the `import` block.
    imported_id: &'a Expr,
    /// The id that is computed from the resource's arguments.
    expected_id: Expr,
}

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    for import in context.imports() {
        let Some(formula) = id_formula(import.to.kind()) else {
            continue;
        };
        for instance in import.known_instances() {
            if let Some(mismatch) = find_id_mismatch(context.tree(), instance, formula) {
                findings.push(report(import, mismatch));
                // One finding per `import` block is enough.
                break;
            }
        }
    }
}

/// Compares the imported id of an instance with the expected id, and returns the mismatch if they
/// are known to differ.
///
/// `formula` is an HCL expression that computes the id from the resource's arguments.
fn find_id_mismatch<'a>(
    tree: &ModuleTree,
    instance: &'a ImportedInstance,
    formula: &str,
) -> Option<IdMismatch<'a>> {
    let resource = tree.declaration(&instance.to)?;
    if resource.keys.as_ref().map_or(0, Vec::len) > MAX_INSTANCES {
        return None;
    }
    // A missing target or a wrong key is reported by other rules.
    let resolution = tree.resolve(&instance.to);
    if !matches!(resolution, Resolution::Exists | Resolution::MayExist) {
        return None;
    }

    let imported_id = instance.id.as_ref()?;
    let expected_id = evaluate_in(tree.directory, &instance.to, formula)?;
    if may_be_equal(imported_id, &expected_id) {
        return None;
    }
    Some(IdMismatch {
        instance: &instance.to,
        resource_location: resource.location.clone(),
        imported_id,
        expected_id,
    })
}

/// Returns whether two string expressions could be equal, based on their literal prefixes and
/// suffixes.
///
/// For example, `"app-${x}"` may equal `"app-web"`, but cannot equal `"db-${y}"`.
fn may_be_equal(one: &Expr, other: &Expr) -> bool {
    if let (Some(one), Some(other)) = (one.text(), other.text()) {
        return one == other;
    }

    let one = ConstantEnds::read(one);
    let other = ConstantEnds::read(other);
    let starts_agree = one.start.starts_with(other.start) || other.start.starts_with(one.start);
    let ends_agree = one.end.ends_with(other.end) || other.end.ends_with(one.end);
    starts_agree && ends_agree
}

/// The literal prefix and suffix of a string: `a-` and `-b` for `"a-${x}-b"`.
#[derive(Default)]
struct ConstantEnds<'e> {
    start: &'e str,
    end: &'e str,
}

impl<'e> ConstantEnds<'e> {
    fn read(string: &'e Expr) -> Self {
        let parts = &string.children;
        match &string.kind {
            ExpressionKind::Text(text) => Self {
                start: text,
                end: text,
            },
            ExpressionKind::Template => Self {
                start: parts.first().and_then(Expr::text).unwrap_or_default(),
                end: parts.last().and_then(Expr::text).unwrap_or_default(),
            },
            // Nothing is known about a reference or a call. Empty ends are compatible with any
            // string.
            _ => Self::default(),
        }
    }
}

fn report(import: &Import, mismatch: IdMismatch) -> Finding {
    let message = format!(
        "`{}` imports `{}`, but its arguments name `{}`, so the plan fails or replaces the \
         imported object",
        mismatch.instance,
        display_id(mismatch.imported_id),
        display_id(&mismatch.expected_id)
    );
    let location = value_location(&import.block, "id");
    let fix = build_fix(import, &mismatch);

    Finding::new(ID, Severity::Error, location, message, fix)
        .about(mismatch.instance.keyless())
        .related(mismatch.resource_location, "the arguments are here")
}

/// Builds an unsafe patch that replaces the id with the expected one.
///
/// Returns advice instead if the expected id is not a constant, or if the import has `for_each`.
fn build_fix(import: &Import, mismatch: &IdMismatch) -> Fix {
    let (Some(expected_text), None) = (mismatch.expected_id.text(), import.for_each_source())
    else {
        let advice = "Build the id from the same values as the resource's arguments.";
        return Fix::Manual(advice.to_owned());
    };

    let edit = Edit::replace(value_location(&import.block, "id"), quote(expected_text));
    let concern = format!(
        "It takes the arguments of `{}` to be right. If the old id was, change those instead.",
        mismatch.instance
    );
    Patch::new(vec![edit]).note(concern).into()
}

/// Formats an id for a message, with `${...}` in place of each part that is not constant.
fn display_id(id: &Expr) -> String {
    if let Some(text) = id.text() {
        return text.to_owned();
    }
    id.children
        .iter()
        .map(|part| part.text().unwrap_or("${...}"))
        .collect()
}
