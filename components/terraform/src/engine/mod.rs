//! What is known of the engines that run a directory.

mod expressions;
pub mod features;
pub mod uses;

use regraft_sdk::{Directory, Edit, Engine, EngineBound, Fix, Patch, Version, VersionRange};

use features::Feature;

pub const BOTH: [Engine; 2] = [Engine::Terraform, Engine::Opentofu];

/// One entry for each root that has any bound.
pub struct Engines(pub Vec<Root>);

pub struct Root {
    pub bounds: Vec<EngineBound>,
}

/// A bound that keeps a feature from working.
pub struct Shortfall<'e> {
    pub root: &'e Root,
    pub bound: &'e EngineBound,
    pub engine: Engine,
    /// False if another engine, or another release, may be what runs.
    pub certain: bool,
}

pub fn title(engine: Engine) -> &'static str {
    if engine == Engine::Terraform {
        "Terraform"
    } else {
        "OpenTofu"
    }
}

/// Without a patch part of zero.
pub fn short(version: Version) -> String {
    if version.patch == 0 {
        format!("{}.{}", version.major, version.minor)
    } else {
        version.to_string()
    }
}

pub fn next_patch(version: Version) -> Version {
    Version::new(
        version.major,
        version.minor,
        version.patch.saturating_add(1),
    )
}

/// The release, if the range holds only one.
pub fn only(range: &VersionRange) -> Option<Version> {
    range
        .lowest
        .filter(|lowest| range.below == Some(next_patch(*lowest)))
}

impl Engines {
    pub fn of(directory: &Directory) -> Self {
        let bounds = directory.engines();
        Self(
            bounds
                .chunk_by(|one, other| one.root == other.root)
                .map(|it| Root {
                    bounds: it.to_vec(),
                })
                .collect(),
        )
    }

    /// Whether a root is known to run this engine.
    pub fn surely_run(&self, engine: Engine) -> bool {
        self.0.iter().any(|root| root.surely_runs(engine))
    }

    /// Whether every sign points to this engine.
    pub fn only_run(&self, engine: Engine) -> bool {
        !self.0.is_empty() && self.0.iter().all(|root| root.engines() == [engine])
    }

    pub fn may_lack(&self, feature: &Feature) -> bool {
        self.0
            .iter()
            .any(|root| !root.shortfalls(feature, &BOTH).is_empty())
    }
}

impl Root {
    /// The engines that there is a sign of.
    pub fn engines(&self) -> Vec<Engine> {
        BOTH.into_iter()
            .filter(|engine| {
                self.bounds
                    .iter()
                    .any(|it| it.pin && it.engine == Some(*engine))
            })
            .collect()
    }

    fn surely_runs(&self, engine: Engine) -> bool {
        self.bounds
            .iter()
            .any(|it| it.pin && it.certain && it.engine == Some(engine))
    }

    /// `readers` are the engines that load the file which uses the feature.
    pub fn shortfalls(&self, feature: &Feature, readers: &[Engine]) -> Vec<Shortfall<'_>> {
        let named = self.engines();
        let mut found = Vec::new();
        for bound in &self.bounds {
            let too_old = |engine: Engine| {
                feature
                    .since(engine)
                    .map(|since| !bound.versions.reaches(since))
            };
            let neither_will_do =
                readers.len() == 2 && BOTH.iter().all(|engine| too_old(*engine) != Some(false));
            let suspects = match bound.engine {
                Some(engine) if named.is_empty() || named.contains(&engine) => vec![engine],
                Some(_) => Vec::new(),
                // With no sign of either it is taken for Terraform, unless only OpenTofu has the feature.
                None if named.is_empty() => BOTH
                    .into_iter()
                    .filter(|it| feature.since(*it).is_some())
                    .take(1)
                    .collect(),
                None => named.clone(),
            };
            for engine in suspects
                .into_iter()
                .filter(|engine| readers.contains(engine))
            {
                // Lacking a feature altogether is the fault of the pin that chooses the engine.
                if too_old(engine).unwrap_or(bound.pin && bound.engine.is_some()) {
                    let certain = bound.certain
                        && (self.surely_runs(engine)
                            || (bound.engine.is_none() && neither_will_do));
                    found.push(Shortfall {
                        root: self,
                        bound,
                        engine,
                        certain,
                    });
                }
            }
        }
        found
    }
}

impl Shortfall<'_> {
    /// Such as "is pinned to Terraform 1.5.7".
    pub fn held(&self) -> String {
        let (name, versions) = (title(self.engine), &self.bound.versions);
        let verb = if self.bound.certain { "is" } else { "may be" };
        match (only(versions), versions.below) {
            (Some(version), _) if self.bound.pin => format!("{verb} pinned to {name} {version}"),
            (Some(version), _) => format!("{verb} held at {name} {version}"),
            (_, Some(below)) => format!("{verb} held below {name} {}", short(below)),
            (_, None) => format!("{verb} run by {name}"),
        }
    }

    /// What to say at the bound's own place.
    pub fn label(&self) -> &'static str {
        match (self.bound.pin, self.bound.certain) {
            (true, true) => "the pin",
            (true, false) => "this may be what runs it; `--engine` settles that",
            (false, _) => "the constraint",
        }
    }

    /// Raises the bound to `least`, or to the lowest line above that which the repository already uses.
    pub fn raise(&self, least: Version) -> Fix {
        let Some(at) = self.bound.location.clone() else {
            return Fix::Manual(format!(
                "Upgrade the engine that `--engine` names to {} or later.",
                short(least)
            ));
        };
        let applies =
            |it: &&EngineBound| !it.pin && it.engine.is_none_or(|engine| engine == self.engine);
        let constraints = || {
            self.root
                .bounds
                .iter()
                .filter(applies)
                .map(|it| it.versions)
        };
        let floors = constraints().filter_map(|it| it.lowest);
        let least = floors.fold(
            least,
            |least, floor| if floor > least { floor } else { least },
        );
        let is_sound = |version: &Version| {
            self.engine != Engine::Terraform || !features::FAULTY.contains(version)
        };
        let is_allowed =
            |version: &Version| constraints().all(|it| it.reaches(*version) || !it.reaches(least));
        let releases = regraft_sdk::pinned_releases()
            .into_iter()
            .filter(|(engine, _)| *engine == self.engine);
        let in_use: Vec<Version> = releases
            .map(|(_, it)| it)
            .filter(|it| *it >= least && is_sound(it) && is_allowed(it))
            .collect();
        let line = in_use.first().map(|it| (it.major, it.minor));
        let newest = in_use
            .into_iter()
            .rfind(|it| Some((it.major, it.minor)) == line);
        let version = newest.unwrap_or(if is_sound(&least) {
            least
        } else {
            next_patch(least)
        });
        let patch = Patch::new(vec![Edit::raise_engine(at, version)]);
        match newest.filter(|it| *it != least) {
            Some(it) => patch
                .note(format!(
                    "The repository already uses {} {it}.",
                    title(self.engine)
                ))
                .into(),
            None => patch.into(),
        }
    }
}
