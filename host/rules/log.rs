//! What a rule logs or prints in one call.

use wasmtime::{Result, bail};

use crate::trust::sanitize;

const LONGEST_LINE: usize = 500;
const MOST_LINES: usize = 10_000;

#[derive(Default)]
pub struct Log {
    lines: usize,
    /// Printed, with no line break yet.
    unfinished: Vec<u8>,
    last: Option<String>,
}

/// A rule has ended its own call, for this reason.
#[derive(Debug)]
pub struct Stopped(String);

impl Log {
    pub fn line(&mut self, text: &str) -> Result<()> {
        self.lines += 1;
        if self.lines > MOST_LINES {
            self.last = None;
            bail!("it logged more than {MOST_LINES} lines");
        }
        let line = sanitize(text, LONGEST_LINE);
        tracing::debug!("rule: {line}");
        if !line.trim().is_empty() {
            self.last = Some(line);
        }
        Ok(())
    }

    /// For standard output and standard error.
    pub fn print(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() > LONGEST_LINE {
                let line = std::mem::take(&mut self.unfinished);
                self.line(String::from_utf8_lossy(&line).trim_end())?;
            }
        }
        Ok(())
    }

    pub fn last(&self) -> Option<&str> {
        self.last.as_deref()
    }
}

impl Stopped {
    pub fn new(reason: &str) -> Self {
        Self(sanitize(reason, LONGEST_LINE))
    }
}

impl std::fmt::Display for Stopped {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Stopped {}
