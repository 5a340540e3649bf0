// Parsing is mostly small allocations, on every core at once.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 10_000;

fn main() -> std::process::ExitCode {
    // A run is short, and soon needs again the memory that it frees.
    // SAFETY: mimalloc's options are not thread-safe, and no other thread has started yet.
    unsafe {
        mimalloc::sys::mi_option_set(
            mimalloc::sys::mi_option_purge_delay,
            PURGE_DELAY_MILLISECONDS,
        )
    };
    regraft::commands::cli::main()
}
