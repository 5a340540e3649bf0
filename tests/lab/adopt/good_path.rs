//! Adopting, waiting and undoing.

use anyhow::Result;
use serde_json::{Value, json};

use super::api;
use super::world::{BY_CLAIM, BY_LABELS, NAME, PAUSED, World};

fn adopts_and_undoes(selection: &str) -> Result<()> {
    // The neighbour's claim has the same name.
    let world = World::new()?;
    let neighbour = World::new()?;
    let old = world.resources(false)?;
    let new = world.resources(true)?;
    let annotations = world.annotations("vpc")?;
    for flag in ["--debug", "--dry-run"] {
        let report = world.report(&format!("{selection} {flag} --remove-paused --verbose"), 0)?;
        assert_eq!(report["resources"][1]["status"], "would-adopt");
        assert_eq!(world.resources(true)?, new);
    }

    let report = world.report(selection, 0)?;
    assert_eq!(
        (&report["written"], &report["resources"][1]["warnings"]),
        (&json!(2), &json!([]))
    );
    assert_eq!((world.adopted()?, neighbour.adopted()?), (2, 0));
    assert_eq!(world.annotations("vpc")?[PAUSED], "true");

    let adopted = world.resources(true)?;
    assert!(
        world
            .adopt(selection)?
            .success()?
            .stdout
            .ends_with("0 resources adopted, 2 unchanged.\n")
    );
    assert_eq!(world.resources(true)?, adopted);

    world
        .adopt(&format!("{selection} --remove-paused"))?
        .success()?;
    assert_eq!(world.annotations("vpc")?[PAUSED], Value::Null);

    assert_eq!(
        world.report(&format!("{selection} --undo --dry-run"), 0)?["written"],
        0
    );
    assert_eq!(
        world.report(&format!("{selection} --undo"), 0)?["written"],
        2
    );
    assert_eq!(world.annotations("vpc")?, annotations);
    assert_eq!(
        world.report(&format!("{selection} --undo"), 0)?["written"],
        0
    );
    assert_eq!(world.resources(false)?, old);
    Ok(())
}

#[test]
fn by_labels() -> Result<()> {
    adopts_and_undoes(BY_LABELS)
}

#[test]
fn by_labels_of_the_only_domains_that_match() -> Result<()> {
    adopts_and_undoes("--composition net --id shop --context lab")
}

#[test]
fn by_claim() -> Result<()> {
    adopts_and_undoes(BY_CLAIM)
}

#[test]
fn nested_xrs_need_no_labels() -> Result<()> {
    let world = World::with(&[])?;
    let bare = |mut resource: Value| {
        resource["metadata"]["labels"] = json!({});
        resource["metadata"]["annotations"]["crossplane.io/composition-resource-name"] =
            "vpc".into();
        api::apply(&resource).map(|()| resource)
    };
    let mut old = Vec::new();
    let mut new = Vec::new();
    for (old_name, new_name) in [("east", "east"), ("west", "sunset")] {
        old.push(world.old_xr(old_name, &[bare(world.old(old_name))?]));
        new.push(world.new_xr(new_name, &[bare(world.twin(old_name))?]));
    }

    old.iter().chain(&new).try_for_each(api::apply)?;
    new.push(
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop-connection"}}),
    );
    [world.old_xr("shop", &old), world.new_xr("shop", &new)]
        .iter()
        .try_for_each(api::apply)?;

    world.refuses(BY_CLAIM, "no-twin")?;
    let report = world.report(&format!("{BY_CLAIM} --rename west=sunset"), 0)?;
    assert_eq!(report["resources"][1]["template"], "sunset/vpc");
    assert_eq!(world.adopted()?, 2);
    Ok(())
}

#[test]
fn the_claim_may_lie_in_another_namespace() -> Result<()> {
    for selection in [BY_LABELS, BY_CLAIM] {
        let from = World::new()?;
        let to = World::new()?;
        to.adopt(&format!("{selection} --claim-namespace {}", from.namespace))?
            .success()?;
        assert_eq!(to.annotations("vpc")?[NAME], from.id("vpc"));
    }
    Ok(())
}

#[test]
fn waiting_compares_the_ids() -> Result<()> {
    let world = World::new()?;
    let wait = |limit| format!("{BY_CLAIM} --remove-paused --wait --timeout {limit}");
    assert_eq!(
        world.report(&wait("0s"), 1)?["resources"][0]["errors"][0]["code"],
        "timeout"
    );

    world.observe("disk", &world.id("disk"))?;
    world.observe("vpc", "another")?;
    world.refuses(&wait("1m"), "other-id")?;

    world.observe("vpc", &world.id("vpc"))?;
    assert!(
        world
            .adopt(&wait("1m"))?
            .success()?
            .stdout
            .ends_with("2 verified.\n")
    );
    Ok(())
}

#[test]
fn a_thousand_resources() -> Result<()> {
    let templates: Vec<String> = (0..1000).map(|index| format!("vpc-{index}")).collect();
    let world = World::with(&templates)?;
    assert_eq!(world.report(BY_LABELS, 0)?["written"], 1000);
    assert_eq!(world.adopted()?, 1000);
    assert_eq!(
        world.report(&format!("{BY_CLAIM} --undo"), 0)?["written"],
        1000
    );
    assert_eq!(world.adopted()?, 0);

    // Every later search by labels would read them.
    api::delete(&format!(
        "/apis/net.cloud.lab.test/v1/vpcs?labelSelector=crossplane.io/claim-namespace={}",
        world.namespace
    ))
}
