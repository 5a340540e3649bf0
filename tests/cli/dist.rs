//! The committed components must be the ones that their sources give.

#[path = "../../components/tools/sources.rs"]
mod sources;

#[test]
fn dist_matches_its_sources() {
    let recorded = include_str!("../../components/dist/sources.sha256").trim();
    assert_eq!(
        recorded,
        sources::digest().unwrap(),
        "run components/build.sh, and commit components/dist"
    );
}
