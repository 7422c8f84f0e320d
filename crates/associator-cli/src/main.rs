//! The `associator` command.

fn main() -> std::process::ExitCode {
    associator_cli::main(std::env::args_os()).into()
}
