//! The Kubernetes objects that a state file manages.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::json::{items, text};

/// A state file, as `state pull` prints it.
pub struct State {
    pub json: Value,
}

/// What makes an object the same one, whatever its address.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object {
    pub id: String,
    pub uid: String,
}

impl Object {
    /// Reads a resource's attributes. Other providers' resources have no uid, and give `None`.
    pub fn from_attributes(attributes: &Value) -> Option<Object> {
        let uid = attributes["metadata"][0]["uid"].as_str()?;
        Some(Object {
            id: attributes["id"].as_str()?.to_owned(),
            uid: uid.to_owned(),
        })
    }
}

impl State {
    /// Returns the objects, sorted. An object that two addresses manage appears twice.
    pub fn objects(&self) -> Vec<Object> {
        let mut objects: Vec<_> = self.managed().flat_map(objects_of).collect();
        objects.sort();
        objects
    }

    pub fn assert_same_objects(&self, before: &State) -> Result<()> {
        let before = before.objects();
        let after = self.objects();
        ensure!(
            before == after,
            "the state held {before:#?}\nand now holds {after:#?}"
        );
        Ok(())
    }

    /// Checks that exactly these resources, as `TYPE.NAME`, still hold objects under an unversioned
    /// type.
    pub fn assert_unversioned(&self, expected: &[&str]) -> Result<()> {
        let mut left = BTreeSet::new();
        for resource in self.managed() {
            let kind = text(&resource["type"]);
            let is_versioned = kind.ends_with("_v1") || kind.ends_with("_v2");
            if !is_versioned && objects_of(resource).next().is_some() {
                left.insert(format!("{kind}.{}", text(&resource["name"])));
            }
        }

        let expected: BTreeSet<_> = expected.iter().map(ToString::to_string).collect();
        ensure!(
            left == expected,
            "left at an unversioned type: {left:#?}\nexpected: {expected:#?}"
        );
        Ok(())
    }

    /// Makes a state that an older cluster would have left, for types that this one cannot create.
    pub fn retype(&mut self, from: &str, to: &str, schema_version: u64) -> Result<()> {
        self.retype_one(from, None, to, schema_version)
    }

    /// The same, for the resource that has this name, or else for the first of its type.
    pub fn retype_one(
        &mut self,
        from: &str,
        name: Option<&str>,
        to: &str,
        schema_version: u64,
    ) -> Result<()> {
        let is_wanted = |resource: &Value| {
            resource["type"] == from && name.is_none_or(|name| resource["name"] == name)
        };
        let mut resources = self.json["resources"].as_array_mut().into_iter().flatten();
        let Some(resource) = resources.find(|resource| is_wanted(resource)) else {
            anyhow::bail!("the state has no {from}");
        };

        resource["type"] = to.into();
        for instance in resource["instances"].as_array_mut().into_iter().flatten() {
            instance["schema_version"] = schema_version.into();
            // The old types declare no identity.
            if let Some(fields) = instance.as_object_mut() {
                fields.retain(|key, _| !key.starts_with("identity"));
            }
        }
        Ok(())
    }

    fn managed(&self) -> impl Iterator<Item = &Value> {
        items(&self.json["resources"]).filter(|resource| resource["mode"] == "managed")
    }
}

fn objects_of(resource: &Value) -> impl Iterator<Item = Object> {
    items(&resource["instances"])
        .filter_map(|instance| Object::from_attributes(&instance["attributes"]))
}
