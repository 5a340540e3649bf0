//! Tests for matching old resources and kinds with their new equivalents.
//!
//! Resources are identified by template path: `b/a` is the template `a` inside the nested XR that
//! the template `b` created.

use super::*;
use crate::commands::adopt::kinds::Kinds;
use crate::commands::adopt::pair::{Composed, Pairing, pair_by_template};

/// Creates a resource for each template path. An empty path represents a resource without a
/// template.
fn resources_at(paths: &[&str]) -> Vec<Composed> {
    let mut resources = Vec::new();
    for path in paths {
        let steps = path.split('/').map(String::from).collect();
        resources.push(Composed {
            template_path: (!path.is_empty()).then_some(steps),
            resource: safe_pair().old,
        });
    }
    resources
}

fn pair_paths(old: &[&str], new: &[&str], renames: &[(&str, &str)]) -> Pairing {
    let renames = renames
        .iter()
        .map(|(old, new)| (old.to_string(), new.to_string()))
        .collect();
    pair_by_template(resources_at(old), resources_at(new), &renames)
}

fn paired_templates(pairing: &Pairing) -> String {
    let templates: Vec<&str> = pairing.pairs.iter().map(|pair| &*pair.template).collect();
    templates.join(" ")
}

fn refusal_codes(pairing: &Pairing) -> String {
    let codes: Vec<String> = pairing
        .unpaired
        .iter()
        .map(|row| codes(&row.notes))
        .collect();
    codes.join(" ")
}

#[test]
fn pairing_is_one_to_one() {
    for (old, new, pairs, refused) in [
        (&["a", "b/a"][..], &["b/a", "a"][..], "a b/a", ""),
        (&["a", "b"], &["a"], "a", "no-twin"),
        (&["a"], &["a", "b"], "a", "no-twin"),
        (&["a", "a"], &["a"], "", "ambiguous ambiguous ambiguous"),
        (&["a"], &["a", "a"], "", "ambiguous ambiguous ambiguous"),
        (&["x/a"], &["y/a"], "", "no-twin no-twin"),
        (&[""], &[""], "", "no-template no-template"),
    ] {
        let pairing = pair_paths(old, new, &[]);
        assert_eq!(paired_templates(&pairing), pairs, "{old:?} {new:?}");
        assert_eq!(refusal_codes(&pairing), refused, "{old:?} {new:?}");
    }
}

#[test]
fn renames_follow_the_old_path() {
    let renames = [("x", "y"), ("x/a", "c")];
    let nested = pair_paths(&["a", "x/a", "x/b"], &["a", "y/c", "y/b"], &renames);
    assert_eq!(paired_templates(&nested), "a y/b y/c");

    let colliding = pair_paths(&["a", "b"], &["b"], &[("a", "b")]);
    assert_eq!(refusal_codes(&colliding), "ambiguous ambiguous ambiguous");
}

#[test]
fn only_a_twin_kind_pairs() {
    for other in [
        kind("Bucket", "net.cloud.m.example.org", NAMESPACED),
        kind("VPC", "db.cloud.m.example.org", NAMESPACED),
    ] {
        let mut pair = safe_pair();
        pair.new.kind = other;
        assert_eq!(check_with(&pair, &Dependencies::default()), "other-kind");
    }

    let network = kind("Network", "example.org", NAMESPACED);
    assert_eq!(network.twin_group(), "m.example.org");
}

#[test]
fn a_config_kind_is_the_nearest_above_the_resource() {
    let kinds = Kinds(vec![
        kind("ProviderConfig", "example.org", CLUSTER_SCOPED),
        kind("ProviderConfig", "oud.example.org", CLUSTER_SCOPED),
        kind("ProviderConfig", "cloud.example.org", CLUSTER_SCOPED),
        kind("ProviderConfig", "cloud.m.example.org", CLUSTER_SCOPED),
    ]);
    let vpc = kind("VPC", "net.cloud.example.org", CLUSTER_SCOPED);

    let config_kind = kinds.find_provider_config(&vpc, "ProviderConfig").unwrap();
    assert_eq!(config_kind.group, "cloud.example.org");
}
