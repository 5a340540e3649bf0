//! Rewrites the paths of one patch, for the namespaced composite and the namespaced resource.

use crate::manifests::field_path::{FieldPath, Segment};
use crate::manifests::kinds::TwinShape;
use crate::manifests::reshape::{CONNECTION_SECRET, MovedPath};
use crate::manifests::{NEW_SUFFIX, PAUSED, Refusable};
use regraft_sdk::{Yaml, YamlEdit};

use super::stages::{DELETION_POLICY, MANAGEMENT_POLICIES, SINGLE_POLICY};
use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths::{
    self, CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, COMPOSITE_LABEL,
};
use crate::patch::{self, Direction, PatchEnd};

const COMPOSITION_NAME: &str = "spec.compositionRef.name";

const PAUSE_REFUSAL: &str = "A patch pauses it, and so would the stages. Remove that patch first.";

/// What a template composes.
pub(super) enum ComposedKind<'a> {
    Managed(TwinShape),
    /// A composite of another cluster-scoped API.
    Composite(&'a LegacyApi<'a>),
    /// A provider config or a Usage, whose fields stay where they are.
    Other,
}

/// What becomes of a patch.
#[derive(PartialEq)]
pub(super) enum PatchRewrite {
    /// The paths of these edits start at the patch, so that they apply to a copy of it too.
    Edit(Vec<YamlEdit>),
    Remove,
}

/// Works out what becomes of a patch in one of the compositions of `api`.
pub(super) fn rewrite(
    api: &LegacyApi,
    composed: &ComposedKind,
    patch: &Yaml,
    direction: Direction,
) -> Refusable<PatchRewrite> {
    let rewriter = PatchRewriter {
        api,
        composed,
        patch: patch.at(&[]),
        direction,
    };
    rewriter.rewrite()
}

impl PatchRewrite {
    /// Returns the edits that make this rewrite to the patch at `place`.
    pub fn edits_at(&self, place: &Yaml) -> Vec<YamlEdit> {
        let Self::Edit(relative_edits) = self else {
            return vec![place.remove()];
        };

        let mut edits = Vec::new();
        for edit in relative_edits {
            edits.push(YamlEdit {
                path: [&place.path[..], &edit.path].concat(),
                change: edit.change.clone(),
            });
        }
        edits
    }
}

impl ComposedKind<'_> {
    /// Translates a path into the composed object to one into its twin.
    pub fn move_path(&self, path: &FieldPath) -> Refusable<MovedPath> {
        match self {
            Self::Managed(shape) => move_managed_path(shape, path),
            Self::Composite(api) if path.is_under("spec") => move_nested_spec_path(api, path),
            // The twin is always in the namespace of its composite.
            _ if path.is("metadata.namespace") => Ok(MovedPath::Dropped),
            _ => Ok(MovedPath::To(path.clone())),
        }
    }
}

fn move_managed_path(shape: &TwinShape, path: &FieldPath) -> Refusable<MovedPath> {
    // The patches of the stages set the policies and the pause now.
    if path.is_under_any(&[DELETION_POLICY, MANAGEMENT_POLICIES, SINGLE_POLICY]) {
        return Ok(MovedPath::Dropped);
    }
    if path.is_under(&format!("metadata.annotations[{PAUSED}]")) {
        return Err(PAUSE_REFUSAL.to_owned());
    }

    shape.move_path(path)
}

fn move_nested_spec_path(api: &LegacyApi, path: &FieldPath) -> Refusable<MovedPath> {
    if path.is(&format!("{CONNECTION_SECRET}.namespace"))
        || path.is("spec.compositionRevisionRef.name")
    {
        return Ok(MovedPath::Dropped);
    }
    Ok(MovedPath::To(composite_paths::translate(api, path)?))
}

struct PatchRewriter<'a> {
    api: &'a LegacyApi<'a>,
    composed: &'a ComposedKind<'a>,
    patch: Yaml,
    direction: Direction,
}

/// Where a patch writes in the twin.
struct NewDestination {
    path: FieldPath,
    /// Set if the patch now writes only a part of the value that it used to write. It must then
    /// read only that part.
    part: Option<Segment>,
}

impl PatchRewriter<'_> {
    fn rewrite(&self) -> Refusable<PatchRewrite> {
        let old_destination = patch::destination(&self.patch);
        let Some(mut destination) = self.move_destination(&old_destination)? else {
            return Ok(PatchRewrite::Remove);
        };

        let mut edits = Vec::new();
        for node in patch::source_nodes(&self.patch) {
            let old_source = FieldPath::parse(node.text());
            let Some(source) = self.move_source(&old_source, &mut destination)? else {
                return Ok(PatchRewrite::Remove);
            };

            if source != old_source {
                edits.push(node.set_text(&source.to_string()));
            }
            if self.direction.from == PatchEnd::Composite && old_source.is(COMPOSITION_NAME) {
                edits.push(self.trim_composition_suffix(&node)?);
            }
        }

        // A patch with no `toFieldPath` would follow its source to the new path.
        let destination_node = self.patch.key("toFieldPath");
        if destination.path != old_destination || (!edits.is_empty() && !destination_node.exists())
        {
            edits.push(destination_node.set_text(&destination.path.to_string()));
        }

        if matches!(self.composed, ComposedKind::Composite(_))
            && self.direction.to == PatchEnd::Resource
        {
            self.add_composition_suffix(&old_destination, &mut edits)?;
        }
        Ok(PatchRewrite::Edit(edits))
    }

    /// Returns where the patch writes now, or `None` if it has nothing left to write.
    fn move_destination(&self, old: &FieldPath) -> Refusable<Option<NewDestination>> {
        let mut destination = match self.move_path(self.direction.to, old)? {
            MovedPath::Dropped => return Ok(None),
            MovedPath::To(path) => NewDestination { path, part: None },
            MovedPath::ToItem(path) => {
                self.require_plain_copy(old)?;
                NewDestination {
                    path,
                    part: Some(Segment::Index(0)),
                }
            }
        };
        if self.direction.to != PatchEnd::Resource {
            return Ok(Some(destination));
        }

        // A selector now looks only in its own namespace, and no resource has the labels of a
        // claim.
        let path = &mut destination.path;
        if selects_by_label(path, CLAIM_NAMESPACE_LABEL) {
            return Ok(None);
        }
        if selects_by_label(path, CLAIM_NAME_LABEL) {
            path.segments.pop();
            path.segments.push(Segment::key(COMPOSITE_LABEL));
        } else if path.is(CONNECTION_SECRET) {
            // Of the reference to the connection Secret, only the name is left.
            self.require_plain_copy(path)?;
            path.segments.push(Segment::key("name"));
            destination.part = Some(Segment::key("name"));
        }
        Ok(Some(destination))
    }

    /// Returns where the patch reads now, or `None` if there is nothing left to read. If it reads
    /// the item of what was a list, `destination` becomes the first item of a list.
    fn move_source(
        &self,
        old: &FieldPath,
        destination: &mut NewDestination,
    ) -> Refusable<Option<FieldPath>> {
        let mut source = match self.move_path(self.direction.from, old)? {
            // Any namespace that a resource named is now its own.
            MovedPath::Dropped if old.last_key() == "namespace" => {
                FieldPath::parse("metadata.namespace")
            }
            // The policies may no longer be written, but can still be read.
            MovedPath::Dropped if old.is_under(MANAGEMENT_POLICIES) => old.clone(),
            MovedPath::Dropped => return Ok(None),
            MovedPath::To(path) => path,
            MovedPath::ToItem(path) => {
                self.require_plain_copy(old)?;
                destination.path.segments.push(Segment::Index(0));
                path
            }
        };

        if let Some(part) = &destination.part {
            source.segments.push(part.clone());
        }
        Ok(Some(source))
    }

    fn move_path(&self, end: PatchEnd, path: &FieldPath) -> Refusable<MovedPath> {
        match end {
            PatchEnd::Composite => composite_paths::translate(self.api, path).map(MovedPath::To),
            PatchEnd::Resource => self.composed.move_path(path),
            PatchEnd::Environment => Ok(MovedPath::To(path.clone())),
        }
    }

    /// Refuses unless the patch copies one field as it is. `reshaped` is the path whose shape
    /// changes.
    fn require_plain_copy(&self, reshaped: &FieldPath) -> Refusable<()> {
        if !self.patch.key("fromFieldPath").exists() || self.patch.key("transforms").exists() {
            return Err(format!(
                "A patch computes `{reshaped}`, whose shape changes. Patch its fields one by one \
                 first."
            ));
        }
        Ok(())
    }

    /// Returns the edit by which a patch that reads the name of the composition goes on getting the
    /// old name.
    fn trim_composition_suffix(&self, source_node: &Yaml) -> Refusable<YamlEdit> {
        let is_variable_of_combination = source_node.path.len() > 1;
        if is_variable_of_combination {
            return Err(format!(
                "A patch combines `{COMPOSITION_NAME}` with other fields, and the twin's \
                 composition has another name. Write that name out in the patch first."
            ));
        }

        let transform =
            format!("{{type: string, string: {{type: TrimSuffix, trim: \"{NEW_SUFFIX}\"}}}}");
        Ok(self.patch.key("transforms").prepend(transform))
    }

    /// Makes a patch that chooses the composition of a nested composite choose its twin.
    fn add_composition_suffix(
        &self,
        destination: &FieldPath,
        edits: &mut Vec<YamlEdit>,
    ) -> Refusable<()> {
        if destination.is(COMPOSITION_NAME) {
            let transform =
                format!("{{type: string, string: {{type: Format, fmt: \"%s{NEW_SUFFIX}\"}}}}");
            edits.push(self.patch.key("transforms").append(transform));
        } else if destination.covers(COMPOSITION_NAME) {
            return Err(format!(
                "A patch copies `{destination}` as a whole, whose shape changes. Patch its fields \
                 one by one first."
            ));
        }
        Ok(())
    }
}

/// Returns whether a path names a label in the `matchLabels` of a selector.
fn selects_by_label(path: &FieldPath, label: &str) -> bool {
    path.last_key() == label && path.segments.contains(&Segment::key("matchLabels"))
}
