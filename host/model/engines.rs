//! Which engine runs a root, and at which version.

use super::{Directory, DirectoryKind, Model, Place, Range, Role, Version};
use crate::pins::{Pin, Unread};
use crate::syntax::{Expr, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Engine {
    Terraform,
    OpenTofu,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EngineBound {
    /// Absent if it holds for both.
    pub engine: Option<Engine>,
    pub range: Range,
    /// True if it says what runs, false if it says what may run.
    pub pin: bool,
    /// False if the files do not show that it holds for this root, as with a pin that names no directory.
    pub certain: bool,
    /// Absent if it comes from `--engine`.
    pub place: Option<Place>,
    /// Why a pin's version is not known. The range is then open.
    pub unread: Option<Unread>,
}

/// From this release, OpenTofu ignores `required_version` in `.tf` files.
const IGNORES_TF_CONSTRAINTS: Version = Version(1, 12, 0);

impl Engine {
    pub const BOTH: [Self; 2] = [Self::Terraform, Self::OpenTofu];

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "terraform" => Some(Self::Terraform),
            "opentofu" | "tofu" => Some(Self::OpenTofu),
            _ => None,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        }
    }
}

impl EngineBound {
    fn pinned(pin: &Pin, certain: bool) -> Self {
        let (place, unread) = (Some(pin.place.clone()), pin.unread.clone());
        Self {
            engine: pin.engine,
            range: pin.range,
            pin: true,
            certain: certain && pin.firm,
            place,
            unread,
        }
    }

    fn allowed(engine: Option<Engine>, text: &str, place: Place) -> Option<Self> {
        Some(Self {
            engine,
            range: Range::constraint(text)?,
            pin: false,
            certain: true,
            place: Some(place),
            unread: None,
        })
    }

    fn unread_constraint(why: Unread, place: Place) -> Self {
        Self {
            engine: None,
            range: Range::default(),
            pin: false,
            certain: false,
            place: Some(place),
            unread: Some(why),
        }
    }

    fn excludes(&self, pin: &Pin) -> bool {
        let both = self.range.and(pin.range);
        self.engine.is_none_or(|it| Some(it) == pin.engine)
            && both.lowest.is_some_and(|lowest| !both.reaches(lowest))
    }
}

impl Model {
    /// Everything that speaks of a root's engine. `--engine` overrules the rest.
    pub fn engine_bounds(&self, root: &Directory) -> Vec<EngineBound> {
        root.engine_bounds
            .get_or_init(|| self.find_engine_bounds(root))
            .clone()
    }

    fn find_engine_bounds(&self, root: &Directory) -> Vec<EngineBound> {
        if !self.facts.engines.is_empty() {
            let given = |&(engine, range): &(Engine, Range)| EngineBound {
                engine: Some(engine),
                range,
                pin: true,
                certain: true,
                place: None,
                unread: None,
            };
            return self.facts.engines.iter().map(given).collect();
        }
        let (in_tf_files, mut others) = self.engine_constraints(root);
        let mut pins = self.engine_pins(root, &[&in_tf_files[..], &others].concat());
        // The user is leaving such a pin behind, so it must not make an error of the upgrade.
        if let Some(target) = self
            .facts
            .targets
            .get("terraform")
            .and_then(|range| range.lowest)
        {
            pins.iter_mut()
                .for_each(|pin| pin.certain &= pin.range.reaches(target));
        }
        let tofu_pins = || {
            pins.iter()
                .filter(|it| it.certain && it.engine == Some(Engine::OpenTofu))
        };
        let ignored = tofu_pins().next().is_some()
            && tofu_pins().all(|it| it.range.reaches(IGNORES_TF_CONSTRAINTS));
        let engine = ignored.then_some(Engine::Terraform);
        // A constraint that is computed most often comes from the pin that was read.
        if pins
            .iter()
            .any(|pin| pin.certain && pin.range.only().is_some())
        {
            others.retain(|constraint| constraint.unread.is_none());
        }
        in_tf_files
            .into_iter()
            .map(|bound| EngineBound { engine, ..bound })
            .chain(others)
            .chain(pins)
            .collect()
    }

    /// The `required_version` arguments of `.tf` files, and all other constraints.
    fn engine_constraints(&self, root: &Directory) -> (Vec<EngineBound>, Vec<EngineBound>) {
        let (mut in_tf_files, mut others) = (Vec::new(), Vec::new());
        for module in self
            .closure(root)
            .into_iter()
            .map(|directory| &directory.module)
        {
            let required = || {
                module
                    .blocks("terraform")
                    .filter_map(|it| Some((it.source, it.value("required_version")?)))
            };
            let overridden = required().any(|(source, _)| source.role == Role::Override);
            for (source, value) in
                required().filter(|(source, _)| !overridden || source.role == Role::Override)
            {
                let name = source.path.trim_end_matches(".json");
                let twin = name.strip_suffix(".tf").map(|stem| format!("{stem}.tofu"));
                let engine = match twin {
                    None => Some(Engine::OpenTofu),
                    Some(twin) => self.tree.get(&twin).map(|_| Engine::Terraform),
                };
                let bound = value
                    .as_str()
                    .and_then(|text| EngineBound::allowed(engine, text, source.place(value.span)));
                if engine.is_none() {
                    &mut in_tf_files
                } else {
                    &mut others
                }
                .extend(bound);
            }
            for item in module.blocks("language") {
                let value = item
                    .block
                    .body
                    .block("compatible_with")
                    .and_then(|it| it.body.value("opentofu"));
                let text = value
                    .and_then(Expr::as_str)
                    .zip(value.map(|value| item.source.place(value.span)));
                others.extend(text.and_then(|(text, place)| {
                    EngineBound::allowed(Some(Engine::OpenTofu), text, place)
                }));
            }
        }
        for (text, place) in self
            .units_of(root)
            .filter_map(|unit| unit.constraint.clone())
        {
            let read = text
                .as_deref()
                .and_then(|text| EngineBound::allowed(None, text, place.clone()));
            let why = text.as_deref().map_or(Unread::Computed, Unread::of);
            others.push(read.unwrap_or_else(|| EngineBound::unread_constraint(why, place)));
        }
        for (settings, place) in self.generated_settings(root) {
            let required = settings
                .blocks("terraform")
                .filter_map(|block| block.value("required_version"));
            for text in required.map(|value| value.as_str().unwrap_or_default()) {
                match EngineBound::allowed(None, text, place.clone()) {
                    Some(bound) => in_tf_files.push(bound),
                    None => others.push(EngineBound::unread_constraint(
                        Unread::Computed,
                        place.clone(),
                    )),
                }
            }
        }
        (in_tf_files, others)
    }

    fn engine_pins(&self, root: &Directory, constraints: &[EngineBound]) -> Vec<EngineBound> {
        // A pin that only may hold, and that the code would refuse, runs something else.
        let plausible = |pin: &&Pin| !constraints.iter().any(|it| it.excludes(pin));
        let least_allowed = constraints
            .iter()
            .filter_map(|bound| bound.range.lowest)
            .max();
        let sign = sign_of_opentofu(root);
        let mut bounds = Vec::new();
        // Terragrunt runs in its unit, so what names that folder counts.
        let units = root.units.iter().map(String::as_str);
        for folder in units.chain(root.units.is_empty().then_some(root.path())) {
            let runners: Vec<&Pin> = self
                .pins()
                .naming(folder)
                .iter()
                .filter(|it| it.firm || plausible(it))
                .collect();
            let version_files = self.version_files(folder, least_allowed);
            bounds.extend(
                version_files
                    .unread
                    .iter()
                    .map(|pin| EngineBound::pinned(pin, false)),
            );
            let files = version_files.nearest;
            // A script that works out a version most often reads it from such a file.
            let is_in_a_file = |pin: &Pin| {
                pin.unread == Some(Unread::Computed)
                    && files.iter().any(|(_, file)| file.engine == pin.engine)
            };
            for (distance, pin) in &files {
                // A version file installs a tool. With two on hand, something else must say which one runs.
                let is_tofu = pin.engine == Some(Engine::OpenTofu);
                let other = files
                    .iter()
                    .find(|(_, other)| other.engine != pin.engine)
                    .map(|(distance, _)| distance);
                let mut run = runners.iter().filter_map(|it| it.engine).peekable();
                let chosen = match (run.peek().is_some(), other) {
                    (true, _) => Some(run.any(|engine| Some(engine) == pin.engine)),
                    (false, None) => Some(true),
                    (false, Some(other)) if other != distance => Some(distance < other),
                    (false, Some(_)) => sign.as_ref().map(|_| is_tofu),
                };
                bounds.extend(
                    (chosen != Some(false)).then(|| EngineBound::pinned(pin, chosen.is_some())),
                );
            }
            for pin in runners {
                let unread = pin.unread.clone().filter(|_| !is_in_a_file(pin));
                bounds.push(EngineBound {
                    unread,
                    ..EngineBound::pinned(pin, true)
                });
            }
        }
        if bounds.iter().all(|bound| bound.range == Range::default()) {
            let named: Vec<Engine> = bounds.iter().filter_map(|bound| bound.engine).collect();
            let fits = |pin: &&Pin| match pin.engine {
                Some(engine) if !named.is_empty() => named.contains(&engine),
                engine => engine != Some(Engine::Terraform) || sign.is_none(),
            };
            let unlinked = self.pins().unlinked.iter().filter(plausible).filter(fits);
            bounds.extend(unlinked.map(|pin| EngineBound::pinned(pin, false)));
        }
        if let Some(place) = sign.filter(|_| bounds.iter().all(|bound| bound.engine.is_none())) {
            bounds.push(EngineBound::pinned(
                &Pin::open(Some(Engine::OpenTofu), place),
                false,
            ));
        }
        bounds
    }

    /// The directories whose engine runs this one's code: its entry points, and any module above it that a runner names.
    pub fn engine_roots<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        let mut roots = self.entry_points(directory);
        let is_run = |it: &&Directory| {
            it.kind == DirectoryKind::Child && !self.pins().naming(it.path()).is_empty()
        };
        if self.pins().name_any() {
            roots.extend(self.above(directory).into_iter().filter(is_run));
        }
        if roots.is_empty() {
            vec![directory]
        } else {
            roots
        }
    }

    /// The engines that there is a sign of. With none, Terraform.
    pub fn engines_in_use(bounds: &[EngineBound]) -> Vec<Engine> {
        let pinned = |engine: &Engine| {
            bounds
                .iter()
                .any(|bound| bound.pin && bound.engine == Some(*engine))
        };
        let engines: Vec<_> = Engine::BOTH.into_iter().filter(pinned).collect();
        if engines.is_empty() {
            vec![Engine::Terraform]
        } else {
            engines
        }
    }
}

/// A lock file entry from OpenTofu's registry, or a `.tofu` file.
fn sign_of_opentofu(root: &Directory) -> Option<Place> {
    let mut entries = root
        .module
        .with_role(Role::Lock)
        .flat_map(|lock| lock.blocks());
    let locked = entries
        .find(|entry| entry.block.label(0).contains(".opentofu."))
        .map(|entry| entry.place());
    locked.or_else(|| {
        Some(
            root.module
                .code()
                .find(|source| source.path.ends_with(".tofu"))?
                .place(Span::default()),
        )
    })
}
