mod tools;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use clap::{Args, Parser, Subcommand};
use tickwright::{Config, RATE_RANGE, build::Project};
pub use tools::{
    BotsArgs, CharactersArgs, CharactersVerb, ClientLanguage, CompletionsArgs, CtlArgs,
    InspectArgs, IssueArgs, KickBy, NewArgs, ReplayArgs, SchemaArgs, SnapshotArgs, TicketCommand,
    Verb, WitArgs,
};
use tracing::level_filters::LevelFilter;

/// A game-server host whose systems are WebAssembly components.
#[derive(Parser)]
#[command(name = "tickwright", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The least severe log lines to show: off, error, warn, info or debug
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info")]
    pub log: LevelFilter,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the plugins in a folder, and reload them when they change
    Run(RunArgs),
    /// Build a project, run it, and rebuild it on save
    Dev(DevArgs),
    /// Make a working plugin project
    New(NewArgs),
    /// Build a plugin project, or a folder of them
    Build(BuildArgs),
    /// Load plugins without running them, and print the plan
    Check(CheckArgs),
    /// Show what a plugin's file holds, asks for, reads and writes, without running it
    Inspect(InspectArgs),
    /// Run the clock, schedule and overload detector on modelled costs
    Simulate(SimulateArgs),
    /// Make keys, and issue and inspect tickets
    #[command(subcommand)]
    Ticket(TicketCommand),
    /// Watch and steer a running host
    Ctl(CtlArgs),
    /// Load a shard with players, and report what they would feel
    Bots(BotsArgs),
    /// Print a game's data, phases and systems, to mod it without its source
    Schema(SchemaArgs),
    /// Print what a snapshot holds, as JSON
    Snapshot(SnapshotArgs),
    /// List, export and import characters, and break a dead shard's lease
    Characters(CharactersArgs),
    /// Run a recording again, and name the first tick that differs
    Replay(ReplayArgs),
    /// Write out the WIT package
    Wit(WitArgs),
    /// Run plugins for a test, which sends lines of JSON to standard input
    TestHost(TestHostArgs),
    /// Print the script with which a shell completes these commands
    Completions(CompletionsArgs),
    #[command(hide = true)]
    CompileForParent,
}

#[derive(Args)]
pub struct RunArgs {
    /// The folder of *.wasm plugins
    pub dir: PathBuf,
    #[command(flatten)]
    pub options: RunOptions,
    /// Do not reload when files change
    #[arg(long)]
    pub no_watch: bool,
    /// Serve this web client at /game/ of the admin address, and hand it tickets, as `dev` does
    #[arg(long, value_name = "DIR", requires_all = ["admin", "listen"])]
    pub web: Option<PathBuf>,
}

#[derive(Args)]
pub struct DevArgs {
    #[command(flatten)]
    pub project: ProjectArgs,
    /// Run the project as a limited mod of the built game in this folder
    #[arg(long, value_name = "DIR")]
    pub game: Option<PathBuf>,
    /// Run a shard under each of these names, such as west,east. They share keys and characters
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with_all = ["shard", "restore"])]
    pub shards: Vec<String>,
    #[command(flatten)]
    pub options: RunOptions,
}

#[derive(Args)]
pub struct BuildArgs {
    #[command(flatten)]
    pub project: ProjectArgs,
    /// Where the plugins, the config, the assets and the web client go
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct CheckArgs {
    /// The folder of *.wasm plugins
    pub dir: PathBuf,
    /// Settings from this file, not from DIR/tickwright.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Preview the deploy against a snapshot, or the newest in a state folder
    #[arg(long, value_name = "PATH", visible_aliases = ["state", "restore"])]
    pub snapshot: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long, conflicts_with = "dot")]
    pub json: bool,
    /// Print a Graphviz graph
    #[arg(long)]
    pub dot: bool,
}

#[derive(Args)]
pub struct SimulateArgs {
    /// A TOML scenario: `ticks`, [tick], [overload] and some [[system]] tables
    pub file: PathBuf,
    /// Print one JSON object per tick
    #[arg(long)]
    pub json: bool,
    /// Draw the timeline into this file, or to standard output
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    pub svg: Option<PathBuf>,
    /// Run it under both policies
    #[arg(long, conflicts_with = "json")]
    pub compare: bool,
}

#[derive(Args)]
pub struct TestHostArgs {
    #[command(flatten)]
    pub project: ProjectArgs,
    /// Run the project as a limited mod of the built game in this folder
    #[arg(long, value_name = "DIR")]
    pub game: Option<PathBuf>,
    /// The text of a config, in place of the folder's tickwright.toml
    #[arg(long, value_name = "TOML")]
    pub settings: Option<String>,
    /// Do each run again on fresh instances, and make it a fault if they differ
    #[arg(long)]
    pub verify: bool,
}

#[derive(Args)]
pub struct ProjectArgs {
    /// A plugin project, or a folder of them
    pub project: PathBuf,
    /// A folder with bin/cargo for the wasm target [default: found or set up]
    #[arg(long, value_name = "DIR")]
    pub toolchain: Option<PathBuf>,
}

impl ProjectArgs {
    pub fn project(&self) -> Project {
        self.toolchain.iter().fold(Project::new(&self.project), Project::toolchain)
    }
}

#[derive(Args, Clone)]
pub struct RunOptions {
    /// Settings from this file, not from the folder's tickwright.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Ticks per second, 1 to 1000
    #[arg(long, value_name = "HZ", value_parser = rate)]
    pub rate: Option<f64>,
    /// Threads that run systems, 1 to 256
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub workers: Option<u16>,
    /// Where all random streams come from
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Stop after this many ticks
    #[arg(long, value_name = "N")]
    pub ticks: Option<u64>,
    /// Run ticks back to back
    #[arg(long)]
    pub sprint: bool,
    /// Serve the dashboard and the admin API here, such as 127.0.0.1:7710. Port 0 picks one
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub admin: Option<SocketAddr>,
    /// A file with the admin API's token [default: TICKWRIGHT_ADMIN_TOKEN]
    #[arg(long, value_name = "FILE")]
    pub admin_token_file: Option<PathBuf>,
    /// Let players connect here, such as 0.0.0.0:7711. Port 0 picks one
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub listen: Option<SocketAddr>,
    /// Also take players over TLS and WebTransport, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The PEM file of that certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Also take players over WebTransport, with a certificate that is made here, as `dev` does
    #[arg(long, conflicts_with = "tls_cert")]
    pub self_signed: bool,
    /// The name that tickets must be for
    #[arg(long, value_name = "NAME")]
    pub shard: Option<String>,
    /// The keys that tickets are signed with [default: a random one]
    #[arg(long, value_name = "FILE")]
    pub keys: Option<PathBuf>,
    /// Seats for players
    #[arg(long, value_name = "N")]
    pub capacity: Option<u32>,
    /// Go on from the last state in this folder, and save there
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// Keep characters at this postgres:// URL, or in this SQLite file [default: TICKWRIGHT_CHARACTERS, or in the state folder]
    #[arg(long, value_name = "URL")]
    pub characters: Option<String>,
    /// Leave the saved world's store of characters, which has this id, for the one that is given now
    #[arg(long, value_name = "OLD_ID")]
    pub change_store: Option<i64>,
    /// Let other shards take this one's characters once it has been silent for this long
    #[arg(long, value_name = "N")]
    pub lease_seconds: Option<u32>,
    /// Restore this snapshot, and not the newest
    #[arg(long, value_name = "FILE")]
    pub restore: Option<PathBuf>,
    /// Record all that `replay` needs into this folder
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
    /// Do each run again on fresh instances, and make it a fault if they differ. It is slow
    #[arg(long)]
    pub verify: bool,
    /// Print events to standard output, one JSON object per line
    #[arg(long)]
    pub json: bool,
    /// For `dev --shards`: the others' names and addresses.
    #[arg(skip)]
    pub other_shards: Vec<(String, String)>,
    /// For `dev --shards`: the folder whose store they share, unless they are given one.
    #[arg(skip)]
    pub shared_folder: Option<PathBuf>,
}

impl RunOptions {
    pub fn override_settings(&self, config: &mut Config) {
        config.tick.rate = self.rate.unwrap_or(config.tick.rate);
        config.workers = self.workers.map(usize::from).or(config.workers);
        config.seed = self.seed.unwrap_or(config.seed);
        config.door.capacity = self.capacity.unwrap_or(config.door.capacity);
        config.characters.lease_seconds =
            self.lease_seconds.unwrap_or(config.characters.lease_seconds);
        if let Some(shard) = &self.shard {
            config.door.shard.clone_from(shard);
        }
        config.shards.extend(self.other_shards.iter().cloned());
        use_cache(config);
    }
}

/// Gives compiled code a place in the user's cache folder, unless the config has one for it.
pub fn use_cache(config: &mut Config) {
    if config.wasm.cache_dir.is_none() {
        config.wasm.cache_dir = tickwright::build::cache_dir().ok().map(|dir| dir.join("compiled"));
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "give an address and a port, such as 127.0.0.1:7710".to_owned())
}

fn rate(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|rate| RATE_RANGE.contains(rate));
    rate.ok_or_else(|| format!("give a number from {} to {}", RATE_RANGE.start(), RATE_RANGE.end()))
}
