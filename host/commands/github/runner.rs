//! Writes to the Actions runner's log, annotations, job summary and step outputs, none of which
//! need a token.
//!
//! The runner interprets any log line of the form `::command::` as a workflow command. All text
//! that may come from the checked code is therefore escaped before it is printed.

use std::cmp::Reverse;
use std::fs::OpenOptions;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use anyhow::{Context as _, Result};

use super::context::env_var;
use crate::report::escape::{log_line, truncate_with_ellipsis};
use crate::report::secrets::Secrets;
use crate::report::{Finding, Report, Severity};

/// The number of annotations per level that the runner displays for one step.
const MAX_ANNOTATIONS: usize = 10;
/// The maximum length of an annotation's message. The runner truncates at 4,096 characters.
const MAX_MESSAGE_LENGTH: usize = 4_000;

/// The secrets to mask in the log, set once by [`mask_in_log`].
static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// A log writer for standard error that masks secrets and escapes workflow commands.
///
/// The runner reads standard error separately from standard output, so `stop-commands` does not
/// protect it.
pub(crate) struct Log;

impl Write for Log {
    /// Writes one log event. `tracing` passes each event in a single call.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let mut stderr = io::stderr().lock();
        let mut line = mask_secrets(String::from_utf8_lossy(event).trim_end());
        if !stderr.is_terminal() {
            line = log_line(&line);
        }

        // Ignore write errors, such as a closed pipe.
        let _ = writeln!(stderr, "{line}");
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Registers the secrets to mask in all later log output, and returns a reference to them.
pub(super) fn mask_in_log(secrets: Secrets) -> &'static Secrets {
    SECRETS.get_or_init(|| secrets)
}

fn mask_secrets(text: &str) -> String {
    match SECRETS.get() {
        Some(secrets) => secrets.mask(text),
        None => text.to_owned(),
    }
}

/// Reports a fatal error in the log and as an annotation.
pub(crate) fn report_error(error: &anyhow::Error) {
    let _ = Log.write_all(format!("error: {error:#}").as_bytes());
    annotate_run(Severity::Error, &format!("{error:#}"));
}

/// Adds an annotation that is about the run, and not about a file.
pub(super) fn annotate_run(level: Severity, message: &str) {
    annotate(level, "title=regraft", &mask_secrets(message));
}

/// Annotates the findings that can fail the run, up to the runner's limit per level.
///
/// `used_warnings` is the number of warning annotations that the run has already emitted.
pub(super) fn annotate_findings(report: &Report, used_warnings: usize) {
    for level in [Severity::Error, Severity::Warning, Severity::Note] {
        let mut free_slots = MAX_ANNOTATIONS;
        if level == Severity::Warning {
            free_slots = free_slots.saturating_sub(used_warnings);
        }

        let findings = report
            .findings
            .iter()
            .filter(|finding| report.can_fail_run(finding) && finding.severity == level);
        for finding in findings.take(free_slots) {
            annotate_finding(finding);
        }
    }
}

fn annotate_finding(finding: &Finding) {
    let properties = format!(
        "title={},file={},line={},endLine={}",
        escape_property(&finding.rule),
        escape_property(&finding.path),
        finding.line,
        finding.end_line.max(finding.line)
    );
    let message = match &finding.fix.reason {
        Some(reason) => format!("{}\n{reason}", finding.message),
        None => finding.message.clone(),
    };
    annotate(finding.severity, &properties, &message);
}

/// Prints an annotation. The values in `properties` must be escaped already.
fn annotate(level: Severity, properties: &str, message: &str) {
    let command = match level {
        Severity::Note => "notice",
        _ => level.name(),
    };
    let message = escape_data(&truncate_with_ellipsis(message, MAX_MESSAGE_LENGTH));
    print_raw(&format!("::{command} {properties}::{message}"));
}

/// Escapes the message of a workflow command: `%` becomes `%25`, and a newline becomes `%0A`.
fn escape_data(text: &str) -> String {
    let lines: Vec<String> = text.replace('%', "%25").lines().map(log_line).collect();
    lines.join("%0A")
}

/// Escapes a property value of a workflow command, where `:` and `,` are also delimiters.
fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Prints the whole report to the log, with workflow commands disabled by `stop-commands`.
pub(super) fn log_report(report: &Report) {
    // The runner ignores commands until it reads `::TOKEN::`, so the token must be unguessable.
    let token = random_token();
    print_raw(&format!("::stop-commands::{token}"));

    log_findings(report);
    for verdict in &report.verdicts {
        for violation in &verdict.violations {
            log_info(&format!(
                "error in {}: {} {}",
                verdict.plan, violation.address, violation.message
            ));
        }
    }
    for gap in &report.not_inspected {
        log_info(&format!("not inspected: {}: {}", gap.path, gap.reason));
    }
    for silenced in &report.silenced {
        log_info(&format!(
            "silenced by this change: {} line {}: {}",
            silenced.path,
            silenced.line,
            silenced.describe()
        ));
    }
    if let Some(note) = &report.base_note {
        log_info(note);
    }

    print_raw(&format!("::{token}::"));
}

/// Prints the findings, new ones first, and then by descending severity.
fn log_findings(report: &Report) {
    let mut findings: Vec<&Finding> = report.findings.iter().collect();
    // `false` sorts before `true`, and severities sort from note to error.
    findings.sort_by_key(|finding| Reverse((finding.new, finding.severity)));

    for finding in findings {
        let is_new = finding.new && report.base.is_some();
        let prefix = if is_new { "new " } else { "" };
        log_info(&format!(
            "{prefix}{} [{}] {} line {}: {}",
            finding.severity.name(),
            finding.rule,
            finding.path,
            finding.line,
            finding.message
        ));
    }
}

/// Prints `text` as one log line, escaped so that the runner cannot interpret it as a command.
pub(super) fn log_info(text: &str) {
    print_raw(&log_line(text));
}

fn print_raw(line: &str) {
    // A closed pipe must not stop the posting or change the exit status.
    let _ = writeln!(io::stdout(), "{line}");
}

pub(super) fn write_summary(markdown: &str) -> Result<()> {
    append_to_runner_file("GITHUB_STEP_SUMMARY", markdown)
}

/// A value that later steps read as `steps.ID.outputs.NAME`.
pub(super) struct Output {
    name: &'static str,
    value: String,
}

impl Output {
    pub fn new(name: &'static str, value: impl ToString) -> Self {
        let value = value.to_string();
        Self { name, value }
    }
}

pub(super) fn write_outputs(outputs: &[Output]) -> Result<()> {
    let mut text = String::new();
    for Output { name, value } in outputs {
        // The runner reads a multi-line value in heredoc form, `NAME<<DELIMITER`.
        if value.contains(['\n', '\r']) {
            let delimiter = delimiter_for(value);
            text += &format!("{name}<<{delimiter}\n{value}\n{delimiter}\n");
        } else {
            text += &format!("{name}={value}\n");
        }
    }
    append_to_runner_file("GITHUB_OUTPUT", &text)
}

/// Returns a token that does not occur in `value`.
fn delimiter_for(value: &str) -> String {
    loop {
        let token = random_token();
        if !value.contains(&token) {
            return token;
        }
    }
}

/// Appends to the file that an environment variable names. Does nothing if that is not set.
fn append_to_runner_file(variable: &str, text: &str) -> Result<()> {
    let Some(path) = env_var(variable) else {
        return Ok(());
    };
    append(&path, text).with_context(|| format!("cannot write {variable}, {path}"))
}

fn append(path: &str, text: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    file.write_all(text.as_bytes())
}

/// Returns 32 hexadecimal digits that the checked code cannot guess.
fn random_token() -> String {
    // The standard library seeds each hasher from the system's randomness.
    let high = RandomState::new().hash_one(0);
    let low = RandomState::new().hash_one(1);
    format!("{high:016x}{low:016x}")
}
