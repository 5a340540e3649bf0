//! Runs the stages of a check in order, from the files of a repository to the report.
//!
//! Start at [`Analysis::run_stages`], which lists the stages. `fix` applies the patches of one
//! check in memory, and then runs the same stages on the result.
//!
//! Throughout this module, the *head* is the checkout, and the *base* is the revision that it is
//! compared with. A *component* is a named set of rules, run in the sandbox. A [`Run`] is the rules
//! evaluated on one tree.

mod base_findings;
mod config_edit;
mod directories;
mod findings;
mod fix;
mod ignore_comments;
mod local_state;
mod majors;
mod merged;
mod options;
mod patching;
mod reporting;
mod secrets;
mod unjudged;
mod upgrade_scope;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::prelude::*;

use crate::model::Model;
use crate::patch::Proposal;
use crate::report::Report;
use crate::rules::{Catalog, ComponentId, Run, Sandbox, View};
use crate::workspace::{Base, Baseline, Config, Tree, Workspace, git};
use config_edit::ConfigEdit;
pub use fix::Fixed;
use majors::UncheckedMajors;
use options::Options;
use reporting::StageResults;

/// A callback that is given the name of a stage, how many items are done, and how many there are.
pub type Progress = Box<dyn Fn(&str, usize, usize) + Send + Sync>;

/// A repository with its configuration and its rules, ready to be checked or fixed.
///
/// This file has the constructors and the order of the stages. Other files add the methods for
/// each stage:
///
/// | File | What its methods do |
/// |---|---|
/// | `directories.rs` | Choose the directories and files to check. |
/// | `findings.rs` | Run the rules, and filter their findings by the configuration. |
/// | `unjudged/mod.rs` | Report changes whose effect on the state cannot be determined. |
/// | `merged.rs` | Check the change as it will be after merging into its target branch. |
/// | `majors.rs` | Find upgrades to a provider's major version that no rule covers. |
/// | `patching.rs` | Expand requested patches into edits, and withhold the harmful ones. |
/// | `upgrade_scope.rs` | Refuse an upgrade that would affect code excluded from the run. |
/// | `base_findings.rs` | Run the rules on the base, to determine which findings are new. |
/// | `reporting/mod.rs` | Build the report from the results of the other stages. |
/// | `reporting/findings.rs` | Convert the rules' findings into the report's. |
/// | `reporting/scorecard.rs` | Add a scorecard row for each directory. |
/// | `reporting/not_inspected.rs` | List the code that could not be inspected. |
/// | `reporting/destroys.rs` | List the resources that the change deliberately destroys. |
/// | `config_edit.rs` | Find the findings that an edit of `regraft.toml` silences. |
/// | `secrets.rs` | Find the secret values that no report may show. |
/// | `fix.rs` | Apply patches in memory and check the result, for `regraft fix`. |
pub struct Analysis {
    pub workspace: Workspace,
    pub config: Config,
    pub progress: Progress,
    options: Options,
    /// The rules, run on the checkout.
    run: Arc<Run>,
    /// The base revision, or the reason why there is none.
    baseline: Baseline,
    /// The rules, run on the base revision.
    base_run: Option<Run>,
    /// The change's edit of `regraft.toml`, if there is one.
    config_edit: Option<ConfigEdit>,
}

/// The report on one tree, with what `fix` needs to apply its patches.
pub struct Checked {
    pub report: Report,
    run: Arc<Run>,
    /// The edits behind each of the report's patches, in the same order.
    proposals: Vec<Proposal>,
    majors: UncheckedMajors,
}

impl Checked {
    /// Returns the model of the tree that was checked.
    pub fn model(&self) -> &Model {
        &self.run.view.model
    }
}

impl Analysis {
    /// Checks the checkout, and makes a patch for each finding that can have one.
    pub fn check(&self) -> Checked {
        let mut checked = self.run_stages(self.run.clone());

        let hidden = self.silenced_by_config_edit(&checked.report);
        checked.report.add_silenced(hidden);
        checked
    }

    /// Runs each stage once on the tree of `run`, which is the checkout or a patched copy of it.
    fn run_stages(&self, run: Arc<Run>) -> Checked {
        // 1. Run the rules on each directory in scope.
        let directories = self.directories_to_check(&run);
        let mut findings = self.run_rules(&run, &directories);

        // 2. Look for what can block a patch: new callers on the target branch, and major versions
        // of providers that no rule covers.
        let merged = self.merge_with_target(&run);
        let majors = self.find_unchecked_majors(&run);

        // 3. Turn the patch that a rule asks for into exact edits, or into a refusal.
        let edit_sets = self.expand_patches(&run, &mut findings.reported, merged.as_ref(), &majors);

        // 4. Group the edits, try them in memory, and withhold those that would do harm.
        let proposals = self.group_and_vet_patches(&run, &mut findings.reported, edit_sets);

        // 5. Compare the findings with those of the base, and write the report.
        let report = self.build_report(&StageResults {
            run: &run,
            directories: &directories,
            findings: &findings,
            merged: merged.as_ref(),
            majors: &majors,
            proposals: &proposals,
        });

        Checked {
            report,
            run,
            proposals,
            majors,
        }
    }

    /// Creates an analysis from `regraft.toml` and the flags, using git to find the base revision.
    pub fn open(workspace: Workspace, flags: Config) -> Result<Self> {
        let config = workspace.config()?.overlay(flags.clone());
        if config.base.is_some() {
            // An explicit base allows git to fetch that revision's missing files, as
            // `git diff BASE` does.
            git::allow_fetching();
        }
        let baseline = Baseline::find(&workspace, config.base.as_deref())?;

        let mut analysis = Self::with_baseline(workspace, config, baseline)?;
        analysis.detect_config_edit(flags);
        Ok(analysis)
    }

    /// Prepares an analysis for a caller that has no branches. `base` is a commit and its files.
    pub fn with_base_commit(
        workspace: Workspace,
        config: Config,
        base: Option<(String, Tree)>,
    ) -> Result<Self> {
        let base = base.map(|(commit, tree)| Base::new(commit, tree));
        Self::with_baseline(workspace, config, Baseline { base, note: None })
    }

    /// Prepares an analysis for a caller that has found the base itself.
    pub fn with_baseline(workspace: Workspace, config: Config, baseline: Baseline) -> Result<Self> {
        let sandbox = Sandbox::load(&config.rule, Some(&workspace.top))?;
        Self::in_sandbox(Arc::new(sandbox), workspace, config, baseline)
    }

    /// Prepares an analysis for a caller that has loaded the rules which `config` names.
    pub fn in_sandbox(
        sandbox: Arc<Sandbox>,
        workspace: Workspace,
        config: Config,
        baseline: Baseline,
    ) -> Result<Self> {
        let analysis = Self::load(sandbox, workspace, config, baseline)?;
        options::check_directories(&analysis.config, &analysis.run.view.model)?;
        Ok(analysis)
    }

    /// Builds the models of the checkout and of the base.
    fn load(
        sandbox: Arc<Sandbox>,
        workspace: Workspace,
        config: Config,
        baseline: Baseline,
    ) -> Result<Self> {
        let options = Options::new(&config, &sandbox.catalog, &workspace, &baseline)?;

        let facts = &options.facts;
        let model = Arc::new(Model::build(workspace.tree.clone(), facts.clone(), None));
        let mut base_model = None;
        if let Some(base) = &baseline.base {
            let built = Model::build(base.tree.clone(), facts.clone(), Some(&model));
            base_model = Some(Arc::new(built));
        }

        let view = View {
            model,
            base: base_model.clone(),
            origin: None,
            catalog: sandbox.catalog.clone(),
            settings: config.set.clone(),
        };
        let run = Arc::new(Run::new(sandbox, view));
        let base_run = base_model.map(|model| run.for_model(model, None));

        Ok(Self {
            workspace,
            config,
            progress: Box::new(|_, _, _| {}),
            options,
            run,
            baseline,
            base_run,
            config_edit: None,
        })
    }

    /// Returns the descriptions of the loaded components.
    pub fn catalog(&self) -> &Catalog {
        &self.run.view.catalog
    }

    /// Returns the run of the rules on the checkout.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Returns the model of the base revision, if there is one.
    fn base_model(&self) -> Option<&Model> {
        self.run.view.base.as_deref()
    }

    /// Returns the name of a component.
    fn component_name(&self, component: ComponentId) -> &str {
        &self.catalog()[component].description.name
    }

    /// Calls `work` in parallel with each item and its index, and shows the progress of `stage`.
    fn map_with_progress<I: Sync, O: Send>(
        &self,
        stage: &str,
        items: &[I],
        work: impl Fn(usize, &I) -> O + Sync,
    ) -> Vec<O> {
        let finished = AtomicUsize::new(0);
        items
            .par_iter()
            .enumerate()
            .map(|(index, item)| {
                let result = work(index, item);
                let done = finished.fetch_add(1, Ordering::Relaxed) + 1;
                (self.progress)(stage, done, items.len());
                result
            })
            .collect()
    }
}
