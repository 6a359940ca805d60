//! Keys and tickets.

use std::{
    io::{self, Read},
    path::Path,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tickwright::{DoorSettings, Flaw, Keys, Refusal, Ticket};

use crate::{
    args::{IssueArgs, TicketCommand},
    console::Console,
};

pub fn ticket(command: &TicketCommand, console: &Console) -> Result<()> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    match command {
        TicketCommand::Keygen { id } => console.print(Keys::generate_line(
            &id.clone().unwrap_or_else(|| format!("k{:x}", now.as_millis())),
        )?),
        TicketCommand::Issue(args) => console.print(issue(args, now)?),
        TicketCommand::Inspect { ticket, keys, shard } => {
            let mut token = ticket.clone().filter(|it| it != "-").unwrap_or_default();
            if token.is_empty() {
                io::stdin()
                    .take(1 << 20)
                    .read_to_string(&mut token)
                    .context("cannot read a ticket from standard input")?;
            }
            inspect(&token, keys.as_deref(), shard.as_deref(), now, console)?;
        }
    }
    Ok(())
}

fn read_keys(file: &Path) -> Result<Keys> {
    Ok(Keys::read(file).inspect(Keys::warn_of_comments)?)
}

fn issue(args: &IssueArgs, now: Duration) -> Result<String> {
    let mut keys = read_keys(&args.keys)?;
    if let Some(id) = &args.kid {
        keys = keys
            .only(id)
            .with_context(|| format!("the key file has no key `{id}`; it has {keys:?}"))?;
    }
    let mut ticket =
        Ticket::new(&args.player, &args.shard, now + Duration::from_secs(args.ttl.into()));
    ticket.role = args.role.clone().unwrap_or_default();
    ticket.epoch = args.epoch;
    ticket.data = args.data.clone().into();
    ensure!(
        ticket.fits(),
        "no door would take that ticket; a player's key is 1 to 128 bytes, a role at most 32, and data at most 4,096"
    );
    let longest = DoorSettings::default().longest_ticket_seconds;
    if args.ttl > longest {
        tracing::warn!(
            "a door refuses a ticket that lasts over {longest} seconds, unless `door.longest_ticket_seconds` is raised"
        );
    }
    Ok(ticket.sign(&keys))
}

fn inspect(
    token: &str,
    keys: Option<&Path>,
    shard: Option<&str>,
    now: Duration,
    console: &Console,
) -> Result<()> {
    let (header, claims) = Ticket::peek(token)
        .context("that is not a ticket; one is three parts of base64, joined by dots")?;
    let mut settings = DoorSettings::default();
    settings.shard = shard
        .or(claims["aud"].as_str())
        .or(claims["aud"][0].as_str())
        .unwrap_or_default()
        .to_owned();
    let verdict =
        keys.map(read_keys).transpose()?.map(|keys| Ticket::verify(token, &keys, &settings, now));
    let refusal = verdict.as_ref().and_then(|it| it.as_ref().err());
    let wrong_claim = Ticket::wrong_claim(token);
    let expires_in = claims["exp"].as_f64().map(|at| (at - now.as_secs_f64()) as i64);
    console.print(format!("{:#}", json!({
        "header": header, "claims": claims, "expires_in": expires_in, "valid": verdict.as_ref().map(Result::is_ok),
        "refused": refusal.map(|it| it.reason()), "detail": refusal.and_then(|it| it.detail()), "wrong_claim": wrong_claim,
    })));
    match (verdict, wrong_claim) {
        (Some(Err(refusal @ Refusal::BadTicket(Flaw::Claims))), Some(why)) => {
            bail!("a door would refuse it: {refusal}, as {why}")
        }
        (Some(Err(refusal)), _) => Err(refusal).context("a door would refuse it"),
        (_, Some(why)) => {
            tracing::warn!("a door would refuse it, as {why}");
            Ok(())
        }
        (_, None) => Ok(()),
    }
}
