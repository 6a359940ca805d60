//! How old the newest frame is, at any moment, for a player on a bad link.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use tickwright::{
    Driver, DriverEvent, Host,
    net::{Certificate, Listener},
};
use tickwright_client::{Client, Event, Options, Transport};
use tokio::time;

use super::{fair_config, relay};
use crate::support::guest;

const SETTLING_TIME: Duration = Duration::from_secs(8);
const MEASURED_TIME: Duration = Duration::from_secs(60);
const SAMPLE_PERIOD: Duration = Duration::from_millis(3);

/// By tick, when it ended.
type TickEnds = Arc<Mutex<Vec<Instant>>>;

pub fn measure() -> Result<()> {
    // The second is more than the budget holds.
    for strollers in [200, 1000] {
        let config = fair_config(100, strollers, "view_cells = 10").parse()?;
        let mut driver =
            Driver::new(Host::builder().config(config).plugin("fair", guest("fair")).build()?);
        let (door, remote, ends) = (driver.host().door(), driver.remote(), TickEnds::default());
        let listener = Listener::bind_with_certificate(
            "127.0.0.1:0".parse()?,
            door.clone(),
            Certificate::self_signed()?,
        )?;
        let (address, shared) = (listener.address(), ends.clone());
        let players = thread::spawn(move || {
            let play = async |transport| {
                let url = format!("ws://{}/play", relay::start(address, 1).await?);
                let ticket = door.sign(&door.ticket_for(format!("{transport:?}")));
                let figures = play(&url, &ticket, transport, &shared).await?;
                println!("{strollers} moving, on {transport:?}: {figures}");
                anyhow::Ok(())
            };
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let played = runtime.block_on(async {
                tokio::try_join!(play(Transport::WebSocket), play(Transport::WebTransport))
            });
            remote.stop();
            played
        });
        driver.run(|event| {
            if let DriverEvent::Ticked { .. } = event {
                ends.lock().expect("no holder panics").push(Instant::now());
            }
        });
        players.join().expect("the players do not panic")?;
    }
    Ok(())
}

async fn play(url: &str, ticket: &str, transport: Transport, ends: &TickEnds) -> Result<String> {
    let mut options = Options::default();
    options.webtransport = transport == Transport::WebTransport;
    let (mut client, start) = (Client::connect_with(url, ticket, options), Instant::now());
    let (mut ages, mut bytes_before) = (Vec::new(), 0);
    while start.elapsed() < SETTLING_TIME + MEASURED_TIME {
        time::sleep(SAMPLE_PERIOD).await;
        while let Some(event) = client.poll() {
            if let Event::Refused { .. } | Event::Closed { .. } | Event::Reconnecting = event {
                bail!("the player on {transport:?} had {event:?}");
            }
        }
        if start.elapsed() < SETTLING_TIME {
            bytes_before = client.received_bytes();
        } else {
            ensure!(client.transport() == Some(transport), "the player is not on {transport:?}");
            ages.push(
                ends.lock().expect("no holder panics")[client.view().tick() as usize].elapsed(),
            );
        }
    }
    ages.sort_unstable();
    let [p50, p95, p99] = [50, 95, 99].map(|it| ages[ages.len() * it / 100].as_millis());
    let mean = ages.iter().sum::<Duration>().as_millis() / ages.len() as u128;
    let rate = (client.received_bytes() - bytes_before) / MEASURED_TIME.as_secs();
    Ok(format!("mean {mean} ms, p50 {p50}, p95 {p95}, p99 {p99}; {rate} bytes a second"))
}
