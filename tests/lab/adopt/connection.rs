//! A kubeconfig that does not fit the server stops the run.

use std::path::Path;

use anyhow::Result;

use super::world::{BY_CLAIM, World};
use crate::harness::Lab;

/// The lab's server presents its authority's own certificate, which takes a verifier of regraft's.
#[test]
fn the_server_must_be_the_trusted_one() -> Result<()> {
    let world = World::new()?;
    let lab = Lab::get()?;
    let run = |program: &Path, args: &str| {
        world
            .run(program, &args.split(' ').collect::<Vec<_>>())?
            .success()
    };
    let make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -addext \
        subjectAltName=IP:127.0.0.1 -keyout key -out other.pem";
    run(Path::new("openssl"), make)?;
    for change in [
        "--certificate-authority=other.pem --embed-certs",
        "--tls-server-name=other.test",
    ] {
        std::fs::copy(lab.kubeconfig(), world.home.path().join("config"))?;
        run(
            &lab.program("kubectl"),
            &format!("--kubeconfig config config set-cluster lab {change}"),
        )?;
        let output = world
            .adopt(&format!("{BY_CLAIM} --kubeconfig config"))?
            .exits_with(&[2])?;
        assert!(
            output.transcript.contains("invalid peer certificate"),
            "{}",
            output.transcript
        );
    }

    assert_eq!(world.adopted()?, 0);
    Ok(())
}

#[test]
fn bad_flags_name_the_next_step() -> Result<()> {
    let world = World::with(&[])?;
    for (flags, expected) in [
        ("--claim Network/shop --context other", "contexts (lab)"),
        (
            "--claim Network/shop --kubeconfig absent",
            "Cannot read the kubeconfig",
        ),
        ("--claim shop", "KIND/NAME"),
        ("--id shop", "--composition"),
        ("--composition net --id shop,x", "use only"),
        (
            "--composition net --id shop --kind Other",
            "no managed kind",
        ),
    ] {
        let output = world.adopt(flags)?.exits_with(&[2])?;
        assert!(
            output.transcript.contains(expected),
            "{}",
            output.transcript
        );
    }
    Ok(())
}
