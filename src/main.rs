//! The `gibbous` command.

fn main() -> std::process::ExitCode {
    gibbous::cli::main()
}
