//! The committed components must be the ones that their sources give.

#[path = "../../components/tools/sources.rs"]
mod sources;

#[test]
fn dist_matches_its_sources() {
    for (name, digest) in sources::digests().unwrap() {
        let file = format!(
            "{}/components/dist/{name}.sha256",
            env!("CARGO_MANIFEST_DIR")
        );
        let recorded = std::fs::read_to_string(file).unwrap_or_default();
        assert_eq!(
            recorded.trim(),
            digest,
            "{name} is stale: run components/build.sh, and commit components/dist"
        );
    }
}
