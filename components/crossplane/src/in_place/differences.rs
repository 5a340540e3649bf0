//! Where function-patch-and-transform does not do what the native composer did. Each difference is mended, makes the
//! patch unsafe, or blocks it. `docs/crossplane.md` lists them.

use regraft_crossplane_shared::field_path::{FieldPath, Segment};
use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, Refusable};
use regraft_sdk::{Yaml, YamlEdit, YamlStep};

use super::schema::{FieldType, Schema};
use super::transforms;
use crate::composition::{self, End, Template, destination, ends, is_required, sources};

/// Maps of names to text, whose entries describe an object and are no part of it. Annotations are not among them, as
/// one names the object in the cloud. Nor are labels further down, which may select pods or nodes.
const LABELS: [&str; 5] = [
    "metadata.labels",
    "spec.forProvider.labels",
    "spec.forProvider.tags",
    "spec.forProvider.tagsAll",
    "spec.forProvider.userLabels",
];

struct Comparison<'c> {
    repository: &'c Repository<'c>,
    object: &'c Object,
    composite: Schema,
    templates: &'c [Template],
    edits: Vec<YamlEdit>,
    draft: &'c mut Draft,
}

/// The edits that make the function give what a native composition gave. They go after those for its defaults.
pub fn mend(
    repository: &Repository,
    object: &Object,
    draft: &mut Draft,
) -> Refusable<Vec<YamlEdit>> {
    let composite = Schema::of(repository, &object.get("spec.compositeTypeRef"));
    let templates = &composition::templates(object);
    let mut comparison = Comparison {
        repository,
        object,
        composite,
        templates,
        edits: Vec::new(),
        draft,
    };
    comparison.run()?;
    comparison.spare_overlays()?;
    Ok(comparison.edits)
}

impl Comparison<'_> {
    fn run(&mut self) -> Refusable<()> {
        for template in self.templates {
            self.readiness(template)?;
            self.nested_composite(template)?;
            self.environment_writes(template)?;
            self.identity(template);
            self.live_merges(template);
            self.required_patches(template)?;
        }
        let mut dead = Vec::new();
        for patch in composition::written_patches(&self.object.get("spec")) {
            let users = self.users_of(&patch);
            if users.is_empty() && !self.is_of_environment(&patch) {
                continue;
            }
            let schema = match (self.ends_of(&patch).0, &users[..]) {
                (End::Composite, _) => self.composite.clone(),
                (End::Resource, [only]) => Schema::of(self.repository, &only.base()),
                _ => Schema::default(),
            };
            if self.ends_of(&patch).1 == End::Composite && !self.composite_write(&patch)? {
                dead.push(patch.remove());
                continue;
            }
            self.edits
                .extend(transforms::keep_values(self.object, &patch, &schema)?);
        }
        // Last and from the end, since each shifts the patches after it.
        self.edits.extend(dead.into_iter().rev());
        Ok(())
    }

    /// In `environment.patches`, the environment takes the place of the resource.
    fn ends_of(&self, patch: &Yaml) -> (End, End) {
        let is_of_environment = self.is_of_environment(patch);
        match ends(patch) {
            (End::Resource, other) if is_of_environment => (End::Environment, other),
            (other, End::Resource) if is_of_environment => (other, End::Environment),
            both => both,
        }
    }

    fn is_of_environment(&self, patch: &Yaml) -> bool {
        patch
            .path
            .starts_with(&self.object.get("spec.environment").path)
    }

    fn users_of(&self, patch: &Yaml) -> Vec<&Template> {
        self.templates
            .iter()
            .filter(|template| template.patches.iter().any(|own| own.path == patch.path))
            .collect()
    }

    fn readiness(&self, template: &Template) -> Refusable<()> {
        for check in template.node.key("readinessChecks").items() {
            if check.key("type").text() == "MatchInteger" {
                return Err(format!(
                    "The function reads every number as a float, so the `MatchInteger` check at {} would never hold, and no composite would be ready. Check a condition, a string or a boolean there first.",
                    self.object.cite(&check)
                ));
            }
        }
        Ok(())
    }

    /// Whether a patch to the composite has any effect. One that has none must go: the API server dropped the value
    /// from Crossplane's update, but refuses the server-side apply that follows a pipeline.
    fn composite_write(&mut self, patch: &Yaml) -> Refusable<bool> {
        let (path, place) = (destination(patch), self.object.cite(patch));
        if self.composite.type_at(&path) == FieldType::Undeclared {
            self.draft.note(format!(
                "The patch at {place} writes `{path}`, which the XRD does not declare. It did nothing, and a pipeline would fail on it, so it goes."
            ));
            return Ok(false);
        }
        if !path.is_under("status") {
            return Err(format!(
                "The patch at {place} writes the composite's `{path}`, and a function can write only `status`. Pass that value through a field of `status` first."
            ));
        }
        if path.0.contains(&Segment::Each) {
            return Err(format!(
                "The patch at {place} writes `{path}`, and the function starts from an empty `status`, where `[*]` matches nothing. Name each item first."
            ));
        }
        if self.ends_of(patch).0 == End::Environment
            && let Some(reader) = self
                .readers(End::Composite, &path)
                .find(|reader| !is_required(reader))
        {
            return Err(format!(
                "The patch at {} reads `{path}`, which the patch at {place} writes. In a pipeline it gets the value only after the resource is created. Read it from the environment there first.",
                self.object.cite(reader)
            ));
        }
        Ok(true)
    }

    /// The templates' patches that read at, above or below a path of the composite or the environment.
    fn readers<'s>(&'s self, end: End, path: &'s FieldPath) -> impl Iterator<Item = &'s Yaml> {
        let reads = move |source: &Yaml| overlap(&FieldPath::parse(source.text()), path);
        let inward = self.templates.iter().flat_map(Template::inward);
        inward.filter(move |patch| ends(patch).0 == end && sources(patch).iter().any(reads))
    }

    fn environment_writes(&self, template: &Template) -> Refusable<()> {
        for patch in template
            .patches
            .iter()
            .filter(|patch| ends(patch).1 == End::Environment)
        {
            let path = destination(patch);
            if let Some(reader) = self.readers(End::Environment, &path).next() {
                return Err(format!(
                    "The patch at {} took `{path}` from the template, and the function takes it from the live resource, so the patch at {} may get another value, or none. Pass it through the composite's `status` first.",
                    self.object.cite(patch),
                    self.object.cite(reader)
                ));
            }
        }
        Ok(())
    }

    /// The API server dropped a field that a composed composite does not have, and refuses to apply one.
    fn nested_composite(&self, template: &Template) -> Refusable<()> {
        let base = template.base();
        let schema = Schema::of(self.repository, &base);
        let may_run = |patch: &&Yaml| {
            let is_missing = |source: &Yaml| {
                self.composite.type_at(&FieldPath::parse(source.text())) == FieldType::Undeclared
            };
            ends(patch).0 != End::Composite || !sources(patch).iter().any(is_missing)
        };
        let in_base = base
            .key("spec")
            .descendants()
            .into_iter()
            .filter(Yaml::exists);
        let in_base = in_base.map(|node| (FieldPath::between(&base, &node), node));
        let patched = template
            .inward()
            .filter(may_run)
            .map(|patch| (destination(patch), patch.clone()));
        match in_base
            .chain(patched)
            .find(|(path, _)| schema.type_at(path) == FieldType::Undeclared)
        {
            Some((path, node)) => Err(format!(
                "{} sets `{path}`, which the XRD of {} does not declare. Crossplane dropped it, and a pipeline fails on it. Delete it, or declare it, first.",
                self.object.cite(&node),
                template.kind()
            )),
            None => Ok(()),
        }
    }

    /// Crossplane ignored a base's name and namespace. The function would give them to every new composite's resource.
    fn identity(&mut self, template: &Template) {
        let metadata = template.base().key("metadata");
        let (ignored, kept): (Vec<Yaml>, Vec<Yaml>) = metadata
            .values()
            .into_iter()
            .partition(|field| ["name", "namespace"].contains(&field.name()));
        if ignored.is_empty() {
            return;
        }
        match kept.is_empty() {
            true => self.edits.push(metadata.remove()),
            false => self.edits.extend(ignored.iter().map(Yaml::remove)),
        }
        self.draft.note(
            "Crossplane ignored the `metadata.name` and `namespace` of a base. The function would use them for every new resource, so they go.",
        );
    }

    /// Crossplane merged a patch into the live resource. The function merges only into the template.
    fn live_merges(&mut self, template: &Template) {
        for patch in template
            .inward()
            .filter(|patch| ends(patch).0 == End::Composite)
        {
            let (options, path) = (patch.get("policy.mergeOptions"), destination(patch));
            let [keeps_values, appends] =
                ["keepMapValues", "appendSlice"].map(|key| composition::is_on(&options.key(key)));
            if !(keeps_values || appends) || !patch.key("toFieldPath").exists() {
                continue;
            }
            // A list is applied whole, so it would lose the items that only the live resource has.
            let is_map = |source: &Yaml| self.composite.is_map(&FieldPath::parse(source.text()));
            let may_be_list = appends && !sources(patch).iter().all(is_map);
            if LABELS.iter().any(|labels| path.is_under(labels)) && !may_be_list {
                if keeps_values {
                    self.draft.note(
                        "With `keepMapValues`, Crossplane ignored later edits to a composite's tags and labels. The function applies them.",
                    );
                }
            } else {
                self.draft.doubt(format!(
                    "`mergeOptions` at {} kept what a live resource had in `{path}`. The function replaces that with what the composite says. Compare the two on each resource first.",
                    self.object.cite(&options)
                ));
            }
        }
    }

    /// Without a `Required` value, Crossplane left the resource alone. The function skips just that patch, and applies
    /// what the template has in its place.
    fn required_patches(&mut self, template: &Template) -> Refusable<()> {
        let patches: Vec<&Yaml> = template.inward().collect();
        for (position, patch) in patches.iter().enumerate() {
            let is_permanent = |source: &Yaml| {
                self.composite
                    .is_permanent(&FieldPath::parse(source.text()))
            };
            if !is_required(patch)
                || (ends(patch).0 == End::Composite && sources(patch).iter().all(is_permanent))
            {
                continue;
            }
            let path = destination(patch);
            let placeholders = path.select(&template.base());
            let is_merged = patch.get("policy.mergeOptions").exists();
            let is_key = matches!(path.0.last(), Some(Segment::Key(_)));
            let is_written_earlier = patches[..position]
                .iter()
                .any(|earlier| destination(earlier).is_within(&path));
            if is_written_earlier || (!placeholders.is_empty() && (is_merged || !is_key)) {
                self.draft.doubt(format!(
                    "If a composite lacks what the `Required` patch at {} reads, Crossplane left the resource alone. The function gives it what the template has in `{path}`. Check that every composite has the value.",
                    self.object.cite(patch)
                ));
            } else if !placeholders.is_empty() {
                self.edits.extend(placeholders.iter().map(Yaml::remove));
                self.draft.note(
                    "A base's value that a `Required` patch always replaced goes. The function would apply it whenever the patch finds nothing.",
                );
            }
        }
        Ok(())
    }

    /// A kustomize patch may address what was mended, or bring in what would need mending.
    fn spare_overlays(&self) -> Refusable<()> {
        if self.repository.overlays_on(self.object).next().is_none() {
            return Ok(());
        }
        let mut places = Vec::new();
        for edit in &self.edits {
            // An item that goes shifts its neighbours.
            let is_item = matches!(edit.path.last(), Some(YamlStep::Index(_)));
            places.push(dotted(&edit.path[..edit.path.len() - usize::from(is_item)]));
        }
        for patch in composition::written_patches(&self.object.get("spec")) {
            if patch.key("transforms").exists() || patch.key("combine").exists() {
                places.extend(sources(&patch).iter().map(|source| dotted(&source.path)));
            }
            if self.ends_of(&patch).1 == End::Composite {
                places.push(dotted(&patch.key("toFieldPath").path));
            }
        }
        let why = "the conversion depends on what it addresses";
        self.repository.unpatched(
            self.object,
            &places.iter().map(String::as_str).collect::<Vec<_>>(),
            why,
        )
    }
}

fn dotted(path: &[YamlStep]) -> String {
    let steps = path.iter().map(|step| match step {
        YamlStep::Key(key) => key.clone(),
        YamlStep::Index(index) => index.to_string(),
    });
    steps.collect::<Vec<_>>().join(".")
}

fn overlap(one: &FieldPath, other: &FieldPath) -> bool {
    one.is_within(other) || other.is_within(one)
}
