//! Pairs old and new resources by template, one to one.

use std::collections::BTreeMap;

use super::outcome::Row;
use super::resource::Resource;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

pub struct Found {
    /// The template's name, after those of the nested XRs above it.
    pub path: Option<Vec<String>>,
    pub resource: Resource,
}

pub struct Pair {
    pub template: String,
    pub old: Resource,
    pub new: Resource,
}

/// The pairs, and a refused row for each resource that is in none.
pub fn pair(
    old: Vec<Found>,
    new: Vec<Found>,
    renames: &BTreeMap<String, String>,
) -> (Vec<Pair>, Vec<Row>) {
    let mut templates: BTreeMap<Vec<String>, (Vec<Resource>, Vec<Resource>)> = BTreeMap::new();
    let (mut pairs, mut refused) = (Vec::new(), Vec::new());
    for (side, found) in [(Side::Old, old), (Side::New, new)] {
        for Found { path, resource } in found {
            match path {
                Some(path) if side == Side::Old => templates
                    .entry(renamed(&path, renames))
                    .or_default()
                    .0
                    .push(resource),
                Some(path) => templates.entry(path).or_default().1.push(resource),
                None => {
                    let message = format!(
                        "It does not name its template. Name the template, and give the resource the label {}.",
                        side.label()
                    );
                    refused.push(side.refuse("", &resource, "no-template", &message));
                }
            }
        }
    }
    for (path, (mut old, mut new)) in templates {
        let template = path.join("/");
        let (code, message) = match (old.len(), new.len()) {
            (1, 1) => {
                pairs.push(Pair { template, old: old.remove(0), new: new.remove(0) });
                continue;
            }
            (1, 0) => {
                ("no-twin", "No new resource has this template. Wait for the new XR, or pass --rename OLD=NEW.".into())
            }
            (0, 1) => (
                "no-twin",
                "No old resource has this template, so this one would be created anew. Pass --rename OLD=NEW, \
                 or add the template after the migration."
                    .into(),
            ),
            (old, new) => (
                "ambiguous",
                format!("{old} old and {new} new resources have this template. Correct the labels, or use --claim."),
            ),
        };
        refused.extend(
            old.iter()
                .map(|it| Side::Old.refuse(&template, it, code, &message)),
        );
        refused.extend(
            new.iter()
                .map(|it| Side::New.refuse(&template, it, code, &message)),
        );
    }
    (pairs, refused)
}

/// A rename is keyed by the old path, so that of a nested XR moves all that lies below it.
fn renamed(path: &[String], renames: &BTreeMap<String, String>) -> Vec<String> {
    (0..path.len())
        .map(|last| {
            renames
                .get(&path[..=last].join("/"))
                .unwrap_or(&path[last])
                .clone()
        })
        .collect()
}

impl Side {
    pub fn pick<T>(self, old: T, new: T) -> T {
        if self == Self::Old { old } else { new }
    }

    /// The label that holds the template's name.
    pub fn label(self) -> &'static str {
        self.pick("resource/v1", "resource/v2")
    }

    fn refuse(self, template: &str, resource: &Resource, code: &'static str, message: &str) -> Row {
        let mut row = Row::new(
            template,
            self.pick(Some(resource), None),
            self.pick(None, Some(resource)),
        );
        row.notes.refuse(code, message);
        row
    }
}

impl Pair {
    /// The external name that the new resource must have, if any.
    pub fn wanted_name(&self) -> Option<&str> {
        // A provider names an unpaused Object after itself, which identifies nothing.
        let own_name =
            self.new.is_kubernetes_object() && self.new.external_name() == Some(self.new.name());
        self.old.external_name().filter(|_| !own_name)
    }
}
