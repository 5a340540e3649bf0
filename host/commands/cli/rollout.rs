//! `regraft verify`, `regraft state` and `regraft cleanup`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::flags::{self, CheckFlags};
use super::{Exit, rules, terminal};
use crate::analysis::Analysis;
use crate::commands::rollout::{cleanup, rewrite, script, verify};
use crate::report::counted;
use crate::workspace::json;

#[derive(clap::Args)]
pub struct Verify {
    /// The output of `terraform show -json PLAN`, or - for stdin
    #[arg(value_name = "PLAN.json", required = true)]
    plans: Vec<PathBuf>,
    /// Pass over changes at this address, or below it; * stands for any text
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// How to print the verdict
    #[arg(long, value_enum, default_value_t)]
    format: VerdictFormat,
    #[command(flatten)]
    components: rules::List,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum VerdictFormat {
    #[default]
    Text,
    Json,
}

#[derive(clap::Subcommand)]
pub enum State {
    /// Changes the types in a pulled state, as the root's stubs say
    Rewrite {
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
    },
    /// Print a shell script that backs up, rewrites, pushes and plans each root's state
    Script {
        /// The roots to cover [default: .]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// The engine that runs the code, such as opentofu@1.11.5
        #[arg(long, value_name = "NAME@VERSION")]
        engine: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct Cleanup {
    /// The roots to clean up [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Your word that the migration is applied in every workspace and unit of those roots
    #[arg(long)]
    applied: bool,
    /// A pulled state that shows the migration
    #[arg(long, value_name = "ROOT=FILE", value_parser = flags::root_and_file)]
    state: Vec<(PathBuf, PathBuf)>,
    /// Print one patch for `git apply`, and write nothing
    #[arg(long)]
    diff: bool,
}

impl Verify {
    pub(super) fn run(self) -> Result<Exit> {
        let catalog = self.components.load()?.catalog;
        let verdicts = self
            .plans
            .iter()
            .map(|plan| verify::judge(plan, &self.allow, &catalog))
            .collect::<Result<Vec<_>>>()?;
        let mut text = String::new();
        for verdict in &verdicts {
            verdict
                .violations
                .iter()
                .try_for_each(|it| writeln!(text, "error: {} {}", it.address, it.message))?;
            writeln!(text, "{}: {}", verdict.plan, verdict.summary())?;
        }
        let failed = verdicts
            .iter()
            .any(|verdict| !verdict.violations.is_empty());
        match self.format {
            VerdictFormat::Json => terminal::print_exact(&format!(
                "{:#}\n",
                serde_json::json!({"version": 1, "verdicts": verdicts})
            ))?,
            VerdictFormat::Text if failed => terminal::print(
                &(text
                    + "Do not apply it. `--allow ADDRESS` passes over a change that you mean.\n"),
            )?,
            VerdictFormat::Text => terminal::print(&text)?,
        }
        Ok(if failed { Exit::Findings } else { Exit::Done })
    }
}

/// These commands compare with no base, whatever the configuration says.
fn open(flags: &CheckFlags) -> Result<Analysis> {
    let (workspace, config) = flags.read()?;
    Analysis::against(workspace, config, None)
}

impl State {
    pub(super) fn run(self) -> Result<Exit> {
        match self {
            Self::Script { paths, engine } => {
                let analysis = open(&CheckFlags {
                    paths,
                    engine,
                    ..CheckFlags::default()
                })?;
                let script = script::script(&analysis.run().view.model, &analysis.workspace)?;
                terminal::print_exact(&script.text)?;
                script
                    .left_out
                    .iter()
                    .for_each(|sentence| terminal::remark(&format!("{sentence}\n")));
            }
            Self::Rewrite {
                input,
                output,
                root,
                rule,
            } => {
                let analysis = open(&CheckFlags {
                    paths: vec![root.clone()],
                    rule,
                    ..CheckFlags::default()
                })?;
                let model = &analysis.run().view.model;
                let directory = analysis
                    .workspace
                    .scope
                    .first()
                    .and_then(|path| model.get(path));
                let directory = directory.with_context(|| {
                    format!(
                        "{} holds no Terraform code. Name the root with --root.",
                        root.display()
                    )
                })?;
                if let Some((source, fault)) = model
                    .closure(directory)
                    .iter()
                    .find_map(|it| it.module.fault())
                {
                    bail!(
                        "Cannot find the stubs, since {} was not read: {fault}",
                        source.path
                    );
                }
                let rewritten = json::read(&input)
                    .and_then(|text| rewrite::rewrite(&text, model, directory, analysis.catalog()));
                let rewritten =
                    rewritten.with_context(|| format!("Cannot rewrite {}", input.display()))?;
                rewrite::write_private(&output, &rewritten.text)
                    .with_context(|| format!("Cannot write {}", output.display()))?;
                let mut text = String::new();
                rewritten
                    .retyped
                    .iter()
                    .try_for_each(|(address, kind)| writeln!(text, "{address} becomes {kind}"))?;
                rewritten
                    .unmatched
                    .iter()
                    .try_for_each(|address| writeln!(text, "{address} is not in this state"))?;
                match rewritten.retyped.len() {
                    0 => writeln!(
                        text,
                        "The state is rewritten already. {} is a copy of it.",
                        output.display()
                    )?,
                    count => writeln!(
                        text,
                        "Wrote {} with {} retyped. Push it with `state push`; the plan should then be empty.",
                        output.display(),
                        counted(count, "resource")
                    )?,
                }
                terminal::print(&text)?;
            }
        }
        Ok(Exit::Done)
    }
}

impl Cleanup {
    pub(super) fn run(self) -> Result<Exit> {
        if !self.applied && self.state.is_empty() {
            bail!(
                "Nothing was changed. Without the generated blocks, a state that has not been applied with them would have its \
                 objects destroyed. Pass `--state ROOT=FILE` to have that checked, or `--applied` if you know that every state has."
            );
        }
        let flags = CheckFlags {
            paths: self.paths,
            state: self.state,
            ..CheckFlags::default()
        };
        if !self.diff {
            flags.complete_earlier_run()?;
        }
        let analysis = open(&flags)?;
        let cleanup = cleanup::plan(analysis.run(), &analysis.workspace, self.applied)?;
        let (mut text, change) = (String::new(), &cleanup.change);
        if !self.diff {
            change.write(&analysis.workspace.top)?;
            change.files.keys().try_for_each(|path| {
                writeln!(
                    text,
                    "{} {path}",
                    if change.deletes(path) {
                        "Deleted"
                    } else {
                        "Edited"
                    }
                )
            })?;
        }
        if change.files.is_empty() {
            text += "Nothing was changed.\n";
        }
        cleanup
            .kept
            .iter()
            .try_for_each(|kept| writeln!(text, "Kept in {kept}"))?;
        cleanup
            .warnings
            .iter()
            .try_for_each(|warning| writeln!(text, "warning: {warning}"))?;
        match self.diff {
            true => {
                terminal::print_bytes(&change.exact_diff()).map(|()| terminal::remark(&text))?
            }
            false => terminal::print(&text)?,
        }
        Ok(if cleanup.refused {
            Exit::Findings
        } else {
            Exit::Done
        })
    }
}
