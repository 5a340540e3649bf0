//! Limits the memory that a component can use in one call.
//!
//! This module also defines [`stop`], which host functions use to abort a call with a message for
//! the user.

use std::fmt;

use wasmtime::{ResourceLimiter, Result};

use crate::trust::sanitize;

const MEMORY_LIMIT: usize = 512 << 20;
const MOST_TABLE_ELEMENTS: usize = 1 << 20;
const LONGEST_REASON: usize = 500;
/// The maximum number of bytes that a component may pass to the host at once.
pub const TRANSFER_LIMIT: usize = 64 << 20;

/// The error for a call that the rule or the host aborted. The text is a clause about the rule,
/// such as "it exited".
#[derive(Debug)]
pub struct Stopped(String);

/// Makes the error that ends a call.
pub fn stop(reason: impl AsRef<str>) -> wasmtime::Error {
    Stopped(sanitize(reason.as_ref(), LONGEST_REASON)).into()
}

impl fmt::Display for Stopped {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Stopped {}

/// A resource limiter that aborts a call when it exceeds a limit.
///
/// Merely failing the allocation would also end the call, but without a useful message.
#[derive(Default)]
pub struct Limiter;

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        if desired > MEMORY_LIMIT {
            let most = MEMORY_LIMIT >> 20;
            return Err(stop(format!("it asked for more than {most} MiB of memory")));
        }
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        if desired > MOST_TABLE_ELEMENTS {
            let reason = format!("it asked for a table of more than {MOST_TABLE_ELEMENTS} entries");
            return Err(stop(reason));
        }
        Ok(true)
    }

    fn memories(&self) -> usize {
        4
    }

    fn tables(&self) -> usize {
        32
    }

    fn instances(&self) -> usize {
        256
    }
}
