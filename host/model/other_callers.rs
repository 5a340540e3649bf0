//! Holds the child modules that something outside the call graph calls or deploys.

use std::collections::HashSet;

use super::suspects::{Doubts, Reach};
use super::{Directory, DirectoryKind, Model, Role};
use crate::syntax::Expr;
use crate::workspace::{CONFIG_FILE, File, path};

const IGNORED: &str =
    "git ignores it, so it would get no import; pass its path too, or move it away";
const OWN_CONFIG: &str = "Terragrunt runs it only when `--config` names it; call it terragrunt.hcl";
const CDKTF: &str = "CDKTF's code calls it there, and gets no import; migrate it by hand";

impl Model {
    /// The directories must be classified.
    pub(super) fn doubt_other_callers(&self, doubts: &mut Doubts) {
        self.doubt_deployed_children(doubts);
        for file in &self.tree.ignored_code {
            let blocks = file.body().into_iter().flat_map(|body| &body.blocks);
            let calls =
                blocks.filter(|block| ["module", "terraform"].contains(&block.kind.as_str()));
            for source in calls.filter_map(|call| call.body.value("source")) {
                doubts.add(
                    path::parent(&file.path),
                    IGNORED,
                    self.children_named(file, source),
                );
            }
        }

        let of_units: HashSet<&str> = self.units.files().collect();
        for (place, file) in self
            .tree
            .iter()
            .filter(|(place, _)| !of_units.contains(place))
        {
            if path::name(place) == "cdktf.json" {
                for source in cdktf_sources(file) {
                    doubts.add(
                        place,
                        CDKTF,
                        self.children_named(file, &Expr::string(source)),
                    );
                }
            } else if place.ends_with(".hcl") && Role::of(place).is_none() {
                let source = file
                    .body()
                    .and_then(|body| body.block("terraform")?.body.value("source"));
                if let Some(source) = source {
                    doubts.add(place, OWN_CONFIG, self.children_named(file, source));
                }
            }
        }
    }

    /// Such a module is a root too, so its own state would get the `removed` block and no import.
    fn doubt_deployed_children(&self, doubts: &mut Doubts) {
        let is_child = |directory: &&Directory| {
            directory.kind == DirectoryKind::Child && !self.facts.modules.is_match(directory.path())
        };
        let mut hold = |place: &str, cause: &str, child: &Directory| {
            let why = format!(
                "{cause}; give that state a root of its own, or name the module in `modules` in {CONFIG_FILE}"
            );
            doubts.add(place, &why, Reach::Surely(vec![child.path().to_owned()]));
        };
        for deployment in &self.deployments {
            if let Some(child) = self.get(&deployment.directory).filter(is_child) {
                hold(
                    &deployment.file,
                    "it deploys the module as a root, which gets no import",
                    child,
                );
            }
        }
        for child in self.directories.values().filter(is_child) {
            if let Some(state) = self.local_states(child).next() {
                hold(
                    &state.path,
                    "it is a state of the module itself, which gets no import",
                    child,
                );
            }
        }
    }

    /// The states that lie beside a directory's code and hold an object.
    pub fn local_states<'m>(&'m self, directory: &'m Directory) -> impl Iterator<Item = &'m File> {
        let states = self
            .tree
            .directly_in(directory.path())
            .filter(|(place, _)| place.ends_with(".tfstate"));
        states.map(|(_, file)| &**file).filter(|file| {
            file.text()
                .map_or(true, |text| text.contains("\"instances\""))
        })
    }

    /// A root takes its imports whoever deploys it, so only the child modules count.
    fn children_named(&self, file: &File, source: &Expr) -> Reach {
        let mut named = match self.reach_of_expression(path::parent(&file.path), source) {
            Reach::Surely(named) | Reach::Perhaps(named) => named,
            Reach::AnyChild => Vec::new(),
        };
        named.retain(|place| {
            self.get(place)
                .is_some_and(|directory| directory.kind == DirectoryKind::Child)
        });
        Reach::Perhaps(named)
    }
}

/// Each entry of `terraformModules` is a source, or an object with one.
fn cdktf_sources(file: &File) -> Vec<String> {
    let text = file
        .text()
        .unwrap_or_default()
        .trim_start_matches('\u{feff}');
    let settings: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let modules = settings["terraformModules"]
        .as_array()
        .into_iter()
        .flatten();
    modules
        .filter_map(|module| module.as_str().or(module["source"].as_str()))
        .map(str::to_owned)
        .collect()
}
