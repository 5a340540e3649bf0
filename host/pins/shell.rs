//! Finds where a script runs an engine.

use super::Reach;
use crate::model::Engine;
use crate::workspace::path;

/// The commands that load the configuration.
const LOADING: [&str; 9] = [
    "init", "validate", "plan", "apply", "destroy", "test", "import", "refresh", "console",
];

pub struct Command {
    /// Absent for Terragrunt, which runs whichever is installed.
    pub engine: Option<Engine>,
    /// Absent if it loads no configuration, as with `fmt`.
    pub reach: Option<Reach>,
}

/// `start` is the working directory, if it is known.
pub fn commands(script: &str, start: Option<String>) -> Vec<Command> {
    let script = script.replace("\\\r\n", " ").replace("\\\n", " ");
    let mut found = Vec::new();
    let mut here = start;
    // Where each open parenthesis, and each `pushd`, will return to.
    let mut outer = Vec::new();
    let lines = script
        .lines()
        .map(|line| line.split(" #").next().unwrap_or(line))
        .filter(|it| !it.starts_with('#'));
    for piece in lines.flat_map(|line| line.split_inclusive([';', '&', '|', '(', ')'])) {
        let words = piece
            .trim_end_matches([';', '&', '|', '(', ')'])
            .split_whitespace();
        let is_prefix = |word: &&str| {
            word.contains('=') || ["if", "then", "else", "do", "!", "time"].contains(word)
        };
        let words: Vec<&str> = words.skip_while(is_prefix).collect();
        match words[..] {
            [verb @ ("cd" | "pushd"), ref rest @ ..] => {
                outer.extend((verb == "pushd").then(|| here.clone()));
                here = rest.first().and_then(|to| enter(here.as_deref(), to));
            }
            ["popd", ..] => here = outer.pop().flatten(),
            [tool @ ("terraform" | "tofu" | "terragrunt"), ref rest @ ..] => {
                found.push(command(tool, rest, &here))
            }
            _ => {}
        }
        if piece.ends_with('(') {
            outer.push(here.clone());
        } else if piece.ends_with(')') {
            here = outer.pop().flatten();
        }
    }
    found
}

fn command(tool: &str, arguments: &[&str], here: &Option<String>) -> Command {
    let flags = ["-chdir", "--working-dir", "--terragrunt-working-dir"];
    let chosen =
        arguments
            .iter()
            .enumerate()
            .find_map(|(index, word)| match word.split_once('=') {
                Some((flag, value)) => flags.contains(&flag).then_some(value),
                None => arguments
                    .get(index + 1)
                    .copied()
                    .filter(|_| flags.contains(word)),
            });
    let folder = chosen.map_or_else(|| here.clone(), |to| enter(here.as_deref(), to));
    let loads = arguments
        .iter()
        .any(|word| LOADING.contains(word) || word.contains('$') && !word.starts_with('-'));
    let every_unit = arguments
        .iter()
        .any(|word| ["run-all", "--all"].contains(word));
    let reach = folder.map_or(
        Reach::Unstated,
        if every_unit {
            Reach::Units
        } else {
            Reach::Directory
        },
    );
    Command {
        engine: Engine::named(tool),
        reach: (loads && !arguments.contains(&"fmt")).then_some(reach),
    }
}

/// The folder that `to` leads to. Nothing if a variable or a pattern is left in it.
pub fn enter(from: Option<&str>, to: &str) -> Option<String> {
    let to = to.replace(['"', '\''], "");
    let entry_points = [
        "$GITHUB_WORKSPACE",
        "${GITHUB_WORKSPACE}",
        "$CI_PROJECT_DIR",
        "${CI_PROJECT_DIR}",
    ];
    let (from, to) = match entry_points.iter().find_map(|top| to.strip_prefix(top)) {
        Some(rest) => (".", rest.trim_start_matches('/')),
        None => (from?, to.as_str()),
    };
    let is_plain = !to.contains(['$', '*', '{', '`']) && !to.starts_with(['/', '~']) && to != "-";
    path::join(from, to).filter(|_| is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_says_where_each_command_runs() {
        let script = "terraform fmt -check\n(cd a && tofu init)\necho terraform plan\ncd b\n\
                      TF_LOG=1 terraform -chdir=\"../c\" \\\n plan\ncd $X; terraform apply\n";
        let reaches: Vec<_> = commands(script, Some("top".into()))
            .into_iter()
            .map(|it| it.reach)
            .collect();
        let at = |folder: &str| Some(Reach::Directory(folder.into()));
        assert_eq!(
            reaches,
            [None, at("top/a"), at("top/c"), Some(Reach::Unstated)]
        );
    }
}
