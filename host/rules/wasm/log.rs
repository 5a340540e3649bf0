//! Captures the output of a rule during one call.
//!
//! Lines are sanitized and forwarded to the debug log. The last one is kept, so that `runtime` can
//! include it in the error if the rule crashes.

use wasmtime::Result;

use super::limits::stop;
use crate::trust::sanitize;

const LONGEST_LINE: usize = 500;
const MOST_LINES: usize = 10_000;

#[derive(Default)]
pub struct Log {
    lines: usize,
    /// The printed bytes that are not yet terminated by a newline.
    unfinished: Vec<u8>,
    /// The last line that is not blank. It often says why a rule has failed.
    last: Option<String>,
}

impl Log {
    /// Logs one line, and stops the call if the rule has logged too many.
    pub fn line(&mut self, text: &str) -> Result<()> {
        self.lines += 1;
        if self.lines > MOST_LINES {
            return Err(stop(format!("it logged more than {MOST_LINES} lines")));
        }

        let line = sanitize(text, LONGEST_LINE);
        tracing::debug!("rule: {line}");
        if !line.trim().is_empty() {
            self.last = Some(line);
        }
        Ok(())
    }

    /// Logs what is written to standard output or standard error.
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
