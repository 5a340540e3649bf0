//! The top-level steps of `regraft github`.
//!
//! [`run`] reads the workflow's event, selects the commits to compare, and runs the analysis.
//! [`Publisher`] then writes the step outputs, posts to GitHub as the mode requires, and writes the
//! job summary. The CLI derives the exit status from the returned report.

use anyhow::{Result, bail};

use super::api::Api;
use super::checkout::Checkout;
use super::comment::Identity;
use super::context::{Event, Pull, WorkflowContext};
use super::migrations::Migrations;
use super::notices::{Notices, describe_failure};
use super::posting::{Posting, Push};
use super::revisions::{NamedBases, Revisions};
use super::touched::TouchedDirectories;
use super::{Mode, Request, outputs, runner, setup};
use crate::analysis::{Analysis, Checked};
use crate::commands::mask_patches;
use crate::commands::rollout::verify;
use crate::patch::Journal;
use crate::report::markdown::{self, Frame, SUMMARY_BYTES};
use crate::report::secrets::Secrets;
use crate::report::{Report, format_count};
use crate::workspace::{FailOn, Workspace, git};

/// The report and the failure threshold, which together determine the exit status.
pub(crate) struct RunResult {
    pub report: Report,
    pub fail_on: Option<FailOn>,
}

/// Checks the commit that the workflow's event refers to, and publishes the results according to
/// `request.mode`.
pub(crate) fn run(request: &Request) -> Result<RunResult> {
    let context = WorkflowContext::from_environment()?;
    let migration_base = match request.mode {
        Mode::PullRequest => Some(branch_to_migrate(&context)?),
        Mode::Comment | Mode::Commit => None,
    };
    let api = Api::new(&context)?;

    git::allow_fetching();
    let workspace = Workspace::open(&request.paths)?;
    Journal::ensure_no_interrupted_write(&workspace.top)?;
    let identity = Identity {
        author: request.author.clone(),
        key: setup::run_key(&workspace, request),
    };
    let checkout = Checkout {
        top: &workspace.top.clone(),
        context: &context,
        api: &api,
    };

    let revisions = find_revisions(&checkout, &workspace, request)?;
    let analysis = setup::open_analysis(&checkout, workspace, &revisions, &request.flags)?;
    let secrets = runner::mask_in_log(analysis.secrets());
    let checked = analyze_and_verify_plans(&analysis, request)?;

    let publisher = Publisher {
        request,
        checkout: &checkout,
        identity: &identity,
        revisions: &revisions,
        analysis: &analysis,
        checked: &checked,
        masked: checked.report.masked(secrets),
        secrets,
    };
    publisher.publish(migration_base)?;

    Ok(RunResult {
        report: checked.report,
        fail_on: analysis.config.fail_on,
    })
}

/// Returns the branch that the workflow runs on, which migration pull requests will target. Fails
/// if the event has no such branch.
fn branch_to_migrate(context: &WorkflowContext) -> Result<&str> {
    // `Event::Other` includes `schedule` and `workflow_dispatch`.
    if matches!(context.event, Event::Other | Event::Push { .. })
        && let Some(branch) = &context.branch
    {
        return Ok(branch);
    }
    bail!(
        "mode `pull-request` needs a branch, and this `{}` has none. \
         Use schedule or workflow_dispatch",
        context.event_name
    )
}

fn find_revisions(
    checkout: &Checkout,
    workspace: &Workspace,
    request: &Request,
) -> Result<Revisions> {
    // Reading `base` from the checkout's `regraft.toml` is safe. Whenever that file is untrusted,
    // the event provides a base, which takes precedence.
    let configured_base = workspace.config().ok().and_then(|config| config.base);
    let named_bases = NamedBases {
        flag: request.flags.base.as_deref(),
        file: configured_base.as_deref(),
    };
    Revisions::find(checkout, request.mode, &named_bases)
}

/// Runs the analysis, and adds a verdict for each plan that the user asked to verify.
fn analyze_and_verify_plans(analysis: &Analysis, request: &Request) -> Result<Checked> {
    let mut checked = analysis.check();

    let mut verdicts = Vec::new();
    for plan in &request.plans {
        verdicts.push(verify::check_plan(
            plan,
            &request.allowed,
            analysis.catalog(),
        )?);
    }
    checked.report.verdicts = verdicts;
    Ok(checked)
}

/// Publishes the results of a check to the Actions runner and to GitHub.
struct Publisher<'a> {
    request: &'a Request,
    checkout: &'a Checkout<'a>,
    identity: &'a Identity,
    revisions: &'a Revisions,
    analysis: &'a Analysis,
    checked: &'a Checked,
    /// The report with secrets masked.
    masked: Report,
    secrets: &'a Secrets,
}

impl Publisher<'_> {
    /// Writes the outputs, posts to GitHub, and writes the job summary.
    ///
    /// In `pull-request` mode, `migration_base` is the branch that the pull requests target.
    fn publish(&self, migration_base: Option<&str>) -> Result<()> {
        self.write_outputs()?;
        runner::log_report(&self.masked);

        let mut notices = Notices::default();
        for warning in &self.revisions.warnings {
            notices.warn(warning);
        }
        let mut frame = Frame {
            head: self.head_to_show(),
            run_url: self.checkout.context.run_url(),
            ..Frame::default()
        };

        let mut migration_result = Ok(());
        if let Some(pull) = &self.revisions.pull {
            self.post_to_pull(pull, &mut frame, &mut notices);
        } else if let Some(branch) = migration_base {
            migration_result = self.open_migration_pulls(branch, &mut notices);
        } else if self.request.mode == Mode::Commit {
            notices.inform("Nothing was pushed, since this run has no pull request.".to_owned());
        }

        // Write the summary before returning any error, since it is useful even if the pull
        // requests could not be updated.
        self.write_summary(frame, notices)?;
        if let Err(error) = migration_result {
            bail!(describe_failure(
                "The pull requests are not up to date",
                &error,
                &["contents", "pull-requests"]
            ));
        }
        Ok(())
    }

    fn write_outputs(&self) -> Result<()> {
        let allow_unsafe = false;
        let change = self.analysis.fix(self.checked, allow_unsafe).change;
        outputs::write(
            &self.checked.report.with_masked_prose(self.secrets),
            &self.masked,
            &change.exact_diff(),
            &self.identity.key,
        )
    }

    /// Returns the commit id to display in the scorecard.
    fn head_to_show(&self) -> Option<String> {
        if let Some(pull) = &self.revisions.pull {
            return Some(pull.head.sha.to_string());
        }
        let head = self.revisions.checked_commit(self.checkout).ok()?;
        Some(head.to_string())
    }

    fn post_to_pull(&self, pull: &Pull, frame: &mut Frame, notices: &mut Notices) {
        let push = match self.request.mode {
            Mode::Commit => self.prepare_push(notices),
            Mode::Comment | Mode::PullRequest => None,
        };

        let posting = Posting {
            checkout: self.checkout,
            identity: self.identity,
            pull,
            checked_commit: self.revisions.head.as_ref(),
            exact: &self.checked.report,
            masked: &self.masked,
        };
        posting.publish(push, frame, notices);
    }

    /// Combines the patches that `commit` mode may push, or returns `None` if there are none.
    ///
    /// A patch qualifies only if the pull request already changes every root module it affects.
    fn prepare_push(&self, notices: &mut Notices) -> Option<Push> {
        let report = &self.checked.report;
        let changed_files = self.changed_files();
        let touched = TouchedDirectories::new(report, &changed_files);

        let blocked_count = report
            .patches
            .iter()
            .filter(|patch| touched.is_blocked_by_untouched_root(patch))
            .count();
        if blocked_count > 0 {
            notices.inform(format!(
                "Not pushed: {} that would also change roots which this pull request leaves alone.",
                format_count(blocked_count, "patch")
            ));
        }

        if !report.patches.iter().any(|patch| touched.may_push(patch)) {
            return None;
        }
        let fixed = self
            .analysis
            .fix_only(self.checked, &|patch| touched.may_push(patch));
        if fixed.change.files.is_empty() {
            return None;
        }
        Some(Push {
            change: fixed.change,
            patches: mask_patches(fixed.applied, self.secrets),
        })
    }

    /// Lists the files that differ between the base and the head, as the pull request's page does.
    ///
    /// Returns an empty list if git cannot compute the diff. The scorecard alone then determines
    /// which directories count as changed.
    fn changed_files(&self) -> Vec<String> {
        let (Some(base), Some(head)) = (&self.revisions.base, &self.revisions.head) else {
            return Vec::new();
        };
        let listing = self
            .checkout
            .git(&["diff-tree", "-r", "--name-only", "-z", base, head, "--"])
            .unwrap_or_default();
        listing.split_terminator('\0').map(str::to_owned).collect()
    }

    fn open_migration_pulls(&self, base_branch: &str, notices: &mut Notices) -> Result<()> {
        // `Revisions::find` sets the head for every event that `pull-request` mode accepts.
        let Some(base_commit) = &self.revisions.head else {
            return Ok(());
        };

        let migrations = Migrations {
            checkout: self.checkout,
            identity: self.identity,
            analysis: self.analysis,
            checked: self.checked,
            masked: &self.masked,
            base_branch,
            base_commit,
            max_pull_requests: self.request.max_pull_requests,
        };
        migrations.publish(notices)
    }

    /// Writes the annotations, the job summary, and the last line of the log.
    fn write_summary(&self, frame: Frame, notices: Notices) -> Result<()> {
        runner::annotate_findings(&self.masked, notices.warning_count);

        let frame = Frame {
            bytes: SUMMARY_BYTES,
            notices: notices.lines,
            // The summary is shown on the run's own page, so it needs no link to it.
            run_url: None,
            ..frame
        };
        runner::write_summary(&markdown::render_in(&self.masked, &frame))?;
        runner::log_info(&markdown::headline(&self.masked));
        Ok(())
    }
}
