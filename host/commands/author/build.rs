//! Compiles a rule to a WebAssembly component, for `regraft rule build`.
//!
//! Each language is built with its own toolchain, which the author must install: Cargo for Rust,
//! componentize-py for Python and componentize-js for JavaScript.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::rules::WIT;

pub(super) const PYTHON_SOURCE: &str = "app.py";
pub(super) const JS_SOURCE: &str = "rule.js";

const TARGET: &str = "wasm32-unknown-unknown";
const COMPONENTIZE_JS: &str = "node_modules/@bytecodealliance/componentize-js/src/cli.js";

const INSTALL_RUST: &str = "Install Rust from https://rustup.rs";
const INSTALL_NODE: &str = "Install Node.js 20 or later";
const INSTALL_COMPONENTIZE_PY: &str = "Install it in the rule's folder:\n\n    \
    python3 -m venv .venv && .venv/bin/pip install -r requirements.txt";

/// Converts a core WebAssembly module that was built with the SDK into a component.
pub fn componentize(module: &[u8]) -> Result<Vec<u8>> {
    wit_component::ComponentEncoder::default()
        .validate(true)
        .module(module)?
        .encode()
}

/// Builds the crate in `folder` with Cargo, and returns the component.
pub(super) fn build_rust(folder: &Path) -> Result<Vec<u8>> {
    ensure_target_is_installed(folder)?;

    let mut cargo = Command::new("cargo");
    cargo
        .args(["build", "--lib", "--release", "--target", TARGET])
        .args(["--message-format", "json-render-diagnostics"])
        .current_dir(folder);
    let messages = run_tool(&mut cargo, INSTALL_RUST)?;

    let module = last_wasm_artifact(&messages).context(
        "Cargo made no .wasm file. Give `[lib]` in Cargo.toml `crate-type = [\"cdylib\"]`.",
    )?;
    componentize(&std::fs::read(&module)?).with_context(|| {
        format!("Cannot make a component of {module}. Name its type in `regraft_sdk::export!`")
    })
}

/// Returns the path of the last `.wasm` file that Cargo's JSON messages name.
fn last_wasm_artifact(messages: &str) -> Option<String> {
    for line in messages.lines().rev() {
        let message: Value = serde_json::from_str(line).unwrap_or_default();
        let Some(files) = message["filenames"].as_array() else {
            continue;
        };
        if let Some(file) = files
            .iter()
            .filter_map(Value::as_str)
            .rfind(|file| file.ends_with(".wasm"))
        {
            return Some(file.to_owned());
        }
    }
    None
}

/// Fails with installation instructions if the WebAssembly target of Rust is missing.
///
/// Cargo would only fail after a minute of building, with a confusing error about the crate `core`.
fn ensure_target_is_installed(folder: &Path) -> Result<()> {
    // rustc prints this path even if the target is not installed.
    let libraries = run_rustc(folder, &["--print", "target-libdir", "--target", TARGET])?;
    if Path::new(libraries.trim()).is_dir() {
        return Ok(());
    }

    let version = run_rustc(folder, &["--version"])?;
    // Keep `rustc 1.96.0` from `rustc 1.96.0 (COMMIT DATE)`.
    let version = version.split(" (").next().unwrap_or_default().trim();
    bail!(
        "{version} has no {TARGET} target. Install it:\n\n    rustup target add {TARGET}\n\n\
         Without rustup, take Rust and the target from conda-forge:\n\n    \
         micromamba create -y -p ~/wasm-rust -c conda-forge \
         rust=1.96.0 rust-std-{TARGET}=1.96.0\n    \
         export PATH=~/wasm-rust/bin:$PATH"
    )
}

fn run_rustc(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(arguments).current_dir(folder);
    run_tool(&mut rustc, INSTALL_RUST)
}

/// Builds the Python rule in `folder` with componentize-py, and returns the component.
pub(super) fn build_python(folder: &Path) -> Result<Vec<u8>> {
    let mut tool = Command::new(find_componentize_py(folder)?);
    let files = BuildFiles::prepare(folder)?;

    tool.arg("--wit-path").arg(&files.world);
    tool.args(["--world", "rule", "componentize"]);
    // componentize-py takes the name of a Python module, not of a file.
    tool.arg(PYTHON_SOURCE.trim_end_matches(".py"));
    tool.arg("--output").arg(&files.output);
    run_tool(tool.current_dir(folder), INSTALL_COMPONENTIZE_PY)?;

    files.read_output()
}

/// Returns the componentize-py of the folder's virtual environment, or else the one on the PATH.
fn find_componentize_py(folder: &Path) -> Result<PathBuf> {
    for candidate in [
        ".venv/bin/componentize-py",
        ".venv/Scripts/componentize-py.exe",
    ] {
        let program = folder.join(candidate);
        if program.is_file() {
            return Ok(std::path::absolute(program)?);
        }
    }
    Ok("componentize-py".into())
}

/// Builds the JavaScript rule in `folder` with componentize-js, and returns the component.
pub(super) fn build_javascript(folder: &Path) -> Result<Vec<u8>> {
    ensure!(
        folder.join(COMPONENTIZE_JS).is_file(),
        "componentize-js is missing. Run `npm ci` in {}.",
        folder.display()
    );
    let files = BuildFiles::prepare(folder)?;

    let mut node = Command::new("node");
    node.args([COMPONENTIZE_JS, JS_SOURCE, "--world-name", "rule"]);
    node.arg("--wit").arg(&files.world);
    node.arg("--out").arg(&files.output);
    node.args(["--disable", "http", "fetch-event"]);
    run_tool(node.current_dir(folder), INSTALL_NODE)?;

    files.read_output()
}

/// The paths that componentize-py and componentize-js are given.
struct BuildFiles {
    /// The WIT interface to build against: the rule's `wit/` folder, or else a copy of the host's.
    world: PathBuf,
    output: PathBuf,
    /// The temporary folder, which is deleted when this value is dropped.
    _scratch: TempDir,
}

impl BuildFiles {
    fn prepare(folder: &Path) -> Result<Self> {
        let scratch =
            tempfile::tempdir().context("Cannot make a temporary folder. Check TMPDIR")?;

        let mut world = std::path::absolute(folder.join("wit"))?;
        if !world.is_dir() {
            world = scratch.path().join("rule.wit");
            std::fs::write(&world, WIT)?;
        }

        Ok(Self {
            world,
            output: scratch.path().join("rule.wasm"),
            _scratch: scratch,
        })
    }

    fn read_output(&self) -> Result<Vec<u8>> {
        std::fs::read(&self.output).context("The build made no component")
    }
}

/// Runs a build tool and returns its stdout. The tool's stderr is passed through to the user.
fn run_tool(command: &mut Command, how_to_install: &str) -> Result<String> {
    let result = command
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output();

    let program = Path::new(command.get_program());
    let program = program.file_name().unwrap_or_default().display();
    let output = match result {
        Ok(output) => output,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("`{program}` is missing. {how_to_install}")
        }
        Err(error) => return Err(error).context(format!("Cannot run `{program}`")),
    };

    ensure!(
        output.status.success(),
        "`{program}` failed. Mend what it reports above, and build again."
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
