//! A rule for the whole repository never sees a file that has no text, though its objects may refer to any other.

use super::{Refusal, sentences};
use crate::model::Place;
use crate::rules::Run;
use crate::syntax::Span;
use crate::workspace::{CONFIG_FILE, File};

/// The first such file with the cause, by the component that would have read it.
pub struct Unread<'a>(Vec<Option<(&'a File, &'a str)>>);

impl<'a> Unread<'a> {
    pub fn of(run: &'a Run) -> Self {
        let model = &run.view.model;
        let unread = run.view.catalog.components.iter().map(|component| {
            let files = component
                .interests
                .repository
                .iter()
                .flat_map(|reach| reach.candidates(&model.tree));
            let mut suspects =
                files.filter(|(path, file)| !file.is_void() && !model.facts.calls_nothing(path));
            suspects.find_map(|(_, file)| Some((file, file.text().err()?)))
        });
        Self(unread.collect())
    }

    /// Nothing is known of such a file, so it holds every patch of the component.
    pub fn hold(&self, component: usize) -> Result<(), Refusal> {
        let Some((file, cause)) = self.0[component] else {
            return Ok(());
        };
        let place = Place {
            path: file.path.clone(),
            span: Span::default(),
        };
        let way_out =
            format!("if it refers to no object here, name it in `calls-nothing` in {CONFIG_FILE}");
        let reason = sentences(&format!(
            "{} could affect it, but {cause}; {way_out}",
            file.path
        ));
        Err(Refusal::new(reason).at(&place, "this file was not read"))
    }
}
