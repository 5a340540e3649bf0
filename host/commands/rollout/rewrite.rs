//! Changes types in a state's text. Everything else keeps its bytes, so no number or unknown field can suffer.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::{Address, Directory, Model, State};
use crate::rules::Catalog;

#[derive(Deserialize)]
struct Content<'t> {
    #[serde(borrow)]
    serial: &'t RawValue,
    #[serde(default)]
    resources: Vec<Resource<'t>>,
}

#[derive(Deserialize)]
struct Resource<'t> {
    module: Option<String>,
    mode: String,
    #[serde(borrow)]
    r#type: &'t RawValue,
    name: String,
    #[serde(default)]
    instances: Vec<Instance<'t>>,
}

#[derive(Deserialize)]
struct Instance<'t> {
    #[serde(borrow)]
    schema_version: Option<&'t RawValue>,
    dependencies: Option<Vec<&'t RawValue>>,
}

pub struct Rewritten {
    pub text: String,
    /// Each old address, and its new type.
    pub retyped: BTreeSet<(String, String)>,
    /// The stubs for which the state holds neither address.
    pub unmatched: Vec<String>,
}

impl Resource<'_> {
    fn kind(&self) -> &str {
        self.r#type.get().trim_matches('"')
    }

    fn address(&self, kind: &str) -> String {
        format!(
            "{}{kind}.{}",
            self.module
                .as_ref()
                .map(|module| format!("{module}."))
                .unwrap_or_default(),
            self.name
        )
    }
}

fn keyless(address: &str) -> String {
    Address::parse(address)
        .map(|address| address.keyless())
        .unwrap_or_default()
}

/// A state that is rewritten already comes back as it is.
pub fn rewrite(
    text: &str,
    model: &Model,
    root: &Directory,
    catalog: &Catalog,
) -> Result<Rewritten> {
    let content: Content = State::read_as(text)?;
    let stubs = super::stubs(model, root);
    ensure!(
        !stubs.is_empty(),
        "{} has no stubs; run `regraft fix --unsafe --set terraform.route=state` first, or name the root with --root",
        root.display_name()
    );
    let becomes: HashMap<String, &str> = stubs
        .iter()
        .map(|(address, kind)| (address.keyless(), *kind))
        .collect();
    let managed = || {
        content
            .resources
            .iter()
            .filter(|resource| resource.mode == "managed")
    };
    let present: HashSet<String> = managed()
        .map(|resource| resource.address(resource.kind()))
        .collect();
    let (mut edits, mut retyped) = (Vec::new(), BTreeSet::new());
    for resource in managed() {
        let address = resource.address(resource.kind());
        let Some(new_type) = becomes.get(&keyless(&address)) else {
            continue;
        };
        ensure!(
            !present.contains(&resource.address(new_type)),
            "it holds both {address} and {}; take one out with `state rm`",
            resource.address(new_type)
        );
        let Some(((old, new), _)) = catalog.schema_versions(resource.kind(), new_type) else {
            bail!(
                "no loaded rule says that `{}` and `{new_type}` have one shape; load it with --rule",
                resource.kind()
            );
        };
        // Types at one schema version share their upgrades, so an older instance may keep its number.
        for version in resource
            .instances
            .iter()
            .filter_map(|instance| instance.schema_version)
            .filter(|_| old != new)
        {
            ensure!(
                version.get() == old.to_string(),
                "{address} is not at schema version {old}; run `apply -refresh-only` on the old code first"
            );
            edits.push((version, new.to_string()));
        }
        edits.push((resource.r#type, format!("\"{new_type}\"")));
        retyped.insert((address, (*new_type).to_owned()));
    }
    let held: HashSet<String> = present.iter().map(|address| keyless(address)).collect();
    if let Some(lagging) = stubs
        .iter()
        .flat_map(|(old, _)| model.earlier_addresses(root, old))
        .find(|it| held.contains(&it.keyless()))
    {
        bail!(
            "it holds {lagging}, which a `moved` block has yet to rename; apply the old code first"
        );
    }
    let unmatched = stubs.iter().filter(|(old, kind)| {
        !held.contains(&old.keyless()) && !held.contains(&old.with_type(kind).keyless())
    });
    let unmatched: Vec<String> = unmatched.map(|(address, _)| address.keyless()).collect();
    ensure!(
        unmatched.len() < stubs.len(),
        "it holds none of the resources that {} has stubs for; check that it is that root's state",
        root.display_name()
    );
    if retyped.is_empty() {
        return Ok(Rewritten {
            text: text.to_owned(),
            retyped,
            unmatched,
        });
    }
    for dependency in content
        .resources
        .iter()
        .flat_map(|it| &it.instances)
        .flat_map(|it| &it.dependencies)
        .flatten()
    {
        let address = serde_json::from_str::<String>(dependency.get())
            .ok()
            .and_then(|text| Address::parse(&text));
        if let Some(new) = address.and_then(|old| Some(old.with_type(becomes.get(&old.keyless())?)))
        {
            edits.push((dependency, serde_json::to_string(&new.to_string())?));
        }
    }
    let serial = content
        .serial
        .get()
        .parse::<u64>()
        .ok()
        .and_then(|serial| serial.checked_add(1));
    edits.push((
        content.serial,
        serial
            .context("it has an unknown format: its serial is not a whole number")?
            .to_string(),
    ));
    Ok(Rewritten {
        text: spliced(text, edits),
        retyped,
        unmatched,
    })
}

/// Each raw value is a slice of `text`.
fn spliced(text: &str, mut edits: Vec<(&RawValue, String)>) -> String {
    let offset = |value: &RawValue| value.get().as_ptr().addr() - text.as_ptr().addr();
    edits.sort_by_key(|(value, _)| offset(value));
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (value, new) in edits {
        result.extend([&text[copied..offset(value)], &new]);
        copied = offset(value) + value.get().len();
    }
    result + &text[copied..]
}

/// Writes a new file that only its owner can read. It never takes the place of another.
pub fn write_private(file: &Path, text: &str) -> Result<()> {
    ensure!(
        file.symlink_metadata().is_err(),
        "it exists, and a state is never written over; name a new file"
    );
    let folder = file
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut staged = tempfile::NamedTempFile::new_in(folder)
        .context("check that its folder exists and can be written")?;
    staged.write_all(text.as_bytes())?;
    staged.as_file().sync_all()?;
    Ok(staged.persist_noclobber(file).map(drop)?)
}
