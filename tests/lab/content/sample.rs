//! Turns the samples in `types.toml` and `traps.toml` into objects: their code, and what is done to
//! them from outside.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Table;

const NAMESPACE: &str = "lab-content";
const POD: &str = "spec {\ncontainer {\nname = \"c\"\nimage = \"inside\"\n}\nRESTART\n}";

const SHOWN_KEYS: &str = r#"{ shown = "inside" }"#;
const HIDDEN_KEYS: &str = r#"{ "inside.kubernetes.io/key" = "inside" }"#;
const MIXED_KEYS: &str = r#"{ shown = "inside", "inside.kubernetes.io/key" = "inside" }"#;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    /// Both types are without `kubernetes_`. The default is the sample's key.
    old: String,
    /// The default is the old type with `_v1`.
    new: Option<String>,
    /// `apiVersion` and `kind`.
    kind: String,
    /// Whether it has no namespace.
    #[serde(default)]
    cluster: bool,
    /// The schema version of an old type whose API is gone. The new type makes the object, and its
    /// state is backdated.
    pub backdate: Option<u64>,
    /// Here and in the code, `NAME` is a name that no other object has.
    name: Option<String>,
    #[serde(default)]
    metadata: String,
    body: String,
    /// The items of `ignore_changes`.
    ignore: Vec<String>,
    /// Fields that are set from outside. A label that is `false` is taken off.
    #[serde(default)]
    outside: Value,
    /// The name of a token secret to make for this service account.
    token: Option<String>,
    /// Why it gets no default patch even where its content would stay.
    pub held_anyway: Option<String>,
}

pub struct Object {
    /// The resource's name in the code.
    pub label: String,
    pub sample: Sample,
    pub is_changed_outside: bool,
}

/// Five objects of each type, and one for each trap.
pub fn objects() -> Result<Vec<Object>> {
    let types: Table = include_str!("types.toml").parse()?;
    let traps: Table = include_str!("traps.toml").parse()?;
    let tables: BTreeMap<_, _> = types.iter().chain(&traps).collect();
    let read = |key: &String| -> Result<Sample> {
        let mut table = inherited(key, &tables)?;
        if types.contains_key(key)
            && !types[key]
                .as_table()
                .is_some_and(|own| own.contains_key("old"))
        {
            table.insert("old".into(), key.as_str().into());
        }
        table
            .try_into()
            .with_context(|| format!("in the sample {key}"))
    };
    let mut objects = Vec::new();
    for key in types.keys() {
        objects.extend(variants(key, &read(key)?));
    }

    for key in traps.keys() {
        objects.push(Object {
            label: key.clone(),
            sample: read(key)?,
            is_changed_outside: true,
        });
    }
    Ok(objects)
}

/// A sample's keys, over those of the one that it is `like`.
fn inherited(key: &String, tables: &BTreeMap<&String, &toml::Value>) -> Result<Table> {
    let own = tables
        .get(key)
        .and_then(|table| table.as_table())
        .with_context(|| format!("no sample {key}"))?;
    let mut own = own.clone();
    let mut table = match own.remove("like") {
        Some(parent) => inherited(&parent.try_into()?, tables)?,
        None => Table::from_iter([("old".to_owned(), key.as_str().into())]),
    };
    table.extend(own);
    Ok(table)
}

fn variants(key: &str, sample: &Sample) -> Vec<Object> {
    let mut some_paths = sample.ignore.clone();
    some_paths
        .extend([r#"metadata[0].labels["shown"]"#, "metadata[0].annotations"].map(String::from));
    let variant = |suffix: &str, keys: &str, ignore: Vec<String>, is_changed_outside: bool| {
        let metadata = format!("labels = {keys}\nannotations = {keys}");
        Object {
            label: format!("{key}_{suffix}"),
            sample: Sample {
                metadata,
                ignore,
                ..sample.clone()
            },
            is_changed_outside,
        }
    };
    vec![
        variant("untouched", SHOWN_KEYS, Vec::new(), false),
        variant("changed", MIXED_KEYS, Vec::new(), true),
        variant("ignores_some", SHOWN_KEYS, some_paths, true),
        variant("ignores_all", HIDDEN_KEYS, vec!["all".to_owned()], true),
        variant("hidden_keys", HIDDEN_KEYS, sample.ignore.clone(), true),
    ]
}

impl Object {
    pub fn old_type(&self) -> String {
        format!("kubernetes_{}", self.sample.old)
    }

    pub fn new_type(&self) -> String {
        match &self.sample.new {
            Some(new) => format!("kubernetes_{new}"),
            None => format!("{}_v1", self.old_type()),
        }
    }

    /// The name is ignored too, so regraft doubts the id. The content must stay all the same.
    pub fn ignores_all(&self) -> bool {
        self.sample.ignore == ["all"]
    }

    /// Puts in what `NAME` stands for.
    fn named(&self, text: &str) -> String {
        // The shorter words keep the longest name within the 52 characters of a cron job and the 63
        // of a namespace.
        let name = self
            .label
            .replace("horizontal_pod_autoscaler", "hpa")
            .replace("_configuration", "");
        text.replace("NAME", &format!("lab-{}", name.replace('_', "-")))
    }

    fn name(&self) -> String {
        self.named(self.sample.name.as_deref().unwrap_or("NAME"))
    }

    /// An object whose name is fixed has a namespace of its own.
    pub fn namespace(&self) -> Option<String> {
        let is_fixed = self
            .sample
            .name
            .as_ref()
            .is_some_and(|name| !name.contains("NAME"));
        (!self.sample.cluster).then(|| self.named(if is_fixed { "NAME" } else { NAMESPACE }))
    }

    pub fn header(&self, resource_type: &str) -> String {
        format!("resource \"{resource_type}\" \"{}\"", self.label)
    }

    pub fn code(&self, resource_type: &str) -> String {
        let Sample {
            metadata,
            body,
            ignore,
            old,
            ..
        } = &self.sample;
        let namespace = self
            .namespace()
            .map(|namespace| format!("namespace = \"{namespace}\""))
            .unwrap_or_default();
        let restart = if old.ends_with("job") {
            "restart_policy = \"Never\""
        } else {
            ""
        };
        let body = body.replace("POD", &POD.replace("RESTART", restart));
        let lifecycle = match &ignore[..] {
            [] => String::new(),
            _ if self.ignores_all() => "lifecycle {\nignore_changes = all\n}".to_owned(),
            paths => format!("lifecycle {{\nignore_changes = [{}]\n}}", paths.join(", ")),
        };
        let header = self.header(resource_type);
        let name = self.name();
        self.named(&format!(
            r#"{header} {{
metadata {{
name = "{name}"
{namespace}
{metadata}
}}
{body}
{lifecycle}
}}
"#
        ))
    }

    /// The blocks that regraft would have written, had it not held the patch.
    pub fn state_blocks(&self) -> String {
        let id = self
            .namespace()
            .into_iter()
            .chain([self.name()])
            .collect::<Vec<_>>()
            .join("/");
        let old = self.old_type();
        let new = self.new_type();
        let label = &self.label;
        format!(
            r#"removed {{
from = {old}.{label}
lifecycle {{
destroy = false
}}
}}
import {{
to = {new}.{label}
id = "{id}"
}}
"#
        )
    }

    /// A manifest that only names the object.
    pub fn reference(&self) -> Value {
        let (api_version, kind) = self.sample.kind.split_once(' ').unwrap_or_default();
        json!({
            "apiVersion": api_version,
            "kind": kind,
            "metadata": { "name": self.name(), "namespace": self.namespace() },
        })
    }

    /// The sample's own change, and keys such as controllers and people add.
    pub fn outside_change(&self) -> Value {
        let mut manifest = self.reference();
        for (field, value) in self.sample.outside.as_object().into_iter().flatten() {
            manifest[field] = value.clone();
        }

        let mut keys = json!({ "outside.kubernetes.io/key": "outside" });
        if self.sample.metadata.contains("shown") && self.removed_labels().is_empty() {
            keys["shown"] = "outside".into();
        }
        manifest["metadata"] = self.reference()["metadata"].take();
        manifest["metadata"]["labels"] = keys.clone();
        keys["ignored.test/outside"] = "outside".into();
        manifest["metadata"]["annotations"] = keys;
        manifest
    }

    pub fn removed_labels(&self) -> Vec<&str> {
        let labels = self.sample.outside["metadata"]["labels"]
            .as_object()
            .into_iter()
            .flatten();
        labels
            .filter(|(_, value)| **value == false)
            .map(|(key, _)| key.as_str())
            .collect()
    }

    pub fn token(&self) -> Option<Value> {
        let name = self.named(self.sample.token.as_ref()?);
        let annotations = json!({ "kubernetes.io/service-account.name": self.name() });
        let metadata =
            json!({ "name": name, "namespace": self.namespace(), "annotations": annotations });
        Some(json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "kubernetes.io/service-account-token",
            "metadata": metadata,
        }))
    }
}
