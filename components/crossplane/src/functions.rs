//! Finds the functions that a new step needs, or declares each of them once.

use std::cell::RefCell;
use std::collections::BTreeMap;

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, Refusable, path, wants_namespaced};
use regraft_sdk::{Edit, NewFile, Version, Yaml, setting};

use crate::step_kind::StepKind;
use crate::{PACKAGES, composition, release};

const REGISTRY: &str = "xpkg.crossplane.io";
const ANY_RELEASE: Version = Version::new(0, 0, 0);
const OLD_RELEASES: &str = "Before v0.3.0 it deletes a resource whose patch fails.";
const OWNER: &str = "crossplane-contrib";

#[derive(PartialEq)]
pub struct Function {
    name: &'static str,
    kind: StepKind,
    /// What a new declaration gets. It runs on Crossplane 1.20 and on 2.
    version: Version,
}

pub const PATCH_AND_TRANSFORM: Function = Function {
    name: "function-patch-and-transform",
    kind: StepKind::PatchAndTransform,
    version: Version::new(0, 10, 8),
};
pub const ENVIRONMENT: Function = Function {
    name: "function-environment-configs",
    kind: StepKind::EnvironmentConfigs,
    version: Version::new(0, 4, 0),
};
pub const GO_TEMPLATING: Function = Function {
    name: "function-go-templating",
    kind: StepKind::GoTemplating,
    version: Version::new(0, 10, 0),
};

type Found = Refusable<(String, Draft)>;

pub struct Functions<'r> {
    repository: &'r Repository<'r>,
    packages: Vec<&'r Object>,
    /// By the function, the package's file, and the lowest release that will do.
    found: RefCell<BTreeMap<(&'static str, String, String), Found>>,
}

/// A reference without its tag or digest, and the tag.
pub fn split_reference(package: &str) -> (&str, Option<&str>) {
    let named = package.split('@').next().unwrap_or(package);
    match named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((source, tag)) => (source, Some(tag)),
        None => (named, None),
    }
}

/// The node of a `dependsOn` entry that names its package.
pub fn dependency(entry: &Yaml) -> Option<Yaml> {
    ["function", "provider", "configuration", "package"]
        .map(|key| entry.key(key))
        .into_iter()
        .find(Yaml::exists)
}

/// The name that Crossplane gives a package which it installs as a dependency.
fn installed_name(source: &str) -> String {
    let repository = source
        .split_once('/')
        .filter(|(host, _)| host.contains(['.', ':']))
        .map_or(source, |(_, rest)| rest);
    let name = repository
        .replace(['/', '.', ':'], "-")
        .replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "");
    name[..name.len().min(63)].trim_matches('-').to_owned()
}

impl Function {
    fn source(&self) -> String {
        format!(
            "{}/{OWNER}/{}",
            setting("crossplane.registry")
                .as_deref()
                .unwrap_or(REGISTRY)
                .trim_end_matches('/'),
            self.name
        )
    }

    fn is(&self, package: &str) -> bool {
        path::name(split_reference(package).0).ends_with(self.name)
    }

    fn is_wanted_by(&self, composition: &Object) -> bool {
        match self.name {
            name if name == PATCH_AND_TRANSFORM.name => composition::is_native(composition),
            name if name == ENVIRONMENT.name => crate::in_place::selects_environment(composition),
            _ => wants_namespaced() && !composition::coded_steps(composition).is_empty(),
        }
    }
}

impl<'r> Functions<'r> {
    pub fn new(repository: &'r Repository<'r>) -> Self {
        Self {
            repository,
            packages: release::packages(repository).collect(),
            found: RefCell::default(),
        }
    }

    fn package_of(&self, composition: &Object) -> Option<&'r Object> {
        let around = self
            .packages
            .iter()
            .filter(|it| path::is_within(&composition.file.path, path::parent(&it.file.path)));
        around
            .max_by_key(|it| path::parent(&it.file.path).len())
            .copied()
    }

    /// The name to call a function by, and the edits that make it available at `needs` or later.
    pub fn provide(
        &self,
        function: &'static Function,
        needs: Version,
        composition: &Object,
    ) -> Found {
        let package = self.package_of(composition);
        let key = (
            function.name,
            package.map(|it| it.file.path.clone()).unwrap_or_default(),
            needs.to_string(),
        );
        let mut found = self.found.borrow_mut();
        let declare = || {
            package.map_or_else(
                || self.declare(function),
                |package| self.depend(function, package),
            )
        };
        found
            .entry(key)
            .or_insert_with(|| self.reuse(function, needs, package).unwrap_or_else(declare))
            .clone()
    }

    /// Raises a release that is too old for what the step uses. `written` gives the node's new text.
    fn raise(
        &self,
        function: &Function,
        holder: &Object,
        node: &Yaml,
        tag: &str,
        needs: Version,
        written: &dyn Fn(&str) -> String,
    ) -> Refusable<Draft> {
        let mut draft = Draft::default();
        if needs == ANY_RELEASE {
            return Ok(draft);
        }
        let is_overlaid = self
            .repository
            .unpatched(holder, &["spec.package"], "")
            .is_err();
        let range = release::range(tag).filter(|_| !holder.is_templated(node));
        if *function == PATCH_AND_TRANSFORM && (range.is_none() || is_overlaid) {
            draft.doubt(format!(
                "{} does not show which release of {} runs. {} Check that it is v{needs} or later.",
                holder.cite(node),
                function.name,
                OLD_RELEASES
            ));
        }
        // Crossplane leaves a dependency at the release that it first installed, so a range counts by its start.
        let Some(range) = range.filter(|range| !range.starts_by(needs)) else {
            return Ok(draft);
        };
        let operator = if range.below.is_none() { ">=" } else { "" };
        draft.edits.push(
            holder
                .change(&[node.set_text(&written(&format!("{operator}v{}", function.version)))])?,
        );
        draft.note(format!(
            "{} at {} is too old for the new steps, and goes from {tag} to v{}. Check that its registry has that release.",
            function.name,
            holder.cite(node),
            function.version
        ));
        // The new release fails on `mergeOptions` in the pipelines that call it already.
        let early = composition::all(self.repository)
            .filter(|it| *function == PATCH_AND_TRANSFORM && it.file.holds("mergeOptions"));
        for (object, edits) in early
            .map(|it| (it, crate::in_place::of_early_pipeline(it)))
            .filter(|(_, edits)| !edits.is_empty())
        {
            draft.edits.push(object.change(&edits)?);
        }
        Ok(draft)
    }

    fn reuse(
        &self,
        function: &Function,
        needs: Version,
        package: Option<&Object>,
    ) -> Option<Found> {
        let among = |package: &Object| {
            let entries = package.get("spec.dependsOn").items();
            let (entry, source) = entries
                .iter()
                .find_map(|it| Some((it, dependency(it).filter(|it| function.is(it.text()))?)))?;
            let raised = self.raise(
                function,
                package,
                &entry.key("version"),
                entry.key("version").text(),
                needs,
                &str::to_owned,
            );
            Some(raised.map(|draft| (installed_name(split_reference(source.text()).0), draft)))
        };
        package
            .and_then(among)
            .or_else(|| self.declared(function, needs, package))
            .or_else(|| self.called(function, needs, package))
    }

    /// A Function object of the repository. Each cluster may have a copy, so all of that name are raised.
    fn declared(
        &self,
        function: &Function,
        needs: Version,
        package: Option<&Object>,
    ) -> Option<Found> {
        let all = self
            .repository
            .of_kind(PACKAGES, "Function")
            .filter(|it| function.is(&it.text("spec.package")));
        // What a package's examples install is no part of the package.
        let shipped: Vec<&Object> = all
            .filter(|it| package.is_none() || !path::is_sample(&it.file.path))
            .collect();
        let first = shipped
            .iter()
            .min_by_key(|it| path::is_sample(&it.file.path))?;
        if first.is_templated(&first.get("metadata.name")) {
            return Some(Err(format!(
                "A template decides the name of the function at {}. Write that name out first.",
                first.cite(&first.get("spec.package"))
            )));
        }
        let mut draft = Draft::default();
        for copy in shipped.iter().filter(|copy| copy.name() == first.name()) {
            let node = copy.get("spec.package");
            let (source, tag) = split_reference(node.text());
            match self.raise(
                function,
                copy,
                &node,
                tag.unwrap_or_default(),
                needs,
                &|tag| format!("{source}:{tag}"),
            ) {
                Ok(raised) => draft.absorb(raised),
                Err(reason) => return Some(Err(reason)),
            }
        }
        draft.note(format!(
            "The new steps call `{}`, which {} declares. Deploy that first.",
            first.name(),
            first.file.path
        ));
        Some(Ok((first.name(), draft)))
    }

    /// A function that other compositions call, and that is installed from elsewhere.
    fn called(
        &self,
        function: &Function,
        needs: Version,
        package: Option<&Object>,
    ) -> Option<Found> {
        let steps: Vec<Yaml> = composition::all(self.repository)
            .filter(|it| {
                self.package_of(it).map(|it| &it.file.path) == package.map(|it| &it.file.path)
            })
            .flat_map(composition::steps)
            .filter(|step| StepKind::named_by(step) == function.kind)
            .collect();
        let name = steps.first()?.get("functionRef.name").text().to_owned();
        // Only releases that keep resources take `policy.toFieldPath`.
        let mut patches = steps
            .iter()
            .flat_map(|step| composition::written_patches(&step.key("input")));
        let is_recent = patches.any(|patch| patch.get("policy.toFieldPath").exists());
        let mut draft = Draft::default();
        draft.note(format!("The new steps call `{name}`, as other compositions do. It is installed from elsewhere, and must be v{needs} or later."));
        if *function == PATCH_AND_TRANSFORM && !is_recent {
            draft.doubt(format!(
                "Nothing here shows which release `{name}` is. {OLD_RELEASES}"
            ));
        }
        Some(Ok((name, draft)))
    }

    /// Every patch adds the same entries, so that they merge.
    fn depend(&self, function: &Function, package: &Object) -> Found {
        let members: Vec<&Object> = composition::all(self.repository)
            .filter(|it| {
                self.package_of(it)
                    .is_some_and(|own| own.file.path == package.file.path)
            })
            .collect();
        let missing = [&PATCH_AND_TRANSFORM, &ENVIRONMENT, &GO_TEMPLATING]
            .into_iter()
            .filter(|other| {
                (*other == function || members.iter().any(|it| other.is_wanted_by(it)))
                    && self.reuse(other, other.version, Some(package)).is_none()
            });
        let entries = missing.map(|it| {
            package.get("spec.dependsOn").append(format!(
                "{{function: {}, version: \"v{}\"}}",
                Yaml::quote(&it.source()),
                it.version
            ))
        });
        Ok((
            installed_name(&function.source()),
            package.change(&entries.collect::<Vec<_>>())?.into(),
        ))
    }

    /// In the kustomization that takes in most of the compositions that call it, or else beside the first of them.
    fn declare(&self, function: &Function) -> Found {
        let repository = self.repository;
        if let Some(file) = repository
            .files
            .iter()
            .find(|file| file.fault.is_some() && file.text.contains(&format!("/{}", function.name)))
        {
            return Err(format!(
                "{} may install {}, but cannot be read as YAML. Declare the function in a plain file first.",
                file.path, function.name
            ));
        }
        let callers: Vec<&Object> = composition::all(repository)
            .filter(|it| function.is_wanted_by(it) && self.package_of(it).is_none())
            .collect();
        let count = |reach: &std::collections::BTreeSet<String>| {
            callers
                .iter()
                .filter(|it| reach.contains(&it.file.path))
                .count()
        };
        let holders = repository
            .kustomizations
            .iter()
            .filter(|it| count(&it.reach) > 0 && it.object.get("resources").exists());
        let holder = holders.min_by_key(|it| (std::cmp::Reverse(count(&it.reach)), it.reach.len()));
        let first = callers
            .iter()
            .min_by_key(|it| path::is_sample(&it.file.path));
        let folder = holder
            .map(|it| it.folder())
            .or(first.map(|it| path::parent(&it.file.path)))
            .unwrap_or(".");
        let name = format!("{}.yaml", function.name);
        let renames = |it: &Object| it.get("namePrefix").exists() || it.get("nameSuffix").exists();
        let mut above = repository
            .kustomizations
            .iter()
            .filter(|it| holder.is_some() && (it.folder() == folder || it.reach.contains(folder)));
        if let Some(renaming) = above.find(|it| renames(&it.object)) {
            return Err(format!(
                "{} would rename the function, but not the steps that call it. Declare {} outside that kustomization first.",
                renaming.object.file.path, function.name
            ));
        }
        let text = format!(
            "apiVersion: {PACKAGES}/v1\nkind: Function\nmetadata:\n  name: {}\nspec:\n  package: {}:v{}\n",
            function.name,
            function.source(),
            function.version
        );
        let text = if first.is_some_and(|it| it.file.holds("\r\n")) {
            text.replace('\n', "\r\n")
        } else {
            text
        };
        let mut draft = Draft::from(Edit::Create(NewFile {
            path: path::join(folder, &name),
            text,
        }));
        draft
            .edits
            .extend(holder.map(|it| it.list(&name)).transpose()?);
        draft.note(format!(
            "Deploy {} first, and wait until the function is healthy.",
            path::join(folder, &name)
        ));
        Ok((function.name.to_owned(), draft))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_split_at_the_tag_and_not_at_a_port() {
        assert_eq!(
            split_reference("host:5000/a/b:v1@sha256:0"),
            ("host:5000/a/b", Some("v1"))
        );
        assert_eq!(split_reference("host:5000/a/b"), ("host:5000/a/b", None));
        assert_eq!(
            installed_name("host.example/team/function_a.b"),
            "team-functiona-b"
        );
    }
}
