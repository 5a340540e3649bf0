//! Implements `regraft rule new`, which creates the project folder for a new rule.
//!
//! The project is a copy of the example for the chosen language in `examples/rules`, which is
//! embedded in the binary. A release workflow is added, and so is the WIT interface if the rule is
//! compiled to WebAssembly.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Language;
use super::archive::{self, Files};
use crate::rules::{Sandbox, WIT};

/// The rule name used in the examples, which is replaced with the name of the new rule.
const EXAMPLE_NAME: &str = "my-rules";
/// The sources of the Rust SDK, as an archive.
const SDK: &str = include_str!("../../../components/dist/sdk.txt");
const RELEASE_WORKFLOW: &str = include_str!("../../../examples/rules/release.yml");

/// Creates a rule project in `folder`. The rule is named after the folder.
pub(crate) fn scaffold(folder: &Path, language: Language) -> Result<()> {
    let name = folder.file_name().unwrap_or_default();
    let name = name.to_str().unwrap_or_default();
    ensure!(
        is_valid_name(name),
        "`{}` cannot name a rule. \
         Start with a lower-case letter, and go on with those, digits, `-` and `_`.",
        folder.display()
    );
    ensure!(
        !is_built_in(name)?,
        "`{name}` is a built-in component. Choose another name, such as `{name}-extra`."
    );
    ensure!(
        !folder.exists() || is_empty_folder(folder),
        "{} exists already. Choose another name, or remove it.",
        folder.display()
    );

    archive::write(folder, &project_files(name, language))
        .with_context(|| format!("Cannot start the rule `{name}`"))
}

fn is_valid_name(name: &str) -> bool {
    let mut characters = name.chars();
    matches!(characters.next(), Some('a'..='z'))
        && characters.all(|character| matches!(character, 'a'..='z' | '0'..='9' | '-' | '_'))
}

fn is_built_in(name: &str) -> Result<bool> {
    let catalog = Sandbox::load(&[], None)?.catalog;
    Ok(catalog
        .components
        .iter()
        .any(|component| component.description.name == name))
}

fn is_empty_folder(folder: &Path) -> bool {
    folder
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_none())
}

/// Returns every file of a new rule called `name`.
fn project_files(name: &str, language: Language) -> Files {
    let template = Template::for_language(language);
    let is_component = language != Language::Toml;

    let mut files = Files::new();
    for file in template.files {
        let path = file
            .path
            .trim_end_matches(".in")
            .replace(EXAMPLE_NAME, name);
        files.insert(path, file.text.replace(EXAMPLE_NAME, name));
    }

    let extension = if is_component { "wasm" } else { "toml" };
    let workflow = RELEASE_WORKFLOW
        .replace("{setup}", template.setup_command)
        .replace("{file}", &format!("{name}.{extension}"))
        .replace("{version}", env!("CARGO_PKG_VERSION"));
    files.insert(".github/workflows/release.yml".to_owned(), workflow);

    if is_component {
        let gitignore = format!("/*.wasm\n{}", template.gitignore);
        files.insert(".gitignore".to_owned(), gitignore);
        files.insert("wit/rule.wit".to_owned(), WIT.to_owned());
    }

    if language == Language::Rust {
        // Vendor the SDK two levels deep, because it looks for the interface in `../../wit`.
        for (path, text) in archive::split(SDK).files {
            files.insert(format!("vendor/regraft-sdk/{path}"), text);
        }
    }
    files
}

/// The example project and settings for one language.
struct Template {
    files: &'static [ExampleFile],
    /// The lines of `.gitignore` that only this language needs.
    gitignore: &'static str,
    /// The shell command that the release workflow runs before the build.
    setup_command: &'static str,
}

/// An embedded file of an example project.
struct ExampleFile {
    /// The file's path in the new project, possibly with an extra `.in` suffix. The suffix is
    /// needed because `cargo package` omits any folder that contains a `Cargo.toml`.
    path: &'static str,
    text: &'static str,
}

/// Embeds a file from a folder of `examples/rules`.
macro_rules! example {
    ($folder:literal, $path:literal) => {
        ExampleFile {
            path: $path,
            text: include_str!(concat!("../../../examples/rules/", $folder, "/", $path)),
        }
    };
}

impl Template {
    fn for_language(language: Language) -> Self {
        match language {
            Language::Rust => Self {
                files: &[
                    example!("rust", "Cargo.toml.in"),
                    example!("rust", "src/lib.rs"),
                    example!("rust", "pages/old-bucket.md"),
                    example!("rust", "tests/old-bucket.txt"),
                ],
                gitignore: "/target\n",
                setup_command: "rustup target add wasm32-unknown-unknown",
            },
            Language::Toml => Self {
                files: &[
                    example!("toml", "my-rules.toml"),
                    example!("toml", "tests/upgrade.txt"),
                ],
                gitignore: "",
                setup_command: "regraft --version",
            },
            Language::Python => Self {
                files: &[
                    example!("python", "app.py"),
                    example!("python", "requirements.txt"),
                    example!("python", "tests/old-queue.txt"),
                    example!("python", "tests/old-argument.txt"),
                ],
                gitignore: "/.venv\n/bindings\n__pycache__\n",
                setup_command: "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
            },
            Language::Js => Self {
                files: &[
                    example!("js", "rule.js"),
                    example!("js", "package.json"),
                    example!("js", "package-lock.json"),
                    example!("js", "tests/old-argument.txt"),
                ],
                gitignore: "/node_modules\n",
                setup_command: "npm ci",
            },
        }
    }
}
