//! The command-line interface of `regraft state rewrite` and `regraft state script`.
//!
//! Both commands change resource types directly in a Terraform state. They find the resources to
//! change from *stubs*: resources with `count = 0` that `regraft fix` generates to keep the old
//! type declared. `commands::rollout` does the work.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::flags::CheckFlags;
use super::{Exit, terminal};
use crate::analysis::Analysis;
use crate::commands::rollout::rewrite::{self, Retyped, Rewritten};
use crate::commands::rollout::script;
use crate::model::{Directory, UnreadFile};
use crate::report::format_count;
use crate::workspace::json;

#[derive(clap::Subcommand)]
pub(super) enum State {
    /// Changes the types in a pulled state, as the root's stubs say
    Rewrite(Rewrite),
    /// Print a shell script that backs up, rewrites, pushes and plans each root's state
    Script(Script),
}

#[derive(clap::Args)]
pub(super) struct Rewrite {
    /// The output of `terraform state pull`, or - for stdin
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A new file for the result
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// The root that the state belongs to
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
    /// Load a third-party component
    #[arg(long, value_name = "FILE.wasm")]
    rule: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Script {
    /// The roots to cover [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The engine that runs the code, such as opentofu@1.11.5
    #[arg(long, value_name = "NAME@VERSION")]
    engine: Vec<String>,
}

impl State {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Rewrite(command) => command.run(),
            Self::Script(command) => command.run(),
        }
    }
}

impl Rewrite {
    fn run(self) -> Result<Exit> {
        let flags = CheckFlags {
            paths: vec![self.root.clone()],
            rule: self.rule.clone(),
            ..CheckFlags::default()
        };
        let analysis = flags.open_without_base()?;
        let root = self.find_root(&analysis)?;

        let rewritten = rewrite_file(&self.input, &analysis, root)
            .with_context(|| format!("Cannot rewrite {}", self.input.display()))?;
        rewrite::write_private(&self.output, &rewritten.text)
            .with_context(|| format!("Cannot write {}", self.output.display()))?;

        terminal::print(&self.summary(&rewritten)?)?;
        Ok(Exit::Done)
    }

    /// Returns the root module given with `--root`.
    ///
    /// Fails if any file of that module or of a module it calls is unreadable, since the file could
    /// contain a stub.
    fn find_root<'a>(&self, analysis: &'a Analysis) -> Result<&'a Directory> {
        let model = &analysis.run().view.model;
        // The analysis was opened with `--root` as its only path, so that is the whole scope.
        let path = analysis.workspace.scope.first();
        let Some(root) = path.and_then(|path| model.get(path)) else {
            bail!(
                "{} holds no Terraform code. Name the root with --root.",
                self.root.display()
            );
        };

        for directory in model.with_callees(root) {
            if let Some(UnreadFile { source, cause }) = directory.module.first_error() {
                let file = &source.path;
                bail!("Cannot find the stubs, since {file} was not read: {cause}");
            }
        }
        Ok(root)
    }

    /// Formats the list of retyped and unmatched resources, followed by the next step for the user.
    fn summary(&self, rewritten: &Rewritten) -> Result<String> {
        let mut text = String::new();
        for Retyped {
            old_address,
            new_type,
        } in &rewritten.retyped
        {
            writeln!(text, "{old_address} becomes {new_type}")?;
        }
        for address in &rewritten.unmatched {
            writeln!(text, "{address} is not in this state")?;
        }

        let output = self.output.display();
        if rewritten.retyped.is_empty() {
            text += &format!("The state is rewritten already. {output} is a copy of it.\n");
        } else {
            text += &format!(
                "Wrote {output} with {} retyped. \
                 Push it with `state push`; the plan should then be empty.\n",
                format_count(rewritten.retyped.len(), "resource")
            );
        }
        Ok(text)
    }
}

fn rewrite_file(file: &Path, analysis: &Analysis, root: &Directory) -> Result<Rewritten> {
    let text = json::read(file)?;
    rewrite::rewrite(&text, &analysis.run().view.model, root, analysis.catalog())
}

impl Script {
    fn run(self) -> Result<Exit> {
        let flags = CheckFlags {
            paths: self.paths,
            engine: self.engine,
            ..CheckFlags::default()
        };
        let analysis = flags.open_without_base()?;
        let script = script::generate(&analysis.run().view.model, &analysis.workspace)?;

        terminal::print_exact(&script.text)?;
        for sentence in &script.left_out {
            terminal::eprint(&format!("{sentence}\n"));
        }
        Ok(Exit::Done)
    }
}
