//! Loads and indexes the Kubernetes objects of a repository.
//!
//! Every rule reads its input through [`Repository`]. Only kustomizations and files that contain a
//! *marker*, a substring such as `crossplane.io/`, are parsed up front. Other files are read on
//! demand from the regraft host.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use regraft_sdk::Directory;

use crate::manifests::file::{ParsedFile, SourceFile};
use crate::manifests::kustomize::{self, Kustomization};
use crate::manifests::object::Object;
use crate::manifests::path;

/// Substrings that identify a file as a template for function-go-templating.
const FUNCTION_TEMPLATE_MARKERS: [&str; 3] = [
    "setResourceNameAnnotation",
    "gotemplating.fn.crossplane.io/composition-resource-name",
    ".observed.composite",
];

/// The parsed manifests of a repository, with access to its other files.
pub struct Repository<'d> {
    directory: &'d Directory,
    /// Every file that the component may read.
    pub paths: BTreeSet<String>,
    /// The files that were read as YAML or JSON.
    pub files: Vec<Rc<SourceFile>>,
    /// The objects in `files`, excluding documents that a kustomization uses as patches.
    pub objects: Vec<Object>,
    /// Indexes into `objects`, by kind. This avoids a full scan when each composition looks up
    /// XRDs.
    positions_by_kind: BTreeMap<String, Vec<usize>>,
    pub kustomizations: Vec<Kustomization>,
}

impl<'d> Repository<'d> {
    /// Loads the kustomizations, and the manifests that contain one of the component's markers.
    pub fn read(directory: &'d Directory) -> Self {
        // List all files by searching for the empty string, which every file contains.
        let mut paths = directory.files_with(&[String::new()]);
        paths.retain(|path| !path.starts_with(".github/"));

        let mut repository = Self {
            directory,
            paths: paths.into_iter().collect(),
            files: Vec::new(),
            objects: Vec::new(),
            positions_by_kind: BTreeMap::new(),
            kustomizations: Vec::new(),
        };
        repository.kustomizations = kustomize::read_all(&repository);

        let marked_paths = directory.files().into_iter().map(|file| file.path);
        repository.add_files(marked_paths.collect());
        repository
    }

    /// Loads the additional manifests that contain any of `texts`.
    pub fn add_files_containing(&mut self, texts: &[String]) {
        self.add_files(self.directory.files_with(texts));
    }

    /// Yields the objects of one group and kind.
    pub fn objects_of_kind<'r>(
        &'r self,
        group: &'r str,
        kind: &'r str,
    ) -> impl Iterator<Item = &'r Object> {
        let positions = self
            .positions_by_kind
            .get(kind)
            .map(Vec::as_slice)
            .unwrap_or_default();
        positions
            .iter()
            .map(|position| &self.objects[*position])
            .filter(move |object| object.is(group, kind))
    }

    /// Yields the objects, and then the kustomizations.
    pub fn objects_and_kustomizations(&self) -> impl Iterator<Item = &Object> {
        let kustomizations = self
            .kustomizations
            .iter()
            .map(|kustomization| &kustomization.object);
        self.objects.iter().chain(kustomizations)
    }

    /// Returns the paths of the kustomizations, and of the files that they use as patches.
    pub fn kustomize_paths(&self) -> BTreeSet<&str> {
        let mut paths = BTreeSet::new();
        for kustomization in &self.kustomizations {
            paths.insert(kustomization.object.file.path.as_str());
            for overlay in &kustomization.overlays {
                if let Some(file_path) = &overlay.file_path {
                    paths.insert(file_path.as_str());
                }
            }
        }
        paths
    }

    /// Reads a file without parsing it. Returns `None` if the file is missing or unreadable.
    pub fn read_text(&self, path: &str) -> Option<Rc<SourceFile>> {
        let text = self.directory.text(path)?;
        Some(Rc::new(SourceFile::unparsed(path, text)))
    }

    /// Reads the files that contain any of these texts, without parsing them.
    pub fn search(&self, texts: &[&str]) -> Vec<Rc<SourceFile>> {
        let texts: Vec<String> = texts.iter().copied().map(str::to_owned).collect();

        let mut files = Vec::new();
        for path in self.directory.files_with(&texts) {
            if self.paths.contains(&path)
                && let Some(file) = self.read_text(&path)
            {
                files.push(file);
            }
        }
        files
    }

    /// Reads and parses a file. Returns `None` if the file is missing or unreadable.
    pub fn read_yaml(&self, path: &str) -> Option<ParsedFile> {
        let text = self.directory.text(path)?;
        Some(SourceFile::unparsed(path, text).parse(self.is_in_chart(path)))
    }

    fn add_files(&mut self, paths: Vec<String>) {
        for parsed in self.read_new_manifests(&paths) {
            self.files.push(parsed.file);

            for object in parsed.objects {
                if object.root.is_mapping() {
                    let positions = self.positions_by_kind.entry(object.kind()).or_default();
                    positions.push(self.objects.len());
                    self.objects.push(object);
                }
            }
        }
    }

    /// Parses the files in `paths` that may contain objects and have not been loaded yet.
    fn read_new_manifests(&self, paths: &[String]) -> Vec<ParsedFile> {
        let mut loaded_paths = self.kustomize_paths();
        loaded_paths.extend(self.files.iter().map(|file| file.path.as_str()));

        let mut manifests = Vec::new();
        for path in paths {
            let is_new = self.paths.contains(path) && !loaded_paths.contains(path.as_str());
            if !is_new || !self.may_contain_objects(path) {
                continue;
            }
            if let Some(parsed) = self.read_yaml(path)
                && !is_function_template(&parsed)
            {
                manifests.push(parsed);
            }
        }
        manifests
    }

    /// Returns whether a file may contain Kubernetes objects.
    ///
    /// JSON files must also have `apiVersion` and `kind` keys, because most are not manifests even
    /// if they mention a package or an API group.
    fn may_contain_objects(&self, file_path: &str) -> bool {
        if !path::is_json(file_path) {
            return file_path.ends_with(".yaml") || file_path.ends_with(".yml");
        }
        // These are Terraform and OpenTofu configurations in JSON, which may embed a manifest.
        if file_path.ends_with(".tf.json") || file_path.ends_with(".tofu.json") {
            return false;
        }

        let text = self.directory.text(file_path).unwrap_or_default();
        text.contains("\"apiVersion\"") && text.contains("\"kind\"")
    }

    /// Returns whether a file is in the `templates/` folder of a Helm chart.
    fn is_in_chart(&self, file_path: &str) -> bool {
        file_path
            .match_indices("templates/")
            .map(|(offset, _)| path::join(&file_path[..offset], "Chart.yaml"))
            .any(|chart| self.paths.contains(&chart))
    }
}

/// Returns whether a file is a template for a composition function, and so declares no objects of
/// its own.
fn is_function_template(parsed: &ParsedFile) -> bool {
    let text = &parsed.file.text;
    FUNCTION_TEMPLATE_MARKERS
        .iter()
        .any(|marker| text.contains(marker))
        // A composition or a definition may contain the same markers, and is still a manifest.
        && !text.contains("compositeTypeRef")
        && parsed
            .objects
            .iter()
            .all(|object| object.kind() != "CompositeResourceDefinition")
}
