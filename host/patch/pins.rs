//! Raises the pin or the constraint that holds an engine back.

use super::Refusal;
use super::expand::{Draft, faulty};
use crate::model::{Directory, Place, Version};
use crate::pins::raised_pin;
use crate::rules::wit::results::EngineRaise;
use crate::syntax::Span;
use crate::workspace::path;

/// A version's own bytes, and what they must reach.
#[derive(Clone)]
pub(super) struct Raise {
    pub place: Place,
    pub text: String,
    pub is_constraint: bool,
    pub version: Version,
}

impl<'a> Draft<'a> {
    pub fn raise_engine(
        &mut self,
        directory: &'a Directory,
        wanted: &EngineRaise,
    ) -> Result<(), Refusal> {
        let place = Place::from(&wanted.at);
        let version = Version::parse(&wanted.version)
            .ok_or_else(|| faulty(&format!("asks for the version `{}`", wanted.version)))?;
        let mut bounds = self
            .model
            .engine_roots(directory)
            .into_iter()
            .flat_map(|top| self.model.engine_bounds(top));
        let Some(bound) = bounds.find(|bound| bound.place.as_ref() == Some(&place)) else {
            return Err(faulty(&format!(
                "raises a version in {}, which is not one of its engine's",
                place.path
            )));
        };
        let file = self.model.tree.text(&place.path).unwrap_or_default();
        let written = file.get(place.span.range()).unwrap_or_default();
        let text = written.trim_matches('"');
        let start = place.span.start + usize::from(text.len() < written.len());
        let cited = self.model.cite(&place);
        let by_hand = |cause: &str| {
            let reason = format!("{cited} {cause}. Raise it to {version} by hand.");
            Err(Refusal::new(reason).at(&place, "the engine's version is set here"))
        };
        if file
            .get(place.span.end..)
            .and_then(|rest| rest.split_whitespace().next())
            .is_some_and(|it| it.contains("@sha"))
        {
            return by_hand("also pins the image's digest");
        }
        // Where `1.5` means one release, the new version needs all its parts too.
        let is_constraint = !bound.pin || bound.range.only().is_some();
        if raised_pin(text, version, is_constraint).is_none() {
            return by_hand("does not hold a plain version");
        }
        let place = self.editable(&Place {
            path: place.path.clone(),
            span: Span::new(start, start + text.len()),
        })?;
        self.unit
            .directories
            .insert(path::parent(&place.path).to_owned());
        self.unit.mark_unsafe(format!(
            "It changes the engine for everything that {cited} governs. Read the upgrade notes, and plan each root."
        ));
        self.unit.pins.push(Raise {
            place,
            text: text.to_owned(),
            is_constraint,
            version,
        });
        Ok(())
    }
}
