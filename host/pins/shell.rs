//! Finds the directories in which a shell script runs an engine.
//!
//! The CI readers use this to link an installed Terraform or OpenTofu version to directories. It is
//! not a full shell parser: it splits a script into simple commands, and tracks `cd`, `pushd`,
//! `popd` and subshells.
//!
//! ```text
//! (cd a && tofu init)       =>  OpenTofu in `a`
//! terraform -chdir=b plan   =>  Terraform in `b`
//! cd $X; terraform apply    =>  Terraform in an unknown directory
//! ```

use super::PinScope;
use super::products::ci::WORKSPACE_VARIABLES;
use crate::model::Engine;
use crate::workspace::path;

/// The placeholder that is substituted for a value that is only known at run time.
pub(super) const UNKNOWN_VALUE: &str = "$unknown";

/// The characters that end a simple command.
const SEPARATORS: [char; 5] = [';', '&', '|', '(', ')'];
/// The words that may come before the name of a program.
const LEADING_KEYWORDS: [&str; 6] = ["if", "then", "else", "do", "!", "time"];
/// The subcommands that load the configuration.
const LOADING_SUBCOMMANDS: [&str; 9] = [
    "init", "validate", "plan", "apply", "destroy", "test", "import", "refresh", "console",
];
/// The flags that name the directory to run in.
const DIRECTORY_FLAGS: [&str; 3] = ["-chdir", "--working-dir", "--terragrunt-working-dir"];

/// One run of `terraform`, `tofu` or `terragrunt`.
pub(super) struct EngineCommand {
    /// The engine, or `None` for Terragrunt, which runs whichever is installed.
    pub engine: Option<Engine>,
    /// The directories that the command runs in, or `None` if it loads no configuration, as with
    /// `fmt`.
    pub scope: Option<PinScope>,
}

/// Lists the runs of an engine in a script. `start` is the working directory, if that is known.
pub(super) fn find_engine_commands(script: &str, start: Option<String>) -> Vec<EngineCommand> {
    // Join the lines that a trailing backslash continues.
    let script = script.replace("\\\r\n", " ").replace("\\\n", " ");
    let mut commands = Vec::new();
    let mut current_dir = start;
    // The directory that each open parenthesis and each `pushd` will return to.
    let mut directory_stack = Vec::new();

    for command in split_commands(&script) {
        match &command_words(command)[..] {
            [program @ ("cd" | "pushd"), arguments @ ..] => {
                if *program == "pushd" {
                    directory_stack.push(current_dir.clone());
                }
                current_dir = match arguments.first() {
                    Some(target) => resolve(current_dir.as_deref(), target),
                    // A bare `cd` goes to the home directory, which is not in the repository.
                    None => None,
                };
            }
            ["popd", ..] => current_dir = directory_stack.pop().flatten(),
            [
                program @ ("terraform" | "tofu" | "terragrunt"),
                arguments @ ..,
            ] => {
                commands.push(EngineCommand {
                    engine: Engine::from_name(program),
                    scope: find_scope(arguments, current_dir.as_deref()),
                });
            }
            _ => {}
        }

        // A `cd` in a subshell, as in `(cd a && tofu init)`, lasts only until the `)`.
        if command.ends_with('(') {
            directory_stack.push(current_dir.clone());
        } else if command.ends_with(')') {
            current_dir = directory_stack.pop().flatten();
        }
    }
    commands
}

/// Resolves a path from the top of the repository, or of the runner's workspace.
pub(super) fn resolve_from_top(target: &str) -> Option<String> {
    resolve(Some("."), target)
}

/// Returns the folder that `cd TARGET` leads to. Returns `None` if the target has a variable or a
/// pattern, or leads outside.
fn resolve(current: Option<&str>, target: &str) -> Option<String> {
    let target = target.replace(['"', '\''], "");

    for variable in WORKSPACE_VARIABLES {
        if let Some(rest) = target.strip_prefix(variable) {
            return join_plain_path(".", rest.trim_start_matches('/'));
        }
    }
    join_plain_path(current?, &target)
}

/// Joins `target` to `folder` if it is a literal relative path.
///
/// Variables, globs, command substitutions, absolute paths, `~` and `-` (the previous directory)
/// cannot be resolved statically.
fn join_plain_path(folder: &str, target: &str) -> Option<String> {
    if target.contains(['$', '*', '{', '`']) || target.starts_with(['/', '~']) || target == "-" {
        return None;
    }
    path::join(folder, target)
}

/// Splits a script into simple commands without comments. Each keeps the separator that ends it.
fn split_commands(script: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    for line in script.lines() {
        // A `#` starts a comment only at the start of a word, so `${#list}` is kept.
        let code = line.split(" #").next().unwrap_or(line);
        if !code.starts_with('#') {
            commands.extend(code.split_inclusive(SEPARATORS));
        }
    }
    commands
}

/// Splits a command into its program and its arguments, without keywords and assignments in front.
fn command_words(command: &str) -> Vec<&str> {
    command
        .trim_end_matches(SEPARATORS)
        .split_whitespace()
        .skip_while(|word| word.contains('=') || LEADING_KEYWORDS.contains(word))
        .collect()
}

/// Determines which directories an engine command runs in. Returns `None` if it loads no
/// configuration.
fn find_scope(arguments: &[&str], current: Option<&str>) -> Option<PinScope> {
    if arguments.contains(&"fmt") || !arguments.iter().copied().any(may_load_configuration) {
        return None;
    }

    let folder = match find_directory_flag(arguments) {
        Some(target) => resolve(current, target),
        None => current.map(str::to_owned),
    };
    let Some(folder) = folder else {
        return Some(PinScope::Unstated);
    };

    // `terragrunt run-all plan` and `terragrunt run --all plan` run every unit below the folder.
    if arguments.contains(&"run-all") || arguments.contains(&"--all") {
        Some(PinScope::Units(folder))
    } else {
        Some(PinScope::Directory(folder))
    }
}

/// Returns whether an argument is a subcommand that loads the configuration, or a variable that may
/// expand to one.
fn may_load_configuration(argument: &str) -> bool {
    let is_variable = argument.contains('$') && !argument.starts_with('-');
    is_variable || LOADING_SUBCOMMANDS.contains(&argument)
}

/// Finds the value of one of the [`DIRECTORY_FLAGS`], as `FLAG=VALUE` or as `FLAG VALUE`.
fn find_directory_flag<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    for (index, argument) in arguments.iter().enumerate() {
        if DIRECTORY_FLAGS.contains(argument) {
            return arguments.get(index + 1).copied();
        }
        if let Some((flag, value)) = argument.split_once('=')
            && DIRECTORY_FLAGS.contains(&flag)
        {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_says_where_each_command_runs() {
        let script = "terraform fmt -check\n\
                      (cd a && tofu init)\n\
                      echo terraform plan\n\
                      cd b\n\
                      TF_LOG=1 terraform -chdir=\"../c\" \\\n plan\n\
                      cd $X; terraform apply\n";

        let commands = find_engine_commands(script, Some("top".into()));

        let scopes: Vec<_> = commands.into_iter().map(|command| command.scope).collect();
        assert_eq!(
            scopes,
            [
                None,
                Some(PinScope::Directory("top/a".into())),
                Some(PinScope::Directory("top/c".into())),
                Some(PinScope::Unstated),
            ]
        );
    }
}
