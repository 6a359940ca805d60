//! The `tickwright` command.

mod accounts;
mod args;
mod bots;
mod characters;
mod check;
mod client_types;
mod compiler;
mod completions;
mod console;
mod ctl;
mod declarations;
mod dev;
mod inspect;
mod profile;
mod project;
mod replay;
mod reporter;
mod run;
mod schema;
mod shards;
mod signals;
mod simulate;
mod snapshot;
mod table;
mod test_host;
mod test_player;
mod ticket;

// The crate `tickwright-client`, as a module, so that no registry has to hold it.
include!(concat!(env!("OUT_DIR"), "/client.rs"));

use std::process::ExitCode;

use args::{Cli, Command};
use clap::Parser;
use console::Console;

fn main() -> ExitCode {
    let cli = Cli::parse();
    if let Command::CompileForParent = cli.command {
        return tickwright::compile_for_parent();
    }
    let console = Console::start(cli.log);
    let result = match &cli.command {
        Command::Run(args) => run::run(args, &console),
        Command::Dev(args) => dev::dev(args, &console),
        Command::New(args) => project::new(args, &console),
        Command::Build(args) => project::build(args, &console),
        Command::Check(args) => check::check(args, &console),
        Command::Inspect(args) => inspect::inspect(args, &console),
        Command::Simulate(args) => simulate::simulate(args, &console),
        Command::Ticket(command) => ticket::ticket(command, &console),
        Command::Ctl(args) => ctl::ctl(args, &console),
        Command::Bots(args) => bots::bots(args, &console),
        Command::Schema(args) => schema::schema(args, &console),
        Command::Snapshot(args) => snapshot::snapshot(args, &console),
        Command::Characters(args) => characters::characters(args, &console),
        Command::Replay(args) => replay::replay(args, &console),
        Command::Wit(args) => project::wit(args, &console),
        Command::TestHost(args) => test_host::test_host(args, &console),
        Command::Completions(args) => completions::completions(args, &console),
        Command::CompileForParent => unreachable!("it needs no console"),
    };
    if let Err(error) = &result {
        console.say(format!("error: {error:#}"));
    }
    console.finish();
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
