//! Looks up *successors*: resource types that replace an older type, as `kubernetes_namespace_v1`
//! replaces `kubernetes_namespace`.
//!
//! The loaded components declare them. They are the same for every directory, so they are fetched
//! from the host (the regraft program) once and cached.

use std::collections::HashMap;
use std::sync::LazyLock;

use regraft_sdk::Successor;

static SUCCESSORS: LazyLock<Vec<Successor>> = LazyLock::new(regraft_sdk::successors);
static FAMILIES: LazyLock<HashMap<&str, &str>> = LazyLock::new(group_into_families);
static ID_FORMULAS: LazyLock<HashMap<&str, &str>> = LazyLock::new(collect_id_formulas);

/// Returns the successors of resources and of data sources.
pub fn all_successors() -> &'static [Successor] {
    &SUCCESSORS
}

/// Returns the successors of managed resources.
pub fn resource_successors() -> impl Iterator<Item = &'static Successor> {
    SUCCESSORS.iter().filter(|successor| !successor.data)
}

/// Returns whether one of two resource types directly replaces the other.
pub fn are_successive(one: &str, other: &str) -> bool {
    resource_successors().any(|successor| {
        (successor.old_type == one && successor.new_type == other)
            || (successor.old_type == other && successor.new_type == one)
    })
}

/// Returns the name of a type's *family*: the set of types that replace one another, directly or
/// through intermediate types.
pub fn type_family(resource_type: &str) -> &str {
    FAMILIES
        .get(resource_type)
        .copied()
        .unwrap_or(resource_type)
}

/// Returns the HCL expression that computes a resource's import id from its arguments.
pub fn id_formula(resource_type: &str) -> Option<&'static str> {
    ID_FORMULAS.get(resource_type).copied()
}

/// Maps each type to a representative member of its family.
fn group_into_families() -> HashMap<&'static str, &'static str> {
    let mut families: HashMap<&str, &str> = HashMap::new();
    for successor in resource_successors() {
        let old_type = successor.old_type.as_str();
        let new_type = successor.new_type.as_str();
        let old_family = *families.entry(old_type).or_insert(old_type);
        let new_family = *families.entry(new_type).or_insert(new_type);

        // Merge the new type's family into the old type's.
        for family in families.values_mut() {
            if *family == new_family {
                *family = old_family;
            }
        }
    }
    families
}

fn collect_id_formulas() -> HashMap<&'static str, &'static str> {
    let mut formulas = HashMap::new();
    for successor in resource_successors() {
        if let Some(formula) = &successor.id {
            formulas.insert(successor.old_type.as_str(), formula.as_str());
            formulas.insert(successor.new_type.as_str(), formula.as_str());
        }
    }
    formulas
}
