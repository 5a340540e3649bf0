//! What the kinds of Crossplane's AWS providers become in their namespaced groups.

use regraft_crossplane_shared::export_family;
use regraft_crossplane_shared::family::Family;

export_family!(Family {
    name: "aws",
    domains: &["aws.upbound.io", "aws.crossplane.io"],
    table: include_str!("../kinds.txt")
});
