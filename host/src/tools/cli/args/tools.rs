//! The arguments of the commands that run no server.

use std::path::PathBuf;

use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use tickwright::build::Language;

/// Lists the names, so that help and completions show them.
fn language() -> impl TypedValueParser<Value = Language> {
    PossibleValuesParser::new(Language::names()).try_map(|name| name.parse::<Language>())
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum KickBy {
    Key,
    Id,
}

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell that is to read the script
    pub shell: clap_complete::Shell,
}

#[derive(Args)]
pub struct NewArgs {
    /// The project's folder, which also names the plugin
    pub name: PathBuf,
    /// The language to write it in
    #[arg(long, default_value = "rust", value_parser = language())]
    pub lang: Language,
    /// Make a mod, with the declarations of the built game in this folder
    #[arg(long, value_name = "DIR")]
    pub game: Option<PathBuf>,
}

#[derive(Args)]
pub struct InspectArgs {
    /// A plugin's .wasm file
    pub file: PathBuf,
    /// Also try it with the built game in this folder, which is not changed
    #[arg(long, value_name = "DIR")]
    pub game: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct SchemaArgs {
    /// The folder of *.wasm plugins
    pub dir: PathBuf,
    /// Settings from this file, not from DIR/tickwright.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print declarations for an SDK
    #[arg(long, value_parser = language())]
    pub lang: Option<Language>,
    /// Print a client's types for what is replicated, and for the commands and messages
    #[arg(long, value_name = "LANG", conflicts_with_all = ["lang", "json"])]
    pub client: Option<ClientLanguage>,
    /// Print the JSON on one line
    #[arg(long, conflicts_with = "lang")]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ClientLanguage {
    Ts,
    Rust,
    Csharp,
}

#[derive(Args)]
pub struct BotsArgs {
    /// The shard's address, such as ws://127.0.0.1:7711/play
    #[arg(long, value_parser = websocket_url)]
    pub url: String,
    /// The key file, to sign the bots' tickets with
    #[arg(long, value_name = "FILE")]
    pub keys: PathBuf,
    /// How many bots
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub count: u32,
    /// The shard's name
    #[arg(long, value_name = "NAME", default_value = "main")]
    pub shard: String,
    /// How long to measure, once all have joined
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    pub seconds: u32,
    /// How often each bot sends input
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(..=1000))]
    pub inputs_per_second: u32,
    /// A command to send, such as 'arena.steer={"x":1,"y":0}'. Of several, a bot picks one each second [default: empty raw input]
    #[arg(long, value_name = "NAME[=JSON]", value_parser = command)]
    pub command: Vec<(String, serde_json::Value)>,
    /// Stay on the WebSocket, even if the shard offers WebTransport
    #[arg(long)]
    pub websocket_only: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

fn websocket_url(text: &str) -> Result<String, String> {
    let is_sound = url::Url::parse(text).is_ok_and(|it| ["ws", "wss"].contains(&it.scheme()));
    is_sound
        .then(|| text.to_owned())
        .ok_or_else(|| "give one such as ws://127.0.0.1:7711/play".to_owned())
}

fn command(text: &str) -> Result<(String, serde_json::Value), String> {
    let (name, fields) = text.split_once('=').unwrap_or((text, "{}"));
    let fields = serde_json::from_str::<serde_json::Map<_, _>>(fields);
    Ok((
        name.to_owned(),
        fields.map_err(|why| format!("its fields are no JSON object: {why}"))?.into(),
    ))
}

#[derive(Args)]
pub struct WitArgs {
    /// Write plugin.wit into this folder, not to standard output
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct SnapshotArgs {
    /// A snapshot, or a state folder for the last state in it
    pub path: PathBuf,
    /// Also list every entity with its components
    #[arg(long)]
    pub entities: bool,
}

#[derive(Args)]
pub struct CharactersArgs {
    /// A postgres:// URL or an SQLite file [default: TICKWRIGHT_CHARACTERS, or in the state folder]
    #[arg(long, global = true, value_name = "URL")]
    pub characters: Option<String>,
    /// The game's state folder
    #[arg(long, global = true, value_name = "DIR")]
    pub state: Option<PathBuf>,
    #[command(subcommand)]
    pub verb: CharactersVerb,
}

#[derive(Subcommand)]
pub enum CharactersVerb {
    /// Show each character, and the shard that holds it
    List {
        /// Only those that a shard holds
        #[arg(long)]
        held: bool,
        /// Print one JSON object per line
        #[arg(long)]
        json: bool,
    },
    /// Print characters as they were last saved, one JSON object per line
    Export {
        /// Their keys [default: all]
        keys: Vec<String>,
    },
    /// Add all characters of an export, or none
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        /// Overwrite those that are there already, unless a shard holds them
        #[arg(long)]
        replace: bool,
    },
    /// Free the characters of a shard that will not come back, as they were last saved
    BreakLease {
        /// Its name
        shard: String,
        /// Also if it wrote to the store just now
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct ReplayArgs {
    /// The folder of a recording, or one segment of it
    pub dir: PathBuf,
    /// Run this .wasm file in place of the recorded plugin of the same name. It can repeat
    #[arg(long, value_name = "PLUGIN")]
    pub with: Vec<PathBuf>,
    /// Threads that run systems, 1 to 256
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub workers: Option<u16>,
    /// Print events to standard output, one JSON object per line
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum TicketCommand {
    /// Print a line for a key file
    Keygen {
        /// The key's id [default: one made of the time]
        #[arg(long)]
        id: Option<String>,
    },
    /// Print a ticket
    Issue(IssueArgs),
    /// Print what a ticket says, and with --keys whether it would pass
    Inspect {
        /// The ticket [default: standard input]
        ticket: Option<String>,
        /// The key file
        #[arg(long, value_name = "FILE")]
        keys: Option<PathBuf>,
        /// The shard to check it for [default: its own]
        #[arg(long, value_name = "NAME", requires = "keys")]
        shard: Option<String>,
    },
}

#[derive(Args)]
pub struct IssueArgs {
    /// The key file
    #[arg(long, value_name = "FILE")]
    pub keys: PathBuf,
    /// The player's lasting key
    #[arg(long, value_name = "KEY", alias = "sub")]
    pub player: String,
    /// The shard that it admits to
    #[arg(long, value_name = "NAME", alias = "aud", default_value = "main")]
    pub shard: String,
    /// Seconds until it expires
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    pub ttl: u32,
    /// The id of the key to sign with [default: the first]
    #[arg(long, value_name = "ID")]
    pub kid: Option<String>,
    /// The player's role
    #[arg(long)]
    pub role: Option<String>,
    /// The player's epoch
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub epoch: u32,
    /// Text for the game
    #[arg(long, value_name = "TEXT")]
    pub data: Option<String>,
}

#[derive(Args)]
pub struct CtlArgs {
    /// The admin API, as HOST:PORT or a URL. Its token comes from TICKWRIGHT_ADMIN_TOKEN
    #[arg(long, value_name = "ADDR")]
    pub admin: String,
    /// A file with the token, in place of that variable
    #[arg(long, value_name = "FILE", global = true)]
    pub admin_token_file: Option<PathBuf>,
    /// Print the answer as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub verb: Verb,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Show the state, the level and the tick's cost
    Status,
    /// Show the systems by cost, and on a terminal keep them up to date
    Top,
    /// Sample a system, and show where its time goes
    Profile {
        /// Its full name, plugin/system
        system: String,
        /// How long to sample for, 0.1 to 60
        #[arg(long, value_name = "N", default_value_t = 5.0)]
        seconds: f64,
    },
    /// Stop ticks. The door, reloads and this API go on
    Freeze,
    /// Let ticks run again
    Unfreeze,
    /// Run some ticks, and freeze
    Step {
        #[arg(default_value_t = 1)]
        ticks: u32,
    },
    /// Change the pace, but not dt
    Rate { rate: f64 },
    /// Run ticks back to back; 0 stops a sprint
    Sprint { ticks: u64 },
    /// Deploy the plugin folder as it is now
    Reload {
        /// Also load builds that were rolled back
        #[arg(long)]
        force: bool,
    },
    /// Take back the latest deploy, or the latest of a plugin
    Rollback { plugin: Option<String> },
    /// Switch off a system, or all of a plugin's
    Disable { system: String },
    /// Switch on what was disabled or quarantined
    Enable { system: String },
    /// Admit nobody, and exit once empty
    Drain,
    /// Disconnect a player
    Kick {
        /// Their key or, if nobody has that key, their id
        player: String,
        /// What they are told
        message: Option<String>,
        /// Take PLAYER only as this, for a game whose keys are numbers
        #[arg(long)]
        by: Option<KickBy>,
    },
    /// Save a snapshot now
    Snapshot,
    /// Delete for good the data that no plugin declares
    Prune,
    /// Queue an event, with a JSON object of its fields
    Inject { event: String, fields: Option<String> },
}
