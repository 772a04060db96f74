//! The `gibbous` command.

fn main() {}
