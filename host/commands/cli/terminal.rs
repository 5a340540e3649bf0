//! Terminal output for all commands.
//!
//! Results are printed to stdout. Logs, remarks and the progress bar are printed to stderr, so that
//! stdout can be piped to another program.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::analysis::Progress;
use crate::commands::github::runner::Log;

/// How long to wait before showing the progress bar, so that short runs have none.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);
const JSON_BUFFER_BYTES: usize = 64 * 1024;

static PROGRESS_BAR: OnceLock<ProgressBar> = OnceLock::new();

/// Starts logging to stderr. `verbosity` is the count of `-v`, which overrules `REGRAFT_LOG`.
pub(super) fn start_logs(verbosity: u8) -> Result<()> {
    let filter = match verbosity {
        0 => log_filter_from_environment()?,
        1 => regraft_log_filter(LevelFilter::DEBUG),
        _ => regraft_log_filter(LevelFilter::TRACE),
    };
    let layer = fmt::layer()
        .with_writer(|| Log)
        .with_ansi(io::stderr().is_terminal())
        .with_timer(fmt::time::uptime());

    tracing_subscriber::registry()
        .with(layer)
        .with(filter)
        .init();
    Ok(())
}

/// Reads `REGRAFT_LOG`, which is a level, or a list of `TARGET=LEVEL`.
fn log_filter_from_environment() -> Result<Targets> {
    let text = std::env::var("REGRAFT_LOG").unwrap_or_default();
    if text.is_empty() {
        return Ok(regraft_log_filter(LevelFilter::WARN));
    }
    if let Ok(level) = text.parse() {
        return Ok(regraft_log_filter(level));
    }

    // Without `=`, a misspelled level would be taken for the name of a target.
    if text.contains('=')
        && let Ok(targets) = text.parse()
    {
        return Ok(targets);
    }
    bail!("REGRAFT_LOG is `{text}`. Use error, warn, info, debug or trace.")
}

/// Returns a filter that enables regraft's logs at `level`, and none from its dependencies.
fn regraft_log_filter(level: LevelFilter) -> Targets {
    Targets::new().with_target("regraft", level)
}

/// Returns the callback that shows an analysis' progress. It draws only if stderr is a terminal.
pub(super) fn progress() -> Progress {
    let started = Instant::now();
    Box::new(move |stage, done, total| show_progress(started, stage, done, total))
}

fn show_progress(started: Instant, stage: &str, done: usize, total: usize) {
    if done == 0 || done == total {
        tracing::debug!("{stage}: {done} of {total}");
    }

    if started.elapsed() > PROGRESS_DELAY && io::stderr().is_terminal() {
        let bar = PROGRESS_BAR.get_or_init(new_progress_bar);
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(stage.to_owned());
    }
}

fn new_progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:10} {bar:30} {pos}/{len}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(0).with_style(style)
}

/// Prints human-readable text to stdout. Color codes are removed unless stdout is a terminal.
pub(super) fn print(text: &str) -> Result<()> {
    write_bytes(anstream::stdout().lock(), text.as_bytes())
}

/// Prints machine-readable text to stdout, byte for byte.
pub(super) fn print_exact(text: &str) -> Result<()> {
    print_bytes(text.as_bytes())
}

pub(super) fn print_bytes(bytes: &[u8]) -> Result<()> {
    write_bytes(io::stdout().lock(), bytes)
}

/// Prints a value as JSON, without building the whole text first.
pub(super) fn print_json(value: &impl Serialize) -> Result<()> {
    let out = BufWriter::with_capacity(JSON_BUFFER_BYTES, io::stdout().lock());
    write_and_flush(out, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Prints a human-readable message to stderr, ignoring write errors.
pub(super) fn eprint(text: &str) {
    let _ = write_bytes(anstream::stderr().lock(), text.as_bytes());
}

fn write_bytes(out: impl Write, bytes: &[u8]) -> Result<()> {
    write_and_flush(out, |out| out.write_all(bytes))
}

/// Clears the progress bar, and then writes.
fn write_and_flush<W: Write>(
    mut out: W,
    write: impl FnOnce(&mut W) -> io::Result<()>,
) -> Result<()> {
    if let Some(bar) = PROGRESS_BAR.get() {
        bar.finish_and_clear();
    }

    match write(&mut out).and_then(|()| out.flush()) {
        // A closed pipe is not an error: a reader such as `head` may exit early.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("Cannot write the result"),
    }
}
