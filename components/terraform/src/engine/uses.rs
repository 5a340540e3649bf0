//! Finds where a directory uses each feature.

use regraft_sdk::{Attribute, Block, Directory, Expr, ExpressionKind, Location};

use super::expressions;
use super::features::*;
use crate::Base;
use crate::refactoring::{Blocks, Target, Tree};

const KINDS: [&str; 15] = [
    "resource",
    "data",
    "ephemeral",
    "module",
    "variable",
    "output",
    "locals",
    "provider",
    "terraform",
    "check",
    "action",
    "language",
    "moved",
    "removed",
    "import",
];

/// A kind of top-level block, a dotted path to an argument or a block inside it, and the feature that this is.
/// An empty path is the block itself.
const PLACES: [(&str, &str, &Feature); 33] = [
    ("moved", "", &MOVED),
    ("import", "", &IMPORT),
    ("import", "for_each", &IMPORT_FOR_EACH),
    ("import", "identity", &IMPORT_IDENTITY),
    ("removed", "", &REMOVED),
    ("removed", "lifecycle", &REMOVED_LIFECYCLE),
    ("removed", "provisioner", &REMOVED_PROVISIONER),
    ("check", "", &CHECK),
    ("ephemeral", "", &EPHEMERAL_RESOURCE),
    ("action", "", &ACTION),
    ("language", "", &LANGUAGE),
    ("resource", "lifecycle.destroy", &RESOURCE_DESTROY),
    (
        "resource",
        "lifecycle.replace_triggered_by",
        &REPLACE_TRIGGERED_BY,
    ),
    ("resource", "lifecycle.action_trigger", &ACTION),
    ("resource", "lifecycle.precondition", &CONDITION),
    ("resource", "lifecycle.postcondition", &CONDITION),
    ("data", "lifecycle.precondition", &CONDITION),
    ("data", "lifecycle.postcondition", &CONDITION),
    ("output", "precondition", &CONDITION),
    ("resource", "lifecycle.enabled", &ENABLED),
    ("data", "lifecycle.enabled", &ENABLED),
    ("ephemeral", "lifecycle.enabled", &ENABLED),
    ("module", "lifecycle.enabled", &ENABLED),
    ("variable", "nullable", &NULLABLE),
    ("variable", "const", &CONST_VARIABLE),
    ("variable", "ephemeral", &EPHEMERAL_VALUE),
    ("output", "ephemeral", &EPHEMERAL_VALUE),
    ("variable", "deprecated", &DEPRECATED),
    ("output", "deprecated", &DEPRECATED),
    ("output", "type", &OUTPUT_TYPE),
    ("provider", "for_each", &PROVIDER_FOR_EACH),
    ("terraform", "encryption", &ENCRYPTION),
    ("terraform", "backend.use_lockfile", &S3_LOCKFILE),
];

/// What must be read to find the features that are more than a place.
const EVIDENCE: [(&str, &str, &Feature); 3] = [
    (
        "resource",
        "lifecycle.prevent_destroy",
        &COMPUTED_PREVENT_DESTROY,
    ),
    ("terraform", "backend", &VARIABLE_BACKEND),
    ("variable", "validation", &WIDE_VALIDATION),
];
const ALWAYS: [&str; 5] = [
    "moved",
    "import",
    "module.source",
    "module.version",
    "variable.const",
];

pub struct Use {
    pub feature: &'static Feature,
    pub at: Location,
    /// When it fails, if it does not always.
    pub when: Option<&'static str>,
}

pub struct Finder<'a> {
    pub directory: &'a Directory,
    /// Whether any engine may lack a feature. The others are not looked for.
    pub wanted: &'a dyn Fn(&Feature) -> bool,
    pub found: Vec<Use>,
}

pub fn find(tree: &Tree, base: &Base, wanted: &dyn Fn(&Feature) -> bool) -> Vec<Use> {
    let mut finder = Finder {
        directory: tree.directory,
        wanted,
        found: Vec::new(),
    };
    let in_full = finder.needs_all_code();
    let blocks = if in_full {
        tree.directory.find(&KINDS, None)
    } else {
        finder.parts()
    };
    for block in &blocks {
        finder.places(block);
        finder.block(block, &blocks, base);
    }
    finder.validations(&blocks);
    if in_full {
        expressions::find(&mut finder, &blocks);
    }
    finder.found.retain(|it| wanted(it.feature));
    finder.found
}

/// One string, with nothing put into it.
fn is_plain(attribute: &Attribute) -> bool {
    let inside = attribute
        .source
        .strip_prefix('"')
        .and_then(|it| it.strip_suffix('"'));
    inside.is_some_and(|it| !it.contains(['"', '{']))
}

impl Finder<'_> {
    pub fn add(&mut self, feature: &'static Feature, at: Location, when: Option<&'static str>) {
        self.found.push(Use { feature, at, when });
    }

    /// Whether the text has a sign of a wanted feature that may stand anywhere.
    fn needs_all_code(&self) -> bool {
        let anywhere = [("terraform_data", &TERRAFORM_DATA), ("_wo", &WRITE_ONLY)];
        let signs = anywhere
            .into_iter()
            .filter(|(_, feature)| (self.wanted)(feature))
            .map(|(sign, _)| sign);
        let signs: Vec<String> = signs
            .chain(expressions::signs(self))
            .map(str::to_owned)
            .collect();
        let is_unusual = |path: &str| path.ends_with(".json") || path.ends_with(".tofu");
        !self.directory.files_with(&signs).is_empty()
            || self.directory.files().iter().any(|it| is_unusual(&it.path))
    }

    /// As little of the code as may hold the other wanted features.
    fn parts(&self) -> Vec<Block> {
        let places = PLACES
            .iter()
            .chain(&EVIDENCE)
            .filter(|(.., feature)| (self.wanted)(feature));
        let paths: Vec<String> = places
            .map(|(kind, path, _)| format!("{kind}.{path}"))
            .collect();
        let paths: Vec<&str> = paths
            .iter()
            .map(|it| it.trim_end_matches('.'))
            .chain(ALWAYS)
            .collect();
        self.directory.find(&paths, None)
    }

    fn places(&mut self, block: &Block) {
        for (_, path, feature) in PLACES.iter().filter(|(kind, ..)| *kind == block.kind) {
            let (outer, name) = path
                .rsplit_once('.')
                .map_or((vec![block], *path), |(outer, name)| {
                    (block.nested(outer), name)
                });
            let named = |it: &Block| {
                it.attribute(name)
                    .map(|it| it.span)
                    .or_else(|| Some(it.child(name)?.header))
            };
            let span = if path.is_empty() {
                Some(block.header)
            } else {
                outer.into_iter().find_map(named)
            };
            span.into_iter()
                .for_each(|span| self.add(feature, block.at(span), None));
        }
    }

    fn block(&mut self, block: &Block, all: &[Block], base: &Base) {
        let header = block.at(block.header);
        // A block that a twin `.tf` file declares too is not listed, so this one is missing on Terraform.
        if block.path.ends_with(".tofu") && ["resource", "module"].contains(&block.kind.as_str()) {
            self.add(
                &TOFU_FILE,
                header.clone(),
                Some("the file is ignored, so what it declares is missing or destroyed"),
            );
        }
        match block.kind.as_str() {
            "moved" => self.moved(block, all, base),
            "import" => {
                self.add(&IMPORT_IN_CHILD, header, None);
                self.with_reference(&IMPORT_ID_EXPRESSION, block, block.attribute("id"), true);
                if block.attribute("for_each").is_none()
                    && Blocks::address(block, "to").is_some_and(|to| !to.is_exact())
                {
                    self.add(&IMPORT_VARIABLE_KEY, Blocks::value(block, "to"), None);
                }
            }
            "resource" => {
                if block.label(0) == "terraform_data" {
                    self.add(&TERRAFORM_DATA, header, None);
                }
                let guard = block
                    .child("lifecycle")
                    .and_then(|it| it.attribute("prevent_destroy"));
                self.with_reference(&COMPUTED_PREVENT_DESTROY, block, guard, false);
                self.write_only(block);
            }
            "module" => ["source", "version"]
                .iter()
                .for_each(|name| self.source(block, block.attribute(name), all)),
            "terraform" => {
                for attribute in block
                    .child("backend")
                    .into_iter()
                    .flat_map(|backend| &backend.attributes)
                {
                    self.with_reference(&VARIABLE_BACKEND, block, Some(attribute), false);
                }
            }
            _ => {}
        }
    }

    fn moved(&mut self, block: &Block, all: &[Block], base: &Base) {
        let Some((from, to)) = Blocks::address(block, "from").zip(Blocks::address(block, "to"))
        else {
            return;
        };
        let at = block.at(block.header);
        if from.kind() != to.kind() && !from.is_call() && !to.is_call() {
            self.add(&MOVED_ACROSS_TYPES, at.clone(), None);
        }
        if (from.kind(), to.kind()) == ("null_resource", "terraform_data") {
            let when = (!base.declares(&from))
                .then_some("it fails wherever the old resource is in the state");
            self.add(&MOVED_NULL_RESOURCE, at.clone(), when);
        }
        let enters_remote = |end: &Target| {
            let name = end
                .0
                .first()
                .filter(|_| end.len() > 1)
                .and_then(|step| step.call());
            let call = all
                .iter()
                .find(|it| it.kind == "module" && Some(it.label(0)) == name);
            call.and_then(|it| it.attribute("source"))
                .is_some_and(|it| it.source.starts_with('"') && !it.source.starts_with("\"."))
        };
        if (self.wanted)(&MOVED_ACROSS_PACKAGES) && (enters_remote(&from) || enters_remote(&to)) {
            self.add(&MOVED_ACROSS_PACKAGES, at, None);
        }
    }

    /// Adds the feature if an argument names a variable or any other object or, with `or_call`, calls a function.
    fn with_reference(
        &mut self,
        feature: &'static Feature,
        block: &Block,
        attribute: Option<&Attribute>,
        or_call: bool,
    ) {
        let Some(attribute) = attribute.filter(|it| !is_plain(it) && (self.wanted)(feature)) else {
            return;
        };
        let is_dynamic = |part: &Expr| {
            part.names().len() > 1 || (or_call && matches!(part.kind, ExpressionKind::Call(_)))
        };
        if self
            .directory
            .written(block, attribute)
            .is_some_and(|value| expressions::any(&value, &is_dynamic))
        {
            self.add(feature, block.at(attribute.value_span), None);
        }
    }

    fn source(&mut self, block: &Block, attribute: Option<&Attribute>, all: &[Block]) {
        let Some(attribute) = attribute.filter(|it| !is_plain(it)) else {
            return;
        };
        let Some(value) = self
            .directory
            .values_at(
                &Target::default().address(),
                std::slice::from_ref(&attribute.source),
            )
            .pop()
        else {
            return;
        };
        let is_const = |name: &str| {
            all.iter().any(|it| {
                it.kind == "variable" && it.label(0) == name && it.attribute("const").is_some()
            })
        };
        match expressions::any(
            &value,
            &|part| matches!(part.names()[..], ["var", name] if !is_const(name)),
        ) {
            true => self.add(&VARIABLE_SOURCE, block.at(attribute.value_span), None),
            false => self.with_reference(&COMPUTED_SOURCE, block, Some(attribute), true),
        }
    }

    /// Only the provider's schema says which arguments are write-only. The suffix is a convention.
    fn write_only(&mut self, block: &Block) {
        for attribute in block
            .attributes
            .iter()
            .filter(|it| it.name.ends_with("_wo") && it.source != "null")
        {
            self.add(
                &WRITE_ONLY,
                block.at(attribute.span),
                Some("it fails wherever the argument is not null"),
            );
        }
        block
            .children
            .iter()
            .for_each(|child| self.write_only(child));
    }

    fn validations(&mut self, blocks: &[Block]) {
        if !(self.wanted)(&WIDE_VALIDATION)
            || !blocks
                .iter()
                .any(|it| it.kind == "variable" && it.child("validation").is_some())
        {
            return;
        }
        let validations = blocks
            .iter()
            .filter(|it| it.kind == "variable")
            .flat_map(|it| it.written("validation"));
        let conditions: Vec<Location> = validations
            .filter_map(|it| Some(it.at(it.attribute("condition")?.span)))
            .collect();
        let is_inside = |at: &Location| {
            conditions.iter().any(|it| {
                it.path == at.path && it.span.start <= at.span.start && at.span.end <= it.span.end
            })
        };
        for reference in self.directory.references() {
            if reference.holder.starts_with("var.")
                && reference.target != reference.holder
                && is_inside(&reference.location)
            {
                self.add(&WIDE_VALIDATION, reference.location, None);
            }
        }
    }
}
