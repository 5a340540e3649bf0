//! Runs the stages in order, and repeats them for `fix`.

mod configuration;
mod findings;
mod gaps;
mod left_out;
mod local_state;
mod majors;
mod mentions;
mod merged;
mod options;
mod promises;
mod redeployed;
mod scorecard;
mod secrets;
mod silence;
mod unjudged;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::prelude::*;

use crate::model::Model;
use crate::patch::{self, EditSet, Expander, FileChanges, Proposal};
use crate::report::{self, Report, Safety, Silencer};
use crate::rules::wit::results::{Fix, Severity};
use crate::rules::{Catalog, Run, Sandbox, View};
use crate::workspace::{Base, Baseline, Config, File, Tree, Workspace, git, path};
use findings::Found;
use majors::UncheckedMajors;
use options::Options;

const MOST_ROUNDS: usize = 10;
const ENGINE_UPGRADE: &str = "terraform/upgrade";

/// Takes what is being done, how much of it is done, and how much there is.
pub type Progress = Box<dyn Fn(&str, usize, usize) + Send + Sync>;

pub struct Analysis {
    pub workspace: Workspace,
    pub config: Config,
    pub progress: Progress,
    options: Options,
    /// On the checkout.
    run: Arc<Run>,
    baseline: Baseline,
    /// The rules on the base.
    base: Option<Run>,
    /// What the change does to `regraft.toml`.
    edit: Option<configuration::Edit>,
}

pub struct Checked {
    pub report: Report,
    run: Arc<Run>,
    /// In the order of the report's patches.
    proposals: Vec<Proposal>,
    majors: UncheckedMajors,
}

pub struct Fixed {
    /// Everything that was applied, against the checkout. Nothing is written yet.
    pub change: FileChanges,
    pub applied: Vec<report::Patch>,
    /// How many findings those patches mend.
    pub mended: usize,
    /// On the result.
    pub checked: Checked,
}

impl Checked {
    /// The tree that was checked.
    pub fn model(&self) -> &Model {
        &self.run.view.model
    }
}

impl Analysis {
    /// Lays the flags over `regraft.toml`, and asks git for the base.
    pub fn open(workspace: Workspace, flags: Config) -> Result<Self> {
        let config = workspace.config()?.overlay(flags.clone());
        if config.base.is_some() {
            // Naming a base asks for its files, as `git diff BASE` does.
            git::allow_fetching();
        }
        let baseline = Baseline::find(&workspace, config.base.as_deref())?;
        let mut analysis = Self::since(workspace, config, baseline)?;
        analysis.compare_own_configuration(flags);
        Ok(analysis)
    }

    /// `base` is a commit and its files, for a caller that has no branches.
    pub fn against(
        workspace: Workspace,
        config: Config,
        base: Option<(String, Tree)>,
    ) -> Result<Self> {
        let base = base.map(|(commit, tree)| Base::new(commit, tree));
        Self::since(workspace, config, Baseline { base, note: None })
    }

    /// For a caller that has found the base itself.
    pub fn since(workspace: Workspace, config: Config, baseline: Baseline) -> Result<Self> {
        let analysis = Self::build(workspace, config, baseline)?;
        options::check_directories(&analysis.config, &analysis.run.view.model)?;
        Ok(analysis)
    }

    fn build(workspace: Workspace, config: Config, baseline: Baseline) -> Result<Self> {
        let sandbox = Arc::new(Sandbox::load(&config.rule, Some(&workspace.top))?);
        let mut options = Options::new(&config, &sandbox.catalog, &workspace)?;
        if let Some(facts) = Arc::get_mut(&mut options.facts) {
            facts.base_is_implied = baseline.base.as_ref().is_some_and(|base| base.is_implied);
        }
        let model = Arc::new(Model::build(
            workspace.tree.clone(),
            options.facts.clone(),
            None,
        ));
        let tree = baseline.base.as_ref().map(|base| base.tree.clone());
        let base =
            tree.map(|tree| Arc::new(Model::build(tree, options.facts.clone(), Some(&model))));
        let view = View {
            model,
            base: base.clone(),
            origin: None,
            catalog: sandbox.catalog.clone(),
            settings: config.set.clone(),
        };
        let run = Arc::new(Run::new(sandbox, view));
        let base = base.map(|base| run.on(base, None));
        Ok(Self {
            workspace,
            config,
            progress: Box::new(|_, _, _| {}),
            options,
            run,
            baseline,
            base,
            edit: None,
        })
    }

    pub fn catalog(&self) -> &Catalog {
        &self.run.view.catalog
    }

    /// The rules on the checkout.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The base revision, if there is one.
    pub fn base(&self) -> Option<&Model> {
        self.run.view.base.as_deref()
    }

    pub fn check(&self) -> Checked {
        let mut checked = self.check_run(self.run.clone());
        let hidden = self.silenced_by_configuration(&checked.report);
        checked.report.add_silenced(hidden);
        checked
    }

    /// Applies patches in memory until the rules find no more.
    pub fn fix(&self, checked: &Checked, allow_unsafe: bool) -> Fixed {
        self.fix_only(checked, &|patch| {
            allow_unsafe || patch.safety != Safety::Unsafe
        })
    }

    pub fn fix_only(&self, checked: &Checked, wanted: &dyn Fn(&report::Patch) -> bool) -> Fixed {
        let (mut texts, mut applied, mut mended) = (BTreeMap::new(), Vec::new(), 0);
        let mut latest: Option<Checked> = None;
        for _ in 0..MOST_ROUNDS {
            let current = latest.as_ref().unwrap_or(checked);
            let chosen = compatible(current, wanted);
            let units: Vec<&EditSet> = chosen
                .iter()
                .flat_map(|(_, proposal)| &proposal.units)
                .collect();
            let Some(round) = patch::render(current.model(), &units)
                .ok()
                .filter(|round| !round.is_empty())
            else {
                break;
            };
            applied.extend(chosen.iter().map(|(patch, _)| (*patch).clone()));
            mended += units.iter().map(|unit| unit.findings.len()).sum::<usize>();
            let run = current.run.after(
                current.model().patched(&round),
                units.iter().any(|unit| unit.upgrades),
            );
            texts.extend(round);
            latest = Some(self.check_run(Arc::new(run)));
        }

        let mut result = latest.unwrap_or_else(|| self.check_run(self.run.clone()));
        let hidden = checked
            .report
            .silenced
            .iter()
            .filter(|it| it.by == Silencer::Configuration);
        result.report.add_silenced(hidden.cloned());
        // What stood in a plan's way may have been mended by another patch.
        promises::qualify_applied(&mut applied, &result.run, &result.report, &result.majors);
        Fixed {
            change: FileChanges::new(&self.workspace.tree, texts),
            applied,
            mended,
            checked: result,
        }
    }

    /// Whether a path is in scope and not excluded.
    fn reports_on(&self, path: &str) -> bool {
        self.workspace.covers(path) && !self.options.excludes(path)
    }

    /// The directories in scope that any component may care about.
    fn directories(&self, run: &Run) -> Vec<String> {
        let model = &run.view.model;
        // Read here on all cores, since a component's search for markers runs on one.
        self.candidates(model)
            .into_par_iter()
            .for_each(|(_, file)| _ = file.text());
        let by_pattern = self
            .catalog()
            .components
            .iter()
            .any(|component| component.interests.has_patterns());
        let with_files = by_pattern
            .then(|| model.tree.iter().map(|(file, _)| path::parent(file)))
            .into_iter()
            .flatten();
        let mut all: BTreeSet<&str> = model
            .directories
            .keys()
            .map(String::as_str)
            .chain(with_files)
            .chain(run.shared_folders())
            .collect();
        all.extend(
            model
                .all_units()
                .map(|unit| unit.folder.as_str())
                .chain(model.stack_folders()),
        );
        all.into_iter()
            .filter(|directory| {
                self.workspace.covers(directory) && !crate::workspace::is_installed(directory)
            })
            .map(str::to_owned)
            .collect()
    }

    /// The files that may make a component check the whole repository.
    fn candidates<'m>(&self, model: &'m Model) -> Vec<(&'m str, &'m Arc<File>)> {
        let reaches = || {
            self.catalog()
                .components
                .iter()
                .filter_map(|it| it.interests.repository.as_ref())
        };
        let files: Vec<_> = model.tree.iter().collect();
        files
            .into_par_iter()
            .filter(|(path, file)| reaches().any(|reach| reach.is_candidate(path, file)))
            .collect()
    }

    /// Maps in parallel, and shows progress.
    fn each<I: Sync, O: Send>(
        &self,
        what: &str,
        items: &[I],
        work: impl Fn(usize, &I) -> O + Sync,
    ) -> Vec<O> {
        let done = AtomicUsize::new(0);
        let step = |(index, item)| {
            let result = work(index, item);
            (self.progress)(what, done.fetch_add(1, Ordering::Relaxed) + 1, items.len());
            result
        };
        items.par_iter().enumerate().map(step).collect()
    }

    fn check_run(&self, run: Arc<Run>) -> Checked {
        let directories = self.directories(&run);
        let all = self.each("Checking", &directories, |_, directory| {
            self.found_in(&run, directory, directory)
        });
        let (silenced, mut found): (Vec<Found>, Vec<Found>) = all
            .into_iter()
            .flatten()
            .partition(|it| it.silenced.is_some());
        let (merged, majors) = (self.merged(&run), self.unchecked_majors(&run));
        let expander = Expander::new(&run, &self.workspace);
        let expanded = self.each("Patching", &found, |index, it| match &it.finding.fix {
            Fix::Patch(patch) if it.blocked.is_none() => {
                Some(expander.expand(index, &it.finding, it.component, &it.directory, patch))
            }
            _ => None,
        });
        let mut units = Vec::new();
        for (found, (result, details)) in found
            .iter_mut()
            .zip(expanded)
            .filter_map(|(found, expanded)| Some((found, expanded?)))
        {
            found.details = details;
            let objection = |unit: &EditSet| {
                let of_merge = merged
                    .as_ref()
                    .and_then(|merged| merged.objection(&run.view.model, unit));
                of_merge.or_else(|| self.left_out_of_upgrade(&run, unit, found.component))
            };
            match result.and_then(|unit| objection(&unit).map_or(Ok(unit), Err)) {
                Ok(mut unit) => {
                    majors::doubt(
                        &mut unit,
                        &self.catalog().components[found.component].interests,
                        &majors,
                    );
                    units.push(unit);
                }
                Err(blocked) => found.blocked = Some(blocked),
            }
        }
        let findings = found
            .iter()
            .map(|found| (found.directory.as_str(), &found.finding));
        patch::check_changed_values(&run.view.model, findings, &mut units);
        let errors = found
            .iter()
            .enumerate()
            .filter(|(_, it)| it.finding.severity == Severity::Error);
        let errors: Vec<_> = errors
            .map(|(finding, it)| patch::Failure {
                finding,
                component: &self.catalog().components[it.component].description.name,
                directory: &it.directory,
            })
            .collect();
        (self.progress)("Guarding", 0, units.len());
        let (proposals, withheld) = patch::propose(&run, units, &errors);
        withheld
            .into_iter()
            .for_each(|(index, blocked)| found[index].blocked = Some(blocked));
        let gathered = findings::Gathered {
            directories,
            found,
            silenced,
            merged,
            majors: &majors,
        };
        Checked {
            report: self.report(&run, gathered, &proposals),
            run,
            proposals,
            majors,
        }
    }
}

/// The wanted patches that pass the guard together. The rest are made again in the next round.
fn compatible<'c>(
    checked: &'c Checked,
    wanted: &dyn Fn(&report::Patch) -> bool,
) -> Vec<(&'c report::Patch, &'c Proposal)> {
    let mut chosen: Vec<_> = checked
        .report
        .patches
        .iter()
        .zip(&checked.proposals)
        .filter(|(patch, _)| wanted(patch))
        .collect();
    // The engine's upgrade goes first: other rules read code by today's meaning, and their edits would hide its age.
    if chosen.iter().any(|(patch, _)| patch.rule == ENGINE_UPGRADE) {
        chosen.retain(|(patch, _)| patch.rule == ENGINE_UPGRADE);
    }
    // Groups share no directory, and each patch has passed alone.
    let shares_group = chosen
        .windows(2)
        .any(|pair| pair[0].1.group == pair[1].1.group);
    if shares_group
        && !patch::objections(
            &checked.run,
            &chosen
                .iter()
                .flat_map(|(_, it)| &it.units)
                .collect::<Vec<_>>(),
        )
        .is_empty()
    {
        chosen.dedup_by_key(|(_, proposal)| &proposal.group);
    }
    chosen
}
