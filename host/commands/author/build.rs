//! Runs each language's own tools to make a component.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::rules::WIT;

pub const PYTHON_SOURCE: &str = "app.py";
pub const JS_SOURCE: &str = "rule.js";
const TARGET: &str = "wasm32-unknown-unknown";
const INSTALL_RUST: &str = "Install Rust from https://rustup.rs";

/// Wraps a core module that was built with the SDK.
pub fn componentize(module: &[u8]) -> Result<Vec<u8>> {
    wit_component::ComponentEncoder::default()
        .validate(true)
        .module(module)?
        .encode()
}

pub fn rust(folder: &Path) -> Result<Vec<u8>> {
    require_target(folder)?;
    let mut cargo = Command::new("cargo");
    cargo.args([
        "build",
        "--lib",
        "--release",
        "--target",
        TARGET,
        "--message-format",
        "json-render-diagnostics",
    ]);
    let messages = run(cargo.current_dir(folder), INSTALL_RUST)?;
    let artifacts = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let files =
        artifacts.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let module = files
        .filter_map(|file| file.as_str().map(str::to_owned))
        .rfind(|file| file.ends_with(".wasm"));
    let module = module.context(
        "Cargo made no .wasm file. Give `[lib]` in Cargo.toml `crate-type = [\"cdylib\"]`.",
    )?;
    componentize(&std::fs::read(&module)?).with_context(|| {
        format!("Cannot make a component of {module}. Name its type in `regraft_sdk::export!`")
    })
}

/// Cargo's own error names a missing crate `core`, after a minute of building.
fn require_target(folder: &Path) -> Result<()> {
    let ask = |arguments: &[&str]| {
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        run(rustc.args(arguments).current_dir(folder), INSTALL_RUST)
    };
    if Path::new(ask(&["--print", "target-libdir", "--target", TARGET])?.trim()).is_dir() {
        return Ok(());
    }
    let version = ask(&["--version"])?;
    bail!(
        "{} has no {TARGET} target. Install it:\n\n    rustup target add {TARGET}\n\n\
         Without rustup, take Rust and the target from conda-forge:\n\n    \
         micromamba create -y -p ~/wasm-rust -c conda-forge rust=1.96.0 rust-std-{TARGET}=1.96.0\n    \
         export PATH=~/wasm-rust/bin:$PATH",
        version.split(" (").next().unwrap_or_default().trim()
    )
}

pub fn python(folder: &Path) -> Result<Vec<u8>> {
    let local = [
        ".venv/bin/componentize-py",
        ".venv/Scripts/componentize-py.exe",
    ]
    .map(|it| folder.join(it));
    let program = local
        .iter()
        .find(|it| it.is_file())
        .map(std::path::absolute)
        .transpose()?;
    with_world(folder, |world, output| {
        let mut tool = Command::new(program.unwrap_or("componentize-py".into()));
        tool.arg("--wit-path")
            .arg(world)
            .args(["--world", "rule", "componentize"]);
        tool.arg(PYTHON_SOURCE.trim_end_matches(".py"))
            .arg("--output")
            .arg(output);
        let step = "Install it in the rule's folder:\n\n    python3 -m venv .venv && .venv/bin/pip install -r requirements.txt";
        run(tool.current_dir(folder), step)
    })
}

pub fn javascript(folder: &Path) -> Result<Vec<u8>> {
    let script = "node_modules/@bytecodealliance/componentize-js/src/cli.js";
    ensure!(
        folder.join(script).is_file(),
        "componentize-js is missing. Run `npm ci` in {}.",
        folder.display()
    );
    with_world(folder, |world, output| {
        let mut tool = Command::new("node");
        tool.args([script, JS_SOURCE, "--world-name", "rule", "--wit"])
            .arg(world)
            .arg("--out")
            .arg(output);
        run(
            tool.args(["--disable", "http", "fetch-event"])
                .current_dir(folder),
            "Install Node.js 20 or later",
        )
    })
}

/// Gives `build` the folder's own `wit/`, or else this host's, and a file to write.
fn with_world(
    folder: &Path,
    build: impl FnOnce(&Path, &Path) -> Result<String>,
) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("Cannot make a temporary folder. Check TMPDIR")?;
    let mut world: PathBuf = std::path::absolute(folder.join("wit"))?;
    if !world.is_dir() {
        world = scratch.path().join("rule.wit");
        std::fs::write(&world, WIT)?;
    }
    let output = scratch.path().join("rule.wasm");
    build(&world, &output)?;
    std::fs::read(output).context("The build made no component")
}

/// Its standard output. The user sees its errors as they come.
fn run(command: &mut Command, how_to_install: &str) -> Result<String> {
    let program = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let output = match command
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output()
    {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("`{program}` is missing. {how_to_install}")
        }
        other => other.with_context(|| format!("Cannot run `{program}`"))?,
    };
    ensure!(
        output.status.success(),
        "`{program}` failed. Mend what it reports above, and build again."
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
