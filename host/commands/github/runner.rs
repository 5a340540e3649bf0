//! The runner's own channels, which need no token: the log, annotations, the job summary and outputs.

use std::cmp::Reverse;
use std::fs::OpenOptions;
use std::io::{IsTerminal, Write};
use std::sync::OnceLock;

use anyhow::{Context as _, Result};

use super::context::variable;
use crate::report::escape::{log_line, shortened};
use crate::report::secrets::Secrets;
use crate::report::{Report, Severity};

/// The runner shows this many of each level for a step.
const MOST_ANNOTATIONS: usize = 10;
/// It cuts a message at 4,096 characters.
const LONGEST_MESSAGE: usize = 4_000;

static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// Standard error, for logs. A runner reads it apart from standard output, so `stop-commands` cannot guard it.
pub struct Log;

impl Write for Log {
    /// It is given one whole event at a time.
    fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
        let mut stderr = std::io::stderr().lock();
        let line = masked(String::from_utf8_lossy(event).trim_end());
        let line = if stderr.is_terminal() {
            line
        } else {
            log_line(&line)
        };
        // A log that nobody reads is no error.
        let _ = writeln!(stderr, "{line}");
        Ok(event.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// From now on, the log masks these.
pub fn hide(secrets: Secrets) -> &'static Secrets {
    SECRETS.get_or_init(|| secrets)
}

fn masked(text: &str) -> String {
    SECRETS
        .get()
        .map_or_else(|| text.to_owned(), |secrets| secrets.mask(text))
}

/// Why the run could not go on.
pub fn fail(error: &anyhow::Error) {
    let _ = Log.write_all(format!("error: {error:#}").as_bytes());
    announce(Severity::Error, &format!("{error:#}"));
}

/// An annotation about the run, and not about a file.
pub fn announce(level: Severity, message: &str) {
    annotate(level, &[("title", "regraft")], &masked(message));
}

/// The worst new findings. `warnings` is how many warnings the run has announced.
pub fn annotate_findings(report: &Report, warnings: usize) {
    for (level, used) in [
        (Severity::Error, 0),
        (Severity::Warning, warnings),
        (Severity::Note, 0),
    ] {
        let findings = report
            .findings
            .iter()
            .filter(|finding| report.counts(finding) && finding.severity == level);
        for finding in findings.take(MOST_ANNOTATIONS.saturating_sub(used)) {
            let (line, end) = (
                finding.line.to_string(),
                finding.end_line.max(finding.line).to_string(),
            );
            let place = [
                ("title", &*finding.rule),
                ("file", &finding.path),
                ("line", &line),
                ("endLine", &end),
            ];
            let reason = finding
                .fix
                .reason
                .as_ref()
                .map(|reason| format!("\n{reason}"))
                .unwrap_or_default();
            annotate(level, &place, &format!("{}{reason}", finding.message));
        }
    }
}

fn annotate(level: Severity, properties: &[(&str, &str)], message: &str) {
    let data = |text: &str| {
        let lines: Vec<_> = text.replace('%', "%25").lines().map(log_line).collect();
        lines.join("%0A")
    };
    let property = |(name, value): &(&str, &str)| {
        format!(
            "{name}={}",
            data(value).replace(':', "%3A").replace(',', "%2C")
        )
    };
    let properties: Vec<_> = properties.iter().map(property).collect();
    let command = if level == Severity::Note {
        "notice"
    } else {
        level.name()
    };
    print(&format!(
        "::{command} {}::{}",
        properties.join(","),
        data(&shortened(message, LONGEST_MESSAGE))
    ));
}

/// Lists every finding, while the runner obeys no command.
pub fn log(report: &Report) {
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| Reverse((finding.new, finding.severity)));
    let token = random_token();
    print(&format!("::stop-commands::{token}"));
    for it in findings {
        let new = if it.new && report.base.is_some() {
            "new "
        } else {
            ""
        };
        print(&log_line(&format!(
            "{new}{} [{}] {} line {}: {}",
            it.severity.name(),
            it.rule,
            it.path,
            it.line,
            it.message
        )));
    }
    for verdict in &report.verdicts {
        verdict.violations.iter().for_each(|it| {
            print(&log_line(&format!(
                "error in {}: {} {}",
                verdict.plan, it.address, it.message
            )))
        });
    }
    for unseen in &report.not_inspected {
        print(&log_line(&format!(
            "not inspected: {}: {}",
            unseen.path, unseen.reason
        )));
    }
    for it in &report.silenced {
        print(&log_line(&format!(
            "silenced by this change: {} line {}: {}",
            it.path,
            it.line,
            it.sentence()
        )));
    }
    if let Some(note) = &report.base_note {
        print(&log_line(note));
    }
    print(&format!("::{token}::"));
}

/// One line about what the run did.
pub fn say(text: &str) {
    print(&log_line(text));
}

pub fn write_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

pub fn write_outputs(outputs: &[(&str, String)]) -> Result<()> {
    let entry = |(name, value): &(&str, String)| {
        if !value.contains(['\n', '\r']) {
            return format!("{name}={value}\n");
        }
        let delimiter = std::iter::repeat_with(random_token)
            .find(|token| !value.contains(token))
            .unwrap_or_default();
        format!("{name}<<{delimiter}\n{value}\n{delimiter}\n")
    };
    append(
        "GITHUB_OUTPUT",
        &outputs.iter().map(entry).collect::<String>(),
    )
}

fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else {
        return Ok(());
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {name}, {path}"))
}

/// The standard library seeds each hasher from the system's randomness.
fn random_token() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!(
        "{:016x}{:016x}",
        RandomState::new().hash_one(0),
        RandomState::new().hash_one(1)
    )
}

/// A closed pipe must not stop the posting or change the exit status.
fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
