//! The `regraft` binary. It sets up the allocator, and leaves the rest to `commands::cli`.

use std::ffi::c_long;
use std::process::ExitCode;

use mimalloc::MiMalloc;
use mimalloc::sys::{mi_option_purge_delay, mi_option_set};

/// Parsing is mostly small allocations, on every core at once, which this allocator is fast at.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// How long freed memory is kept from the system. A run is short, and soon needs it again.
const PURGE_DELAY_MILLISECONDS: c_long = 10_000;

fn main() -> ExitCode {
    // SAFETY: mimalloc's options are not thread-safe, and no other thread has started yet.
    unsafe { mi_option_set(mi_option_purge_delay, PURGE_DELAY_MILLISECONDS) };

    regraft::commands::cli::main()
}
