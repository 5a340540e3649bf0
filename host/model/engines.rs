//! Which engine runs a root, and at which version.

use super::{Directory, Model, Place, Range, Role, Version};
use crate::syntax::Span;
use crate::workspace::path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Terraform,
    OpenTofu,
}

#[derive(Clone, Debug)]
pub struct EngineBound {
    /// Absent if it holds for both.
    pub engine: Option<Engine>,
    pub range: Range,
    /// True if it says what runs, false if it says what may run.
    pub pin: bool,
    /// Absent if it comes from `--engine`.
    pub place: Option<Place>,
}

/// Gives what a file says of an engine's version.
type ReadPin = fn(&str, Engine) -> Option<String>;

/// Files that govern their directory and all below it. A version manager takes the nearest.
const VERSION_FILES: [(&str, ReadPin); 8] = [
    (".terraform-version", |text, engine| first_word(text).filter(|_| engine == Engine::Terraform)),
    (".tfswitchrc", |text, engine| first_word(text).filter(|_| engine == Engine::Terraform)),
    (".opentofu-version", |text, engine| first_word(text).filter(|_| engine == Engine::OpenTofu)),
    ("mise.toml", mise),
    (".mise.toml", mise),
    ("mise/config.toml", mise),
    (".config/mise.toml", mise),
    (".tool-versions", tool_versions),
];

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

impl Model {
    /// Everything that speaks of a root's engine. `--engine` overrules the rest.
    pub fn engine_bounds(&self, root: &Directory) -> Vec<EngineBound> {
        if !self.facts.engines.is_empty() {
            let given = |(engine, range): &(Engine, Range)| EngineBound {
                engine: Some(*engine),
                range: *range,
                pin: true,
                place: None,
            };
            return self.facts.engines.iter().map(given).collect();
        }
        let mut bounds = Vec::new();
        let mut constrain = |engine, text: &str, place| {
            bounds.extend(Range::constraint(text).map(|range| EngineBound {
                engine,
                range,
                pin: false,
                place: Some(place),
            }));
        };
        for item in self.closure(root).into_iter().flat_map(|directory| directory.module.blocks("terraform")) {
            if let Some((value, text)) = item.value("required_version").and_then(|value| Some((value, value.as_str()?)))
            {
                constrain(
                    item.source.path.ends_with(".tofu").then_some(Engine::OpenTofu),
                    text,
                    item.source.place(value.span),
                );
            }
        }
        for (text, place) in root.units.iter().filter_map(|unit| self.unit_constraint(unit)) {
            constrain(None, &text, place);
        }
        let least_allowed = bounds.iter().filter_map(|bound| bound.range.lowest).max();
        // Terragrunt runs in its unit, so the files there count.
        let folders =
            if root.units.is_empty() { vec![root.path()] } else { root.units.iter().map(String::as_str).collect() };
        for folder in folders {
            bounds.extend(Engine::BOTH.into_iter().filter_map(|engine| self.pin_above(folder, engine, least_allowed)));
        }
        bounds
    }

    fn pin_above(&self, folder: &str, engine: Engine, least_allowed: Option<Version>) -> Option<EngineBound> {
        let mut files = path::ancestors(folder)
            .flat_map(|folder| VERSION_FILES.map(|(name, read)| (path::child(folder, name), read)));
        let (word, place) = files.find_map(|(path, read)| {
            let text = self.tree.text(&path)?;
            let word = read(text.trim_start_matches('\u{feff}'), engine)?;
            let start = text.find(&word).unwrap_or(0);
            let span = Span::new(start, start + word.len());
            Some((word, Place { path, span }))
        })?;
        let range = match word.as_str() {
            "min-required" => least_allowed.map(Range::exactly),
            _ => Range::prefix(word.trim_start_matches("latest:").trim_start_matches('^'))
                .or_else(|| Range::constraint(&word)),
        };
        Some(EngineBound { engine: Some(engine), range: range.unwrap_or_default(), pin: true, place: Some(place) })
    }

    /// The engines that there is a sign of. With none, Terraform.
    pub fn engines_in_use(&self, root: &Directory, bounds: &[EngineBound]) -> Vec<Engine> {
        let pinned = |engine: &Engine| bounds.iter().any(|bound| bound.pin && bound.engine == Some(*engine));
        let engines: Vec<_> = Engine::BOTH.into_iter().filter(pinned).collect();
        let tofu_lock = root
            .module
            .with_role(Role::Lock)
            .flat_map(|lock| lock.blocks())
            .any(|entry| entry.block.label(0).contains(".opentofu."));
        match engines.is_empty() {
            true if tofu_lock || root.module.code().any(|source| source.path.ends_with(".tofu")) => {
                vec![Engine::OpenTofu]
            }
            true => vec![Engine::Terraform],
            false => engines,
        }
    }
}

fn first_word(text: &str) -> Option<String> {
    text.lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with('#'))?
        .split_whitespace()
        .next()
        .map(str::to_owned)
}

fn tool_versions(text: &str, engine: Engine) -> Option<String> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines
        .find_map(|mut words| words.next().filter(|tool| Engine::named(tool) == Some(engine)).and(words.next()))
        .map(str::to_owned)
}

fn mise(text: &str, engine: Engine) -> Option<String> {
    let file: toml::Table = toml::from_str(text).ok()?;
    let (_, entry) = file
        .get("tools")?
        .as_table()?
        .iter()
        .find(|(tool, _)| tool.rsplit(['/', ':']).next().and_then(Engine::named) == Some(engine))?;
    let first = entry.get(0).unwrap_or(entry);
    first.get("version").unwrap_or(first).as_str().map(str::to_owned)
}
