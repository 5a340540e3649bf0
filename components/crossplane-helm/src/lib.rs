//! What the kinds of Crossplane's Helm provider become in their namespaced groups.

use regraft_crossplane_shared::export_family;
use regraft_crossplane_shared::family::Family;

export_family!(Family {
    name: "helm",
    domains: &["helm.crossplane.io"],
    table: include_str!("../kinds.txt")
});
