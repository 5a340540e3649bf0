//! Holds the directories that code may call, where the call cannot be followed.

use super::sources::{UNKNOWN, could_be, is_known, is_local, is_url, split_url};
use super::terragrunt::TOP;
use super::{Directory, DirectoryKind, Facts, Model};
use crate::syntax::{Expr, Kind};
use crate::workspace::{CONFIG_FILE, File, is_installed, path};

/// Which directories a place may call.
pub(super) enum Reach {
    /// It names these.
    Surely(Vec<String>),
    /// It names something like these.
    Perhaps(Vec<String>),
    /// Nothing is known of it. Only a child module is at risk: a patch to a published one is unsafe anyway, and
    /// whoever calls a root gets its `import` blocks, which fail the plan.
    AnyChild,
}

/// A place whose calls cannot be followed.
struct Doubt {
    place: String,
    /// The cause and the next step.
    why: String,
    reach: Reach,
    /// A directory for which the graph has this call already.
    except: Option<String>,
}

#[derive(Default)]
pub(super) struct Doubts(Vec<Doubt>);

impl Doubts {
    pub fn add(&mut self, place: &str, why: &str, reach: Reach) {
        self.add_except(place, why, reach, None);
    }

    pub fn add_except(&mut self, place: &str, why: &str, reach: Reach, except: Option<&str>) {
        self.0.push(Doubt {
            place: place.to_owned(),
            why: why.to_owned(),
            reach,
            except: except.map(str::to_owned),
        });
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl Facts {
    /// Whether the user says that what could not be read of a place calls nothing here.
    pub fn calls_nothing(&self, place: &str) -> bool {
        !self.calls_nothing.is_empty()
            && path::ancestors(place).any(|above| self.calls_nothing.is_match(above))
    }
}

impl Model {
    /// Gives each directory its hidden callers. The directories must be classified.
    pub(super) fn hold_suspects(&mut self, mut doubts: Doubts) {
        for (folder, why) in &self.tree.unlisted {
            doubts.add(folder, why, Reach::AnyChild);
        }
        // One such place holds every child, and a partial clone may have thousands.
        let mut children_are_held = false;
        for Doubt {
            place,
            why,
            reach,
            except,
        } in doubts.0
        {
            let with_way_out = || {
                format!(
                    "{why}; if it calls no module here, name it in `calls-nothing` in {CONFIG_FILE}"
                )
            };
            let (suspects, why) = match reach {
                Reach::Surely(named) => (named, why.clone()),
                _ if self.facts.calls_nothing(&place) => continue,
                Reach::Perhaps(mut named) => {
                    // A root with a backend that nothing calls is nobody's module.
                    let may_be_module = |directory: &Directory| {
                        directory.backend().is_none() || !directory.callers.is_empty()
                    };
                    named.retain(|path| self.get(path).is_some_and(may_be_module));
                    (named, with_way_out())
                }
                Reach::AnyChild if children_are_held => continue,
                Reach::AnyChild => {
                    children_are_held = except.is_none();
                    let children = self
                        .directories
                        .values()
                        .filter(|directory| directory.kind == DirectoryKind::Child);
                    (
                        children.map(|child| child.path().to_owned()).collect(),
                        with_way_out(),
                    )
                }
            };
            for suspect in suspects
                .into_iter()
                .filter(|suspect| except.as_ref() != Some(suspect))
            {
                if let Some(directory) = self.directories.get_mut(&suspect) {
                    directory.hidden_callers.push((place.clone(), why.clone()));
                }
            }
        }
    }

    /// Doubts whatever a file that does not parse may call, and gives the directories that it surely names.
    /// Relative sources start at `folder`.
    pub(super) fn suspect_calls_in(
        &self,
        file: &File,
        place: &str,
        folder: &str,
        why: &str,
        doubts: &mut Doubts,
    ) -> Vec<String> {
        let Ok(text) = file.text() else {
            if !file.is_void() {
                doubts.add(place, why, Reach::AnyChild);
            }
            return Vec::new();
        };
        let mut surely = Vec::new();
        for source in sources_in(text) {
            match self.reach_of(folder, &source) {
                Reach::Surely(named) => surely.extend(named),
                // Resources have a `source` too, which is often computed.
                Reach::AnyChild => {}
                perhaps => doubts.add(place, why, perhaps),
            }
        }
        doubts.add(place, why, Reach::Surely(surely.clone()));
        surely
    }

    /// What a source may name, by its literal parts alone.
    pub(super) fn reach_of_expression(&self, folder: &str, source: &Expr) -> Reach {
        let literal = |part: &Expr| part.as_str().unwrap_or(UNKNOWN).to_owned();
        match source.kind() {
            Kind::Template(parts) => {
                self.reach_of(folder, &parts.iter().map(literal).collect::<String>())
            }
            _ => self.reach_of(folder, &literal(source)),
        }
    }

    /// What a source may name. It may have unknown parts, and a relative one starts at `folder`.
    pub(super) fn reach_of(&self, folder: &str, source: &str) -> Reach {
        let source = source.split('?').next().unwrap_or_default();
        let known_start = source.split(UNKNOWN).next().unwrap_or_default();
        let (start, rest) = if let Some(rest) = source.strip_prefix(TOP) {
            (".", rest)
        } else if is_local(known_start) {
            (folder, source)
        } else if source.starts_with('/') && is_known(source) {
            // It may lead into a checkout of this repository.
            let source = format!("/{}", path::clean(source));
            return self.perhaps(|directory| source.ends_with(&format!("/{directory}")));
        } else if source.starts_with('/') {
            return self.reach_of_ending(&source[known_start.len()..]);
        } else if known_start.is_empty() {
            return self.reach_of_ending(source);
        } else if is_url(known_start) && self.facts.may_be_own_url(source) {
            (".", split_url(source).1)
        } else {
            return Reach::Surely(self.facts.own_folder(source).into_iter().collect());
        };
        let Some((before, _)) = rest.split_once(UNKNOWN) else {
            return Reach::Surely(self.tree.resolve(start, rest).into_iter().collect());
        };
        let (folders, names) = rest.split_at(before.rfind('/').map_or(0, |slash| slash + 1));
        if names.contains("..") {
            return self.reach_of_ending(names);
        }
        let Some(base) = self.tree.resolve(start, folders) else {
            return self.reach_of_ending(names);
        };
        let wanted = path::child(&base, &path::clean(names));
        self.perhaps(|directory| directory != folder && could_be(&wanted, directory))
    }

    /// What a source may name whose start says nothing.
    fn reach_of_ending(&self, source: &str) -> Reach {
        let ending = source.rsplit("../").next().unwrap_or_default();
        let ending = path::clean(ending.trim_start_matches(UNKNOWN));
        if ending
            .replace(UNKNOWN, "")
            .trim_matches(['/', '.'])
            .is_empty()
        {
            return Reach::AnyChild;
        }
        let starts_a_name = !source.starts_with(UNKNOWN) || source.contains(&format!("/{ending}"));
        let wanted = format!("{UNKNOWN}{}{ending}", if starts_a_name { "/" } else { "" });
        self.perhaps(|directory| could_be(&wanted, &format!("/{directory}")))
    }

    /// The directories that fit, by their own path or through a link.
    fn perhaps(&self, fits: impl Fn(&str) -> bool) -> Reach {
        let linked: Vec<&str> = self
            .tree
            .folder_links()
            .filter(|(link, _)| fits(link))
            .map(|(_, real)| real)
            .collect();
        let named = self
            .directories
            .keys()
            .filter(|path| fits(path) || linked.contains(&path.as_str()));
        Reach::Perhaps(named.filter(|path| !is_installed(path)).cloned().collect())
    }
}

/// The strings after each `source` in a text, with their interpolations as unknown parts.
fn sources_in(text: &str) -> impl Iterator<Item = String> {
    let values = text
        .split("source")
        .skip(1)
        .filter_map(|after| after.split_once(['=', ':'])?.1.split_once('"'));
    values.filter_map(|(_, rest)| {
        let (mut rest, mut source) = (rest.lines().next()?, String::new());
        // Quotes may stand inside an interpolation.
        while let Some((literal, inside)) = rest
            .split_once("${")
            .filter(|(literal, _)| !literal.contains('"'))
        {
            source = source + literal + UNKNOWN;
            rest = inside.split_once('}').map_or("", |(_, after)| after);
        }
        Some(source + rest.split('"').next()?)
    })
}
