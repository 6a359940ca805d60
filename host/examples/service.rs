//! Offers plugins the service `dice`, and makes an ask of its own.
//!
//! `cargo run --example service -- PLUGINS`

use std::{env, error::Error, fs};

use tickwright::{Driver, PluginFolder, Reply, ServiceSettings};

fn main() -> Result<(), Box<dyn Error>> {
    // The config says who may ask. It needs no `url`, since the service is offered below.
    let folder = PluginFolder::open_with(
        env::args().nth(1).ok_or("give a folder of plugins")?,
        None,
        |config| {
            let mut dice = ServiceSettings::default();
            dice.plugins.push("casino".to_owned());
            config.services.insert("dice".to_owned(), dice);
        },
    )?;
    // It runs on the directory's threads, so it may block.
    let builder = folder.host_builder().service("dice", |ask| {
        match ask.path.strip_prefix("/roll/").map(str::parse::<u64>) {
            Some(Ok(sides @ 1..)) => Ok(Reply::new(200, (1 + ask.id % sides).to_string())),
            _ => Ok(Reply::new(404, "ask for /roll/SIDES")),
        }
    });

    let mut driver = Driver::new(builder.build()?);
    driver.host().directory().ask(
        || fs::read_to_string("README.md"),
        |host, text| println!("read {} bytes by tick {}", text.len(), host.ticks()),
        |_, error| eprintln!("could not read it: {error}"),
    )?;
    driver.run_for(60, |_| {});
    Ok(())
}
