//! The objects of a whole repository.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use regraft_sdk::Directory;

use crate::kustomize::{self, Kustomization};
use crate::object::{File, Object};
use crate::path;

pub struct Repository<'d> {
    directory: &'d Directory,
    /// Every file that the component may read.
    pub paths: BTreeSet<String>,
    /// The files that were read as YAML or JSON.
    pub files: Vec<Rc<File>>,
    /// Without what a kustomization uses as a patch.
    pub objects: Vec<Object>,
    /// The positions in `objects`, since each composition looks up the definitions.
    by_kind: BTreeMap<String, Vec<usize>>,
    pub kustomizations: Vec<Kustomization>,
}

/// Whether a file is a template that a composition's function reads, and so holds no objects of its own.
fn is_composed(file: &File, objects: &[Object]) -> bool {
    let signs = [
        "setResourceNameAnnotation",
        "gotemplating.fn.crossplane.io/composition-resource-name",
        ".observed.composite",
    ];
    signs.iter().any(|sign| file.text.contains(sign))
        && !file.text.contains("compositeTypeRef")
        && objects
            .iter()
            .all(|it| it.kind() != "CompositeResourceDefinition")
}

impl<'d> Repository<'d> {
    /// Reads the manifests that hold one of the component's markers.
    pub fn read(directory: &'d Directory) -> Self {
        let paths = directory
            .files_with(&[String::new()])
            .into_iter()
            .filter(|it| !it.starts_with(".github/"))
            .collect();
        let mut repository = Self {
            directory,
            paths,
            files: Vec::new(),
            objects: Vec::new(),
            by_kind: BTreeMap::new(),
            kustomizations: Vec::new(),
        };
        repository.kustomizations = kustomize::read(&repository);
        repository.add(
            directory
                .files()
                .into_iter()
                .map(|file| file.path)
                .collect(),
        );
        repository
    }

    /// Also reads the manifests that hold any of these texts.
    pub fn add_files_with(&mut self, texts: &[String]) {
        self.add(self.directory.files_with(texts));
    }

    fn add(&mut self, paths: Vec<String>) {
        let patches = self
            .kustomizations
            .iter()
            .flat_map(|it| &it.overlays)
            .filter_map(|it| it.file.as_deref());
        let kustomizations = self
            .kustomizations
            .iter()
            .map(|it| it.object.file.path.as_str());
        let known: BTreeSet<&str> = self
            .files
            .iter()
            .map(|it| it.path.as_str())
            .chain(patches)
            .chain(kustomizations)
            .collect();
        let new = paths.iter().filter(|it| {
            self.paths.contains(*it) && !known.contains(it.as_str()) && self.may_hold_objects(it)
        });
        let read = new
            .filter_map(|path| self.yaml(path))
            .filter(|(file, objects)| !is_composed(file, objects));
        for (file, objects) in read.collect::<Vec<_>>() {
            self.files.push(file);
            for object in objects
                .into_iter()
                .filter(|object| object.root.is_mapping())
            {
                self.by_kind
                    .entry(object.kind().to_owned())
                    .or_default()
                    .push(self.objects.len());
                self.objects.push(object);
            }
        }
    }

    /// Most JSON is no manifest, even if it names a package or a group, and is not worth parsing.
    fn may_hold_objects(&self, file: &str) -> bool {
        if !path::is_json(file) {
            return file.ends_with(".yaml") || file.ends_with(".yml");
        }
        let is_terraform = file.ends_with(".tf.json") || file.ends_with(".tofu.json");
        let names_kind =
            |text: String| text.contains("\"apiVersion\"") && text.contains("\"kind\"");
        !is_terraform && self.directory.text(file).is_some_and(names_kind)
    }

    pub fn yaml(&self, path: &str) -> Option<(Rc<File>, Vec<Object>)> {
        let mut charts = path
            .match_indices("templates/")
            .map(|(at, _)| path::join(&path[..at], "Chart.yaml"));
        Some(File::read(
            path,
            self.directory.text(path)?,
            charts.any(|chart| self.paths.contains(&chart)),
        ))
    }

    pub fn plain(&self, path: &str) -> Option<Rc<File>> {
        Some(File::plain(path, self.directory.text(path)?))
    }

    /// The files that hold any of these texts, unparsed.
    pub fn mentioning(&self, texts: &[&str]) -> Vec<Rc<File>> {
        let found = self.directory.files_with(
            &texts
                .iter()
                .map(|text| (*text).to_owned())
                .collect::<Vec<_>>(),
        );
        found
            .iter()
            .filter(|path| self.paths.contains(*path))
            .filter_map(|path| self.plain(path))
            .collect()
    }

    pub fn of_kind<'r>(
        &'r self,
        group: &'r str,
        kind: &'r str,
    ) -> impl Iterator<Item = &'r Object> {
        let positions = self.by_kind.get(kind).into_iter().flatten();
        positions
            .map(|position| &self.objects[*position])
            .filter(move |object| object.is(group, kind))
    }
}
