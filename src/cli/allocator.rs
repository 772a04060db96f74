//! Keeps the C allocator within a limit on address space.

/// Under `ulimit -v`, has all threads share one heap. glibc otherwise reserves 64 MB for each, which
/// made about one run in ten abort under a limit of 144 MB.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "glibc offers this setting only through mallopt")]
pub(super) fn respect_limit() {
    use std::ffi::c_int;

    use rustix::process::{Resource, getrlimit};

    const M_ARENA_MAX: c_int = -8;
    unsafe extern "C" {
        fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    if getrlimit(Resource::As).current.is_some() {
        // SAFETY: mallopt takes two plain integers, and `main` calls this before any other thread starts.
        unsafe { mallopt(M_ARENA_MAX, 1) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn respect_limit() {}
