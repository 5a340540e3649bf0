//! Rewrites one patch for the new composite and the new resource.

use regraft_crossplane_shared::field_path::{FieldPath, Segment};
use regraft_crossplane_shared::kinds::Twin;
use regraft_crossplane_shared::reshape::{Moved, SECRET};
use regraft_crossplane_shared::{NEW_SUFFIX, PAUSED, Refusable};
use regraft_sdk::{Yaml, YamlEdit};

use super::api::Api;
use super::paths::{self, CLAIM_NAME, CLAIM_NAMESPACE, COMPOSITE};
use super::stages::{DELETION, POLICIES};
use crate::composition::{self, End};

const COMPOSITION_NAME: &str = "spec.compositionRef.name";

/// What a template makes.
#[derive(Clone)]
pub enum Target<'a> {
    Managed(Twin),
    Nested(&'a Api<'a>),
    /// A provider config or a usage, whose fields stay.
    Other,
}

impl Target<'_> {
    pub fn path(&self, path: &FieldPath) -> Refusable<Moved> {
        match self {
            Self::Managed(_)
                if [DELETION, POLICIES, "spec.managementPolicy"]
                    .iter()
                    .any(|it| path.is_under(it)) =>
            {
                Ok(Moved::Dropped)
            }
            Self::Managed(_) if path.is_under(&format!("metadata.annotations[{PAUSED}]")) => Err(
                "A patch pauses it, and so would the stages. Remove that patch first.".to_owned(),
            ),
            Self::Managed(twin) => twin.path(path),
            Self::Nested(_)
                if path.is(&format!("{SECRET}.namespace"))
                    || path.is("spec.compositionRevisionRef.name") =>
            {
                Ok(Moved::Dropped)
            }
            Self::Nested(api) if path.is_under("spec") => {
                paths::of_composite(api, path).map(Moved::To)
            }
            _ if path.is("metadata.namespace") => Ok(Moved::Dropped),
            _ => Ok(Moved::To(path.clone())),
        }
    }
}

/// The edits to a patch, by paths that start at it, or nothing if it goes. `ends` say where it reads and writes.
pub fn patch(
    api: &Api,
    target: &Target,
    patch: &Yaml,
    ends: (End, End),
) -> Refusable<Option<Vec<YamlEdit>>> {
    let patch = patch.at(&[]);
    let moved = |end: End, path: &FieldPath| match end {
        End::Composite => paths::of_composite(api, path).map(Moved::To),
        End::Resource => target.path(path),
        End::Environment => Ok(Moved::To(path.clone())),
    };
    let (old_to, sources) = (
        composition::destination(&patch),
        composition::sources(&patch),
    );
    let is_plain_copy = patch.key("fromFieldPath").exists() && !patch.key("transforms").exists();
    let not_plain = |path: &FieldPath| {
        format!(
            "A patch computes `{path}`, whose shape changes. Patch its fields one by one first."
        )
    };
    let (mut to, mut source_step) = match moved(ends.1, &old_to)? {
        Moved::Dropped => return Ok(None),
        Moved::ToItem(_) if !is_plain_copy => return Err(not_plain(&old_to)),
        Moved::ToItem(path) => (path, Some(Segment::Index(0))),
        Moved::To(path) => (path, None),
    };
    if ends.1 == End::Resource {
        let selects_by = |label: &str| {
            to.last_key() == label && to.0.contains(&Segment::Key("matchLabels".to_owned()))
        };
        // A selector now looks only in its own namespace, and no resource has a claim's labels.
        if selects_by(CLAIM_NAMESPACE) {
            return Ok(None);
        } else if selects_by(CLAIM_NAME) {
            to.0.last_mut()
                .into_iter()
                .for_each(|last| *last = Segment::Key(COMPOSITE.to_owned()));
        } else if to.is(SECRET) {
            let name = Some(Segment::Key("name".to_owned()))
                .filter(|_| is_plain_copy)
                .ok_or_else(|| not_plain(&to))?;
            to.0.push(name.clone());
            source_step = Some(name);
        }
    }
    let mut edits = Vec::new();
    for source in &sources {
        let old = FieldPath::parse(source.text());
        let mut from = match moved(ends.0, &old)? {
            Moved::Dropped if old.last_key() == "namespace" => {
                FieldPath::parse("metadata.namespace")
            }
            Moved::Dropped if old.is_under(POLICIES) => old.clone(),
            Moved::Dropped => return Ok(None),
            Moved::ToItem(_) if !is_plain_copy => return Err(not_plain(&old)),
            Moved::ToItem(path) => {
                to.0.push(Segment::Index(0));
                path
            }
            Moved::To(path) => path,
        };
        from.0.extend(source_step.clone());
        edits.extend((from != old).then(|| source.set_text(&from.to_string())));
        if ends.0 == End::Composite && old.is(COMPOSITION_NAME) {
            if source.path.len() > 1 {
                return Err(format!(
                    "A patch combines `{old}` with other fields, and the twin's composition has another name. Write that name out in the patch first."
                ));
            }
            edits.push(patch.key("transforms").prepend(format!(
                "{{type: string, string: {{type: TrimSuffix, trim: \"{NEW_SUFFIX}\"}}}}"
            )));
        }
    }
    if to != old_to || (!edits.is_empty() && !patch.key("toFieldPath").exists()) {
        edits.push(patch.key("toFieldPath").set_text(&to.to_string()));
    }
    if matches!(target, Target::Nested(_)) && ends.1 == End::Resource {
        if old_to.is(COMPOSITION_NAME) {
            edits.push(patch.key("transforms").append(format!(
                "{{type: string, string: {{type: Format, fmt: \"%s{NEW_SUFFIX}\"}}}}"
            )));
        } else if old_to.covers(COMPOSITION_NAME) {
            return Err(format!(
                "A patch copies `{old_to}` as a whole, whose shape changes. Patch its fields one by one first."
            ));
        }
    }
    Ok(Some(edits))
}

/// Those edits, for the patch at `place`.
pub fn placed(rewritten: &Option<Vec<YamlEdit>>, place: &Yaml) -> Vec<YamlEdit> {
    let below = |edit: &YamlEdit| YamlEdit {
        path: [&place.path[..], &edit.path].concat(),
        change: edit.change.clone(),
    };
    rewritten.as_ref().map_or_else(
        || vec![place.remove()],
        |edits| edits.iter().map(below).collect(),
    )
}
