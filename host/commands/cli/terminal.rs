//! Results go to stdout; logs and progress go to stderr.

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::analysis::Progress;

/// A shorter run shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);

static BAR: OnceLock<ProgressBar> = OnceLock::new();

pub fn start_logs(verbosity: u8) -> Result<()> {
    let targets = match std::env::var("REGRAFT_LOG")
        .ok()
        .filter(|text| verbosity == 0 && !text.is_empty())
    {
        Some(text) => match text.parse::<LevelFilter>() {
            Ok(level) => Targets::new().with_target("regraft", level),
            Err(_) => text
                .parse()
                .ok()
                .filter(|_| text.contains('='))
                .with_context(|| {
                    format!("REGRAFT_LOG is `{text}`. Use error, warn, info, debug or trace.")
                })?,
        },
        None => Targets::new().with_target(
            "regraft",
            [LevelFilter::WARN, LevelFilter::DEBUG]
                .get(usize::from(verbosity))
                .copied()
                .unwrap_or(LevelFilter::TRACE),
        ),
    };
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(|| crate::commands::github::runner::Log)
        .with_ansi(std::io::stderr().is_terminal());
    tracing_subscriber::registry()
        .with(layer.with_timer(tracing_subscriber::fmt::time::uptime()))
        .with(targets)
        .init();
    Ok(())
}

/// Draws nothing unless stderr is a terminal.
pub fn progress() -> Progress {
    let started = Instant::now();
    Box::new(move |what, done, total| {
        if done == total || done == 0 {
            tracing::debug!("{what}: {done} of {total}");
        }
        if started.elapsed() > PATIENCE && std::io::stderr().is_terminal() {
            let style = || {
                ProgressStyle::with_template("{msg:10} {bar:30} {pos}/{len}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
            };
            let bar = BAR.get_or_init(|| ProgressBar::new(0).with_style(style()));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(what.to_owned());
        }
    })
}

/// Keeps colours only on a terminal.
pub fn print(text: &str) -> Result<()> {
    write_to(anstream::stdout().lock(), text)
}

pub fn print_exact(text: &str) -> Result<()> {
    write_to(std::io::stdout().lock(), text)
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    write_with(std::io::stdout().lock(), |out| out.write_all(bytes))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    write_with(
        BufWriter::with_capacity(1 << 16, std::io::stdout().lock()),
        |out| {
            serde_json::to_writer_pretty(&mut *out, value)?;
            writeln!(out)
        },
    )
}

/// For a person, beside results that are for a program.
pub fn remark(text: &str) {
    let _ = write_to(anstream::stderr().lock(), text);
}

fn write_to(out: impl Write, text: &str) -> Result<()> {
    write_with(out, |out| out.write_all(text.as_bytes()))
}

/// A reader that has seen enough, as `head` does, is no error.
fn write_with<W: Write>(
    mut out: W,
    write: impl FnOnce(&mut W) -> std::io::Result<()>,
) -> Result<()> {
    BAR.get()
        .into_iter()
        .for_each(ProgressBar::finish_and_clear);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("Cannot write the result")
        }
        _ => Ok(()),
    }
}
