//! One run, from the event to the exit status.

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};

use super::api::Api;
use super::checkout::Checkout;
use super::comment::Identity;
use super::context::{Context, Event};
use super::groups::Group;
use super::migrations::Migrations;
use super::posting::{Notices, Posting, Push, failed};
use super::subject::{Bases, Subject};
use super::touched::Touched;
use super::{Mode, digest, outputs, runner, trust};
use crate::analysis::{Analysis, Checked};
use crate::commands::rollout::verify;
use crate::report::markdown::{self, Frame, SUMMARY_BYTES};
use crate::report::secrets::Secrets;
use crate::report::{Report, counted};
use crate::workspace::{Base, Baseline, Config, FailOn, Workspace, git, path};

/// Enough of a commit's id for a command that a person copies.
const SHORT_ID: usize = 12;

pub struct Request {
    pub paths: Vec<PathBuf>,
    pub flags: Config,
    pub mode: Mode,
    pub most_pull_requests: usize,
    pub author: String,
    /// Plans to judge, and the changes to pass over in them.
    pub plans: Vec<PathBuf>,
    pub allowed: Vec<String>,
}

/// Gives what the exit status depends on.
pub fn run(request: &Request) -> Result<(Report, Option<FailOn>)> {
    let context = Context::from_environment()?;
    let target = (request.mode == Mode::PullRequest)
        .then(|| target_branch(&context))
        .transpose()?;
    let api = Api::new(&context)?;
    git::allow_fetching();
    let workspace = Workspace::open(&request.paths)?;
    crate::patch::Journal::ensure_whole(&workspace.top)?;
    let identity = Identity {
        author: request.author.clone(),
        key: key(&workspace, request),
    };
    let top = workspace.top.clone();
    let checkout = Checkout {
        top: &top,
        context: &context,
        api: &api,
    };

    // Where the file is not to be trusted, the event always gives a base.
    let file = workspace.config().ok().and_then(|config| config.base);
    let bases = Bases {
        flag: request.flags.base.as_deref(),
        file: file.as_deref(),
    };
    let subject = Subject::of(&checkout, request.mode, &bases)?;
    let analysis = open(&checkout, workspace, &subject, request.flags.clone())?;
    let secrets = runner::hide(analysis.secrets());
    let mut checked = analysis.check();
    let verdicts = request
        .plans
        .iter()
        .map(|plan| verify::judge(plan, &request.allowed, analysis.catalog()));
    checked.report.verdicts = verdicts.collect::<Result<_>>()?;
    let change = analysis.fix(&checked, false).change;
    let (exact, masked) = (&checked.report, &checked.report.masked(secrets));
    outputs::write(
        &exact.with_masked_prose(secrets),
        masked,
        &change.exact_diff(),
        &identity.key,
    )?;
    runner::log(masked);

    let mut notices = Notices::default();
    subject
        .warnings
        .iter()
        .for_each(|warning| notices.warn(warning));
    let head = subject
        .pull
        .as_ref()
        .map(|pull| pull.head.sha.clone())
        .or(subject.commit.clone());
    let head = head
        .or_else(|| checkout.head().ok())
        .map(|commit| commit.to_string());
    let mut frame = Frame {
        head,
        run_url: context.run_url(),
        ..Frame::default()
    };
    let commit = subject.commit.as_ref();
    let mut outcome = Ok(());
    if let Some(pull) = &subject.pull {
        let push = (request.mode == Mode::Commit)
            .then(|| {
                to_push(
                    &analysis,
                    &checked,
                    &changed_files(&checkout, &subject),
                    secrets,
                    &mut notices,
                )
            })
            .flatten();
        let posting = Posting {
            checkout: &checkout,
            identity: &identity,
            pull,
            commit,
            exact,
            masked,
        };
        posting.publish(push, &mut frame, &mut notices);
    } else if let Some((base, commit)) = target.zip(commit) {
        let fix = &|group: &Group| {
            analysis
                .fix_only(&checked, &|patch| group.wants(patch))
                .change
        };
        let (checkout, identity, limit) = (&checkout, &identity, request.most_pull_requests);
        let migrations = Migrations {
            checkout,
            identity,
            base,
            commit,
            report: masked,
            limit,
            fix,
        };
        outcome = migrations.publish(&mut |line| notices.say(line));
    } else if request.mode == Mode::Commit {
        notices.say("Nothing was pushed, since this run has no pull request.".to_owned());
    }

    runner::annotate_findings(masked, notices.warnings);
    let frame = Frame {
        bytes: SUMMARY_BYTES,
        notices: notices.lines,
        run_url: None,
        ..frame
    };
    runner::write_summary(&markdown::render_in(masked, &frame))?;
    runner::say(&markdown::verdict(masked));
    let permissions = ["contents", "pull-requests"];
    outcome.map_err(|error| {
        anyhow!(failed(
            "The pull requests are not up to date",
            &error,
            &permissions
        ))
    })?;
    Ok((checked.report, analysis.config.fail_on))
}

/// As the pull request's page lists them. Where git cannot tell, the scorecard alone says what is touched.
fn changed_files(checkout: &Checkout, subject: &Subject) -> Vec<String> {
    let Some((base, head)) = subject.base.as_ref().zip(subject.commit.as_ref()) else {
        return Vec::new();
    };
    let listing = checkout
        .git(&["diff-tree", "-r", "--name-only", "-z", base, head, "--"])
        .unwrap_or_default();
    listing.split_terminator('\0').map(str::to_owned).collect()
}

/// The patches of the roots that the pull request touches.
fn to_push(
    analysis: &Analysis,
    checked: &Checked,
    changed: &[String],
    secrets: &Secrets,
    notices: &mut Notices,
) -> Option<Push> {
    let touched = Touched::of(&checked.report, changed.iter().map(String::as_str));
    let shared = checked
        .report
        .patches
        .iter()
        .filter(|patch| touched.shares(patch))
        .count();
    if shared > 0 {
        let patches = counted(shared, "patch");
        notices
            .say(format!("Not pushed: {patches} that would also change roots which this pull request leaves alone."));
    }
    if !checked
        .report
        .patches
        .iter()
        .any(|patch| touched.owns(patch))
    {
        return None;
    }
    let fixed = analysis.fix_only(checked, &|patch| touched.owns(patch));
    let patches = Report {
        patches: fixed.applied,
        ..Report::default()
    }
    .masked(secrets)
    .patches;
    (!fixed.change.files.is_empty()).then_some(Push {
        change: fixed.change,
        patches,
    })
}

fn target_branch(context: &Context) -> Result<&str> {
    let branch = context
        .branch
        .as_deref()
        .filter(|_| matches!(context.event, Event::Other | Event::Push(_)));
    branch.with_context(|| {
        let event = &context.event_name;
        format!("mode `pull-request` needs a branch, and this `{event}` has none. Use schedule or workflow_dispatch")
    })
}

/// Reads the files, the configuration and the rules from where the event allows.
fn open(
    checkout: &Checkout,
    mut workspace: Workspace,
    subject: &Subject,
    flags: Config,
) -> Result<Analysis> {
    if let Some(commit) = &subject.commit {
        workspace.tree = git::tree_of(checkout.top, commit)?.with_installed_of(&workspace.tree);
    }
    let baseline = baseline(checkout, &workspace, subject)?;
    let file = subject.trusted.as_ref().map_or_else(
        || workspace.config(),
        |commit| trust::config(checkout, commit),
    )?;
    let named = subject.base.as_ref().filter(|_| !subject.base_is_implied);
    let shown = Config {
        base: named.map(|base| base[..SHORT_ID].to_owned()),
        ..file.overlay(flags.clone())
    };
    let mut config = shown.clone();
    let copies = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    if let Some(commit) = &subject.trusted {
        trust::replace_rules(checkout, commit, &mut config.rule, copies.path())?;
    }
    let mut analysis = Analysis::since(workspace, config, baseline.clone())?;
    if let Some(base) = &baseline.base {
        analysis.compare_configuration(
            &base.tree,
            &baseline,
            subject.trusted.is_none().then_some(flags),
        );
    }
    // The commands in the scorecard name the rules, and not their copies.
    analysis.config = shown;
    Ok(analysis)
}

fn baseline(checkout: &Checkout, workspace: &Workspace, subject: &Subject) -> Result<Baseline> {
    let Some(commit) = &subject.base else {
        return Ok(Baseline::missing(&format!(
            "this `{}` event shows no change",
            checkout.context.event_name
        )));
    };
    let tree = match &subject.commit {
        Some(head) => git::tree_beside(checkout.top, commit, head, &workspace.tree)?,
        None => git::tree_at(checkout.top, commit, &workspace.tree)?,
    };
    let base = Base {
        is_implied: subject.base_is_implied,
        ..Base::new(commit.to_string(), tree)
    };
    Ok(Baseline::of(match &subject.target {
        Some(Ok((name, tip))) => base.merging_into(checkout.top, name, tip),
        Some(Err(cause)) => Base {
            target: Some(Err(cause.clone())),
            ..base
        },
        None => base,
    }))
}

/// The same on every runner for the same paths, rule flags, plans and states.
fn key(workspace: &Workspace, request: &Request) -> String {
    let flags = &request.flags;
    let files = request
        .plans
        .iter()
        .chain(flags.state.iter().map(|(_, file)| file));
    let files: Vec<_> = files
        .map(|file| file.to_string_lossy().replace('\\', "/"))
        .collect();
    let rules = flags
        .rule
        .iter()
        .map(|rule| path::name(&rule.origin.to_string().replace('\\', "/")).to_owned());
    let options = flags
        .set
        .iter()
        .map(|(key, value)| format!("{key}={value}"));
    let (rules, options): (Vec<_>, Vec<_>) = (rules.collect(), options.collect());
    let lists = [
        &workspace.scope,
        &flags.select,
        &flags.ignore,
        &flags.address,
        &flags.engine,
        &flags.to,
        &options,
        &rules,
        &files,
    ];
    digest(
        &lists
            .map(|list| list.join("\n"))
            .each_ref()
            .map(String::as_str),
    )
}
