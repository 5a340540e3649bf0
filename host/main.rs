//! The `regraft` binary. It sets up the allocator, and leaves the rest to `commands::cli`.

use std::ffi::c_long;
use std::process::ExitCode;

use mimalloc::MiMalloc;
use mimalloc::sys::{mi_option_purge_delay, mi_option_set};

/// The global allocator. Parsing makes many small allocations in parallel, which mimalloc is fast
/// at.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// How long mimalloc waits before it returns freed memory to the operating system. The delay is
/// long because a run is short and soon reuses the memory.
const PURGE_DELAY_MILLISECONDS: c_long = 10_000;

fn main() -> ExitCode {
    // SAFETY: mimalloc's options are not thread-safe, and no other thread has started yet.
    unsafe { mi_option_set(mi_option_purge_delay, PURGE_DELAY_MILLISECONDS) };

    regraft::commands::cli::main()
}
