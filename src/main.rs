//! The `gibbous` command.

#[global_allocator]
static ALLOCATOR: gibbous::cli::Allocator = gibbous::cli::Allocator;

fn main() -> std::process::ExitCode {
    gibbous::cli::main()
}
