//! Something happens between the check and the write.

use anyhow::Result;
use serde_json::{Value, json};

use super::world::{BY_CLAIM, BY_LABELS, NAME, PAUSED, World};
use super::{api, proxy};

fn is_write(method: &str, url: &str) -> bool {
    method != "GET" && !url.contains("dryRun")
}

/// Interferes just before the patch of `vpc` arrives.
fn raced(interfere: impl Fn(&World) -> Result<()>) -> Result<World> {
    let world = World::new()?;
    let (code, stdout) = proxy::adopt(
        &world,
        &format!("{BY_LABELS} --remove-paused"),
        |method, url, _| {
            if is_write(method, url) && url.contains("/vpcs/vpc") {
                interfere(&world)
            } else {
                Ok(())
            }
        },
    )?;
    assert_eq!(code, Some(1), "{stdout}");
    assert!(
        stdout.contains("changed or replaced")
            && stdout.contains("1 resource adopted, 1 not written"),
        "{stdout}"
    );
    assert_eq!(world.annotations("vpc")?[PAUSED], "true");
    Ok(world)
}

#[test]
fn a_concurrent_edit_is_not_overwritten() -> Result<()> {
    let world = raced(|world| {
        world.edit_new(
            "vpc",
            json!({"metadata": {"annotations": {NAME: "theirs"}}}),
        )
    })?;
    assert_eq!(world.annotations("vpc")?[NAME], "theirs");

    world.refuses(BY_LABELS, "conflicting-name")
}

#[test]
fn a_replaced_resource_waits_for_the_next_run() -> Result<()> {
    let world = raced(|world| {
        api::delete(&api::path_of(&world.twin("vpc"))).and_then(|()| api::apply(&world.twin("vpc")))
    })?;
    assert_eq!(world.annotations("vpc")?[NAME], Value::Null);
    assert_eq!(world.report(BY_LABELS, 0)?["written"], 1);
    Ok(())
}

#[test]
fn a_killed_run_can_be_finished_and_undone() -> Result<()> {
    let templates: Vec<String> = (0..40).map(|index| format!("vpc-{index}")).collect();
    let world = World::with(&templates)?;
    let flags = format!("{BY_CLAIM} --remove-paused");
    let annotations = world.annotations("vpc-0")?;
    let mut writes = 0;
    let (code, _) = proxy::adopt(&world, &flags, |method, url, child| {
        writes += usize::from(is_write(method, url));
        if writes == 20 {
            child.kill()?;
            child.wait()?;
        }
        Ok(())
    })?;
    assert_eq!((code, world.adopted()?), (None, 20));

    for resource in world.resources(true)? {
        let annotations = &resource["metadata"]["annotations"];
        assert_eq!(
            annotations[NAME].is_string(),
            annotations[PAUSED].is_null(),
            "{resource}"
        );
    }

    assert_eq!(
        (&world.report(&flags, 0)?["written"], world.adopted()?),
        (&json!(20), 40)
    );
    assert_eq!(world.report(&format!("{flags} --undo"), 0)?["written"], 40);
    assert_eq!(world.annotations("vpc-0")?, annotations);
    Ok(())
}

#[test]
fn waiting_lasts_until_the_provider_reports() -> Result<()> {
    let world = World::with(&["vpc".into()])?;
    let mut looks = 0;
    let (code, stdout) = proxy::adopt(
        &world,
        &format!("{BY_LABELS} --remove-paused --wait"),
        |method, url, _| {
            looks += usize::from(method == "GET" && url.ends_with("/vpcs/vpc"));
            if looks == 3 {
                world.observe("vpc", &world.id("vpc"))
            } else {
                Ok(())
            }
        },
    )?;
    assert_eq!((code, looks), (Some(0), 3), "{stdout}");
    Ok(())
}
