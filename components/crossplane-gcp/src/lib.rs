//! What the kinds of Crossplane's GCP provider become in their namespaced groups.

use regraft_crossplane_shared::export_family;
use regraft_crossplane_shared::family::Family;

export_family!(Family {
    name: "gcp",
    domains: &["gcp.upbound.io"],
    table: include_str!("../kinds.txt")
});
