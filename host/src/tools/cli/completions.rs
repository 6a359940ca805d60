//! `completions`: the script with which a shell completes commands and flags.

use anyhow::Result;
use clap::{Command, CommandFactory};

use crate::{
    args::{Cli, CompletionsArgs},
    console::Console,
};

pub fn completions(args: &CompletionsArgs, console: &Console) -> Result<()> {
    // The generator would offer hidden commands too.
    let all = Cli::command();
    let mut shown = Command::new(env!("CARGO_BIN_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|it| !it.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut shown, env!("CARGO_BIN_NAME"), &mut script);
    console.print(String::from_utf8(script)?.trim_end().to_owned());
    Ok(())
}
