//! The `tickwright` command.

mod args;
mod build;
mod check;
mod console;
mod dev;
mod reporter;
mod run;
mod simulate;
mod test_host;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::Parser;
use console::Console;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::start(cli.log);
    let result = match &cli.command {
        Command::Run(args) => run::run(args, &console),
        Command::Dev(args) => dev::dev(args, &console),
        Command::Build(args) => build::build(args, &console),
        Command::Simulate(args) => simulate::simulate(args, &console),
        Command::TestHost(args) => test_host::test_host(args, &console),
        Command::Check(args) => check::check(args, &console),
    };
    if let Err(error) = &result {
        console.say(format!("error: {error:#}"));
    }
    console.finish();
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
