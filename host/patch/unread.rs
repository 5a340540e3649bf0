//! A rule for the whole repository never sees a file that has no text, though its objects may refer to any other.

use super::{Blocked, Unit, sentences};
use crate::model::Place;
use crate::sandbox::Run;
use crate::syntax::Span;
use crate::workspace::File;

/// Each such file with the cause, by the component that would have read it.
pub struct Unread<'a>(Vec<Vec<(&'a File, &'a str)>>);

impl<'a> Unread<'a> {
    pub fn of(run: &'a Run) -> Self {
        let unread = run.view.catalog.components.iter().map(|component| {
            let files = component.interests.repository.iter().flat_map(|it| it.candidates(&run.view.model.tree));
            files.filter_map(|(_, file)| Some((file, file.text().err()?))).collect()
        });
        Self(unread.collect())
    }

    /// Blocks the patch if such a file names its subject, and notes one of which nothing is known.
    pub fn weigh(&self, component: usize, address: Option<&str>, unit: &mut Unit) -> Result<(), Blocked> {
        let name = address.and_then(|it| it.rsplit('/').next());
        for (file, cause) in &self.0[component] {
            let sentence = || sentences(&format!("{} could affect it, but {cause}", file.path));
            match file.gist() {
                None => unit.note(sentence()),
                Some(text) if name.is_some_and(|name| names(text, name)) => {
                    let place = Place { path: file.path.clone(), span: Span::default() };
                    return Err(Blocked::new(sentence()).at(&place, "this file was not read"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

fn names(text: &str, name: &str) -> bool {
    let in_name = |it: char| it.is_alphanumeric() || "-_.".contains(it);
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(in_name) && !text[at + name.len()..].starts_with(in_name))
}
