//! Does to a native composition what the API server did, since it does nothing to a function's input.

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::{Draft, Refusable};
use regraft_sdk::{Version, Yaml, YamlEdit};

use crate::composition;

/// The first release of the function that has `policy.toFieldPath`.
pub const MERGE_POLICIES: Version = Version::new(0, 5, 0);
/// Earlier releases drop a resource whose patch fails, and Crossplane then deletes it.
const KEEPS_RESOURCES: Version = Version::new(0, 3, 0);
/// Earlier releases fail on environment patches when no environment was selected.
const ENVIRONMENT_PATCHES: Version = Version::new(0, 6, 0);
const JOIN: Version = Version::new(0, 7, 0);
/// Earlier releases call a composite ready while a resource still waits for a `Required` value.
const WAITS_FOR_REQUIRED: Version = Version::new(0, 8, 0);
const TRANSFORMS: [&str; 5] = ["string", "math", "map", "match", "convert"];

/// The keys that each part may have. The API server dropped any other, and the function fails on it.
const KEYS: [(&str, &str); 17] = [
    (
        "resources",
        "name base patches connectionDetails readinessChecks",
    ),
    ("patchSets", "name patches"),
    (
        "patches",
        "type fromFieldPath toFieldPath combine patchSetName transforms policy",
    ),
    ("policy", "fromFieldPath mergeOptions"),
    ("combine", "variables strategy string"),
    ("variables", "fromFieldPath"),
    ("transforms", "type string math map match convert"),
    ("string", "type fmt convert trim regexp join"),
    ("regexp", "match group"),
    ("join", "separator"),
    ("math", "type multiply clampMin clampMax"),
    ("match", "patterns fallbackValue fallbackTo"),
    ("patterns", "type literal regexp result"),
    ("convert", "toType format"),
    (
        "connectionDetails",
        "name type fromConnectionSecretKey fromFieldPath value",
    ),
    (
        "readinessChecks",
        "type fieldPath matchString matchInteger matchCondition",
    ),
    ("matchCondition", "type status"),
];

fn default(node: Yaml, value: &str) -> Option<YamlEdit> {
    (!node.exists()).then(|| node.set_text(value))
}

/// The first release of the function that does what a native composition did.
pub fn first_release(object: &Object) -> Version {
    let patches = composition::written_patches(&object.get("spec"));
    let joins = |patch: &Yaml| {
        patch
            .key("transforms")
            .items()
            .iter()
            .any(|step| step.get("string.join").exists())
    };
    if patches.iter().any(composition::is_required) {
        WAITS_FOR_REQUIRED
    } else if patches.iter().any(joins) {
        JOIN
    } else if object.get("spec.environment.patches").exists() {
        ENVIRONMENT_PATCHES
    } else if patches
        .iter()
        .any(|patch| patch.get("policy.mergeOptions").exists())
    {
        MERGE_POLICIES
    } else {
        KEEPS_RESOURCES
    }
}

/// Whether some composite could make one of its patches fail.
pub fn may_fail(object: &Object) -> bool {
    let is_fallible = |transform: &Yaml| !transform.get("string.fmt").exists();
    composition::written_patches(&object.get("spec"))
        .iter()
        .any(|patch| {
            composition::is_required(patch)
                || patch.key("toFieldPath").text().contains("[*]")
                || patch.key("transforms").items().iter().any(is_fallible)
        })
}

pub fn write_out(object: &Object, edits: &mut Vec<YamlEdit>, draft: &mut Draft) -> Refusable<()> {
    let spec = object.get("spec");
    for list in ["resources", "patchSets", "environment.patches"].map(|keys| spec.get(keys)) {
        for stray in strays(&list, list.name()) {
            edits.push(stray.remove());
            draft.note(format!(
                "`{}` at {} is no field there. Crossplane ignored it, and the function would fail on it, so it goes.",
                stray.name(),
                object.cite(&stray)
            ));
        }
    }
    for patch in composition::written_patches(&spec) {
        edits.extend(default(patch.key("type"), "FromCompositeFieldPath"));
        for transform in patch.key("transforms").items() {
            edits.extend(of_transform(&transform));
        }
        edits.extend(of_merge_options(&patch));
        if composition::is_required(&patch) {
            draft.note("When a `Required` field is missing, Crossplane left the whole resource alone. The function skips just that patch, if the resource exists.");
        }
    }
    for template in spec.key("resources").items() {
        for detail in template.key("connectionDetails").items() {
            edits.extend(of_connection_detail(&detail).ok_or_else(|| {
                format!(
                    "The connection detail at {} has no name, or nothing to take its value from. Complete it first.",
                    object.cite(&detail)
                )
            })?);
        }
        for condition in template
            .key("readinessChecks")
            .items()
            .iter()
            .filter(|it| it.key("matchCondition").exists())
        {
            edits.extend(default(condition.get("matchCondition.type"), "Ready"));
            edits.extend(default(condition.get("matchCondition.status"), "True"));
        }
    }
    Ok(())
}

fn strays(node: &Yaml, part: &str) -> Vec<Yaml> {
    let Some((_, keys)) = KEYS.iter().find(|(name, _)| *name == part) else {
        return Vec::new();
    };
    let in_items = node
        .items()
        .into_iter()
        .flat_map(|item| strays(&item, part));
    let in_values = node
        .values()
        .into_iter()
        .flat_map(|value| match (part, value.name()) {
            // What a combination formats with is no transform.
            ("combine", "string") => value
                .values()
                .into_iter()
                .filter(|it| it.name() != "fmt")
                .collect(),
            (_, name) if keys.split(' ').any(|key| key == name) => strays(&value, name),
            _ => vec![value.clone()],
        });
    in_items.chain(in_values).collect()
}

pub fn of_transform(transform: &Yaml) -> Vec<YamlEdit> {
    let given = TRANSFORMS
        .into_iter()
        .find(|kind| transform.key(kind).exists());
    let mut edits: Vec<_> = given
        .and_then(|kind| default(transform.key("type"), kind))
        .into_iter()
        .collect();
    for (kind, key, value) in [
        ("string", "type", "Format"),
        ("math", "type", "Multiply"),
        ("match", "fallbackTo", "Value"),
    ] {
        edits.extend(
            default(transform.key(kind).key(key), value).filter(|_| transform.key(kind).exists()),
        );
    }
    edits.extend(
        transform
            .get("match.patterns")
            .items()
            .iter()
            .filter_map(|it| default(it.key("type"), "literal")),
    );
    edits
}

fn of_merge_options(patch: &Yaml) -> Vec<YamlEdit> {
    let (options, policy) = (
        patch.get("policy.mergeOptions"),
        patch.get("policy.toFieldPath"),
    );
    // Crossplane let a combination replace the template's value, whatever its options said.
    match options.exists() && !patch.key("type").text().starts_with("Combine") {
        true => vec![options.move_to(&policy), policy.set(merge_policy(&options))],
        false => options
            .is_written()
            .then(|| options.remove())
            .into_iter()
            .collect(),
    }
}

/// For a pipeline that was written for an early release of the function.
pub fn of_early_pipeline(object: &Object) -> Vec<YamlEdit> {
    let inputs = composition::inputs(object)
        .into_iter()
        .filter(|_| !composition::is_native(object));
    let patches: Vec<Yaml> = inputs
        .flat_map(|input| composition::written_patches(&input))
        .collect();
    let is_early = patches
        .iter()
        .any(|patch| patch.get("policy.mergeOptions").is_written());
    let mend = |patch: &Yaml| {
        let ignored = strays(patch, "patches")
            .into_iter()
            .filter(|it| it.name() != "toFieldPath")
            .map(|it| it.remove());
        ignored.chain(of_merge_options(patch)).collect::<Vec<_>>()
    };
    patches.iter().filter(|_| is_early).flat_map(mend).collect()
}

fn merge_policy(options: &Yaml) -> &'static str {
    let is_on = |key: &str| composition::is_on(&options.key(key));
    match (is_on("keepMapValues"), is_on("appendSlice")) {
        (false, false) => "ForceMergeObjects",
        (true, false) => "MergeObjects",
        (false, true) => "ForceMergeObjectsAppendArrays",
        (true, true) => "MergeObjectsAppendArrays",
    }
}

fn of_connection_detail(detail: &Yaml) -> Option<Vec<YamlEdit>> {
    let sources = [
        ("value", "FromValue"),
        ("fromConnectionSecretKey", "FromConnectionSecretKey"),
        ("fromFieldPath", "FromFieldPath"),
    ];
    let given = detail.key("type");
    let (key, kind) = sources.into_iter().find(|(key, kind)| {
        detail.key(key).exists() && (!given.exists() || given.text() == *kind)
    })?;
    let name = default(detail.key("name"), detail.key(key).text());
    (name.is_none() || key == "fromConnectionSecretKey")
        .then(|| name.into_iter().chain(default(given, kind)).collect())
}

pub fn of_environment(environment: &Yaml) -> Vec<YamlEdit> {
    let mut edits = Vec::new();
    for source in environment.key("environmentConfigs").items() {
        edits.extend(default(source.key("type"), "Reference"));
        edits.extend(
            default(source.get("selector.mode"), "Single")
                .filter(|_| source.key("selector").exists()),
        );
        let labels = source.get("selector.matchLabels").items();
        edits.extend(
            labels
                .iter()
                .filter_map(|label| default(label.key("type"), "FromCompositeFieldPath")),
        );
    }
    edits.extend(
        Some(environment.get("policy.resolve"))
            .filter(Yaml::is_written)
            .map(|it| it.remove()),
    );
    edits
}
