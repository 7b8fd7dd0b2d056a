//! The `pcr` command.

fn main() -> std::process::ExitCode {
    pcr_cli::run(std::env::args_os()).into()
}
