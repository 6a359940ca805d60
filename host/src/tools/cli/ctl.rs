//! A client of the admin API.

use std::{
    io::{self, IsTerminal},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{
    accounts,
    args::{CtlArgs, KickBy, Verb},
    console::Console,
    profile,
    run::admin_token,
    table::{aligned, decimal, plain, text},
};

const TIMEOUT: Duration = Duration::from_secs(75);
/// Room for the largest profile.
const MAX_ANSWER_BYTES: u64 = 64 << 20;
const TOP_PERIOD: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

struct Client {
    agent: ureq::Agent,
    base: String,
    authorization: Option<String>,
}

impl Client {
    /// Makes a POST to a route, or with no body a GET.
    fn call(&self, path: &str, body: Option<&Value>) -> Result<Value> {
        let mut request = ureq::http::Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("{}/v1/{path}", self.base));
        if let Some(value) = &self.authorization {
            request = request.header("authorization", value);
        }
        let request = request
            .body(body.map(Value::to_string).unwrap_or_default())
            .context("`--admin` is not an address; give HOST:PORT")?;
        let unreachable = |error| {
            anyhow!(
                "cannot reach {}: {error}; check that a host runs there with `--admin`",
                self.base
            )
        };
        let mut response = self.agent.run(request).map_err(unreachable)?;
        let answer: Value = serde_json::from_slice(
            &response
                .body_mut()
                .with_config()
                .limit(MAX_ANSWER_BYTES)
                .read_to_vec()
                .map_err(unreachable)?,
        )
        .map_err(|_| {
            anyhow!(
                "{} answered with status {}, and not as an admin API does; check `--admin`",
                self.base,
                response.status()
            )
        })?;
        if !response.status().is_success() {
            bail!(
                "{}",
                answer["error"]
                    .as_str()
                    .unwrap_or("it was refused")
                    .lines()
                    .map(plain)
                    .collect::<Vec<_>>()
                    .join("\n")
            );
        }
        Ok(answer)
    }
}

pub fn ctl(args: &CtlArgs, console: &Console) -> Result<()> {
    let config = ureq::Agent::config_builder()
        .timeout_global(Some(TIMEOUT))
        .tls_config(tickwright::https_settings())
        .max_redirects(0)
        .proxy(None)
        .http_status_as_error(false);
    let client = Client {
        agent: config.build().into(),
        base: if args.admin.contains("://") {
            args.admin.trim_end_matches('/').to_owned()
        } else {
            format!("http://{}", args.admin)
        },
        authorization: admin_token(args.admin_token_file.as_deref())?
            .map(|token| format!("Bearer {token}")),
    };
    let injection;
    let (path, body) = match &args.verb {
        Verb::Status => {
            let status = client.call("status", None)?;
            console.print(if args.json {
                status.to_string()
            } else {
                describe(&status, &client.call("systems", None)?)
            });
            return Ok(());
        }
        Verb::Top => return top(&client, args.json, console),
        Verb::Profile { system, seconds } => {
            let answer =
                client.call("profile", Some(&json!({"system": system, "seconds": seconds})))?;
            console.print(if args.json { answer.to_string() } else { profile::describe(&answer) });
            return Ok(());
        }
        Verb::Freeze => ("tick/freeze", json!({})),
        Verb::Unfreeze => ("tick/unfreeze", json!({})),
        Verb::Step { ticks } => ("tick/step", json!({"ticks": ticks})),
        Verb::Rate { rate } => ("tick/rate", json!({"rate": rate})),
        Verb::Sprint { ticks } => ("tick/sprint", json!({"ticks": ticks})),
        Verb::Reload { force } => ("reload", json!({"force": force})),
        Verb::Rollback { plugin } => ("rollback", json!({"plugin": plugin})),
        Verb::Disable { system } => ("disable", json!({"system": system})),
        Verb::Enable { system } => ("enable", json!({"system": system})),
        Verb::Drain => ("drain", json!({})),
        Verb::Kick { player, message, by } => {
            ("kick", json!({"player": key_or_id(&client, player, *by)?, "message": message}))
        }
        Verb::Snapshot => ("snapshot", json!({})),
        Verb::Prune => ("prune", json!({})),
        Verb::Inject { event, fields } => {
            injection = format!("events/{}", utf8_percent_encode(event, NON_ALPHANUMERIC));
            (
                &*injection,
                serde_json::from_str(fields.as_deref().unwrap_or("{}"))
                    .map_err(|error| {
                    anyhow!(
                        r#"the event's fields are not JSON from column {} on; write an object, such as '{{"name": 1}}'"#,
                        error.column()
                    )
                })?,
            )
        }
    };
    let mut answer = client.call(path, Some(&body))?;
    while answer["steps"].as_u64() > Some(0) {
        thread::sleep(TOP_PERIOD / 10);
        let status = client.call("status", None)?;
        answer = json!({"tick": status["tick"], "steps": status["steps"]});
    }
    console.print(if args.json { answer.to_string() } else { summarise(answer) });
    Ok(())
}

/// The route takes a key as a string, and an id as a number.
fn key_or_id(client: &Client, player: &str, by: Option<KickBy>) -> Result<Value> {
    match (by, player.parse::<u32>()) {
        (Some(KickBy::Key), _) | (None, Err(_)) => Ok(player.into()),
        (Some(KickBy::Id), id) => {
            Ok(id.context("an id is a number; give one, or drop `--by`")?.into())
        }
        (None, Ok(id)) => {
            let here = client.call("players", None)?;
            let is_key = items(&here["players"]).any(|it| it["key"] == player);
            Ok(if is_key { player.into() } else { id.into() })
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A line on what a control did, and one more for each setting that it changed and each thing that it left undone.
fn summarise(mut answer: Value) -> String {
    let mut take =
        |key: &str| answer.as_object_mut().and_then(|it| it.remove(key)).unwrap_or_default();
    let mut undone = String::new();
    for setting in items(&take("settings")) {
        let [before, after] = ["before", "after"].map(|key| match &setting[key] {
            Value::Null => "unset".to_owned(),
            value => text(value),
        });
        undone += &format!("\n`{}` was {before}, and is {after}", text(&setting["name"]));
    }
    for (key, what) in [
        ("config_held", "the settings in the folder are"),
        ("assets_held", "the assets in the folder are"),
    ] {
        if take(key) == true {
            undone += &format!(
                "\n{what} held back since a rollback; change them, or reload with `--force`"
            );
        }
    }
    for plugin in items(&take("held")) {
        undone += &format!(
            "\n`{}` is held back since a rollback; change its file, or reload with `--force`",
            text(plugin)
        );
    }
    for (key, what) in [("set_aside", "is set aside"), ("refused", "was refused")] {
        for it in items(&take(key)) {
            undone += &format!("\n`{}` {what}: {}", text(&it["plugin"]), text(&it["reason"]));
        }
    }
    let is_news = |(key, value): &(&String, &Value)| {
        *key != "tick" && *key != "steps" && **value != false && **value != json!([])
    };
    let details: String = answer
        .as_object()
        .into_iter()
        .flatten()
        .filter(is_news)
        .map(|(key, value)| match key.as_str() {
            "config" => ", the settings changed".to_owned(),
            "assets" => ", the assets changed".to_owned(),
            _ => format!(", {} {}", plain(key), text(value)),
        })
        .collect();
    format!("done at tick {}{details}{undone}", text(&answer["tick"]))
}

/// Rows for what is in the folder or the plan, and does not run.
fn troubles(status: &Value, systems: &Value) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    if status["not_ready"].is_string() {
        rows.push(("not ready", text(&status["not_ready"])));
    }
    for state in ["disabled", "quarantined"] {
        let stopped = items(&systems["systems"]).filter(|it| it["state"] == state);
        rows.push((state, stopped.map(|it| text(&it["name"])).collect::<Vec<_>>().join(", ")));
    }
    for rejected in items(&status["rejected"]) {
        let files: Vec<String> = items(&rejected["files"]).map(text).collect();
        let reason = rejected["reason"].as_str().and_then(|it| it.lines().next());
        rows.push(("rejected", files.join(", ")));
        rows.push(("", reason.map(plain).unwrap_or_default()));
    }
    let mut held: Vec<String> = items(&status["held"]["plugins"]).map(text).collect();
    for (key, what) in [("config", "the settings"), ("assets", "the assets")] {
        if status["held"][key] == true {
            held.push(what.to_owned());
        }
    }
    rows.push(("held back", held.join(", ")));
    rows.retain(|(_, value)| !value.is_empty());
    rows
}

fn describe(status: &Value, systems: &Value) -> String {
    let [
        shard,
        state,
        tick,
        level,
        multiplier,
        dropped,
        entities,
        players,
        seats,
        blocked,
        pending,
        faults,
        costliest,
    ] = [
        "shard",
        "state",
        "tick",
        "level",
        "multiplier",
        "dropped",
        "entities",
        "population",
        "capacity",
        "blocked",
        "pending",
        "faults",
        "costliest",
    ]
    .map(|key| text(&status[key]));
    let [mean, p99, budget] =
        ["tick_mean_ms", "tick_p99_ms", "budget_ms"].map(|key| decimal(&status[key], 2));
    let (measured, rate) = (decimal(&status["measured_rate"], 1), decimal(&status["rate"], 0));
    let steps = match status["steps"].as_u64() {
        Some(steps @ 1..) => format!(", with {steps} steps to go"),
        _ => String::new(),
    };
    let sent = status["bytes_per_second"].as_f64().unwrap_or_default() / 1024.0;
    let mut rows = vec![
        ("shard", format!("{shard}, {state} at tick {tick}{steps}")),
        ("level", format!("{level} ×{multiplier}")),
        (
            "ticks",
            format!(
                "{mean} ms, p99 {p99}, of {budget}; {measured} of {rate} Hz; {dropped} dropped"
            ),
        ),
        ("world", format!("{entities} entities; {faults} faults; {pending} asks pending")),
        ("players", format!("{players} of {seats}; {blocked} block a drain; {sent:.1} KiB/s sent")),
    ];
    if let log @ Value::Object(_) = &status["log"] {
        let state = if log["failing"] == true { "failing" } else { "working" };
        let (tick, lag) = (text(&log["durable_tick"]), decimal(&log["lag_ms"], 0));
        rows.push(("log", format!("{state}; durable up to tick {tick}; {lag} ms behind")));
    }
    if let characters @ Value::Object(_) = &status["characters"] {
        let [held, loading, releasing] =
            ["held", "loading", "releasing"].map(|key| text(&characters[key]));
        let store = if characters["store_down"] == true { "; the store is down" } else { "" };
        rows.push((
            "characters",
            format!("{held} held; {loading} loading; {releasing} being released{store}"),
        ));
    }
    if status["costliest"].is_string() {
        rows.push(("costliest", costliest));
    }
    if status["sprint"].is_object() {
        let [done, remaining] = ["done", "remaining"].map(|key| text(&status["sprint"][key]));
        rows.push(("sprint", format!("{done} done, {remaining} to go")));
    }
    rows.extend(troubles(status, systems));
    aligned(rows.into_iter().map(|(label, value)| [label.to_owned(), value]).collect())
}

fn top(client: &Client, as_json: bool, console: &Console) -> Result<()> {
    let is_live = io::stdout().is_terminal() && !as_json;
    loop {
        let (status, systems) = (client.call("status", None)?, client.call("systems", None)?);
        let budget = status["budget_ms"].as_f64().unwrap_or(1.0);
        let row = |it: &Value| {
            let number = |key: &str| it[key].as_f64().unwrap_or_default();
            [
                text(&it["name"]),
                text(&it["state"]),
                text(&it["priority"]),
                format!("{:7.3}", number("time_ms")),
                format!("{:5.1}%", 100.0 * number("time_ms") / budget),
                format!("{:11}", number("fuel")),
                format!("{:8}", number("entities")),
                format!("{:6.1}", number("memory") / 1048576.0),
                format!("{:7}", number("backlog")),
                format!("{:6}", number("faults")),
            ]
        };
        let header = [
            "SYSTEM",
            "STATE",
            "PRIORITY",
            "     MS",
            "BUDGET",
            "       FUEL",
            "ENTITIES",
            "   MiB",
            "BACKLOG",
            "FAULTS",
        ]
        .map(String::from);
        let rows = systems["systems"].as_array().into_iter().flatten().map(row);
        let screen = format!(
            "{}\n\n{}\n\n{}",
            describe(&status, &systems),
            accounts::table(&systems["accounts"]),
            aligned([header].into_iter().chain(rows).collect())
        );
        if !is_live {
            console.print(if as_json { systems.to_string() } else { screen });
            return Ok(());
        }
        let (height, width) = ::console::Term::stdout().size();
        let lines = screen
            .lines()
            .take(usize::from(height).saturating_sub(1))
            .map(|line| line.chars().take(width.into()).collect::<String>());
        console.print(CLEAR_SCREEN.to_owned() + &lines.collect::<Vec<_>>().join("\n"));
        thread::sleep(TOP_PERIOD);
    }
}
