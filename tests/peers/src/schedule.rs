//! What change filters save, and what planning costs.

use std::time::Instant;

use tickwright::{Config, Deploy, Host, Mode, NativeSystem, SystemSpec, View};

use crate::{
    measure::median,
    support::{host, tick},
};

/// Both systems run in the same ticks, and their times include selecting and committing rows.
fn change_filter(work: &str, [sparse, full_pass]: [&str; 2]) {
    const ENTITIES: u32 = 1_000_000;
    let mut watched =
        host(&[sparse, full_pass.split_once('/').map_or(full_pass, |it| it.0)], ENTITIES, 1);
    tick(&mut watched);
    let names = [format!("{sparse}/react"), full_pass.to_owned(), format!("{sparse}/kick")];
    let (mut times, mut delivered) = ([const { Vec::new() }; 3], 0);
    for _ in 0..51 {
        tick(&mut watched);
        for (name, times) in names.iter().zip(&mut times) {
            times.extend(watched.report().system(name).map(|system| system.time));
        }
        delivered = watched.report().system(&names[0]).map_or(0, |system| system.entities);
        assert!(delivered.abs_diff(ENTITIES as usize / 100) < 100, "{delivered} is not 1%");
    }
    let [filtered, full, writer] = times.map(median);
    println!(
        "filtered_{work}_vs_full_pass  {:>6.3}   ({filtered:.1?} for {delivered} entities against {full:.1?}; the writer takes {writer:.1?})",
        filtered.div_duration_f64(full)
    );
}

/// Each reads three components and writes one, and some use events, phases, divisors and order.
fn system(number: u32, components: u32) -> NativeSystem {
    let mut spec = SystemSpec::new(format!("system-{number}"));
    let first = number.wrapping_mul(2_654_435_761) >> 8;
    for (step, mode) in (0..).zip([Mode::Write, Mode::Read, Mode::Read, Mode::Read]) {
        let name = format!("component-{}", (first + step * (1 + number % 3)) % components);
        spec.column(View::component(name).define("value", 0f32), mode);
    }
    spec.phase(["first", "pre-update", "update", "post-update", "last"][number as usize % 5]);
    match number % 7 {
        0 => _ = spec.emits(View::event(format!("event-{}", number % 20))),
        1 => _ = spec.consumes(View::event(format!("event-{}", number % 20)), None),
        2 => _ = spec.after(format!("system-{}", number.checked_sub(5).unwrap_or(number + 5))),
        3 => _ = spec.tick_divisor(2 + number % 6),
        _ => {}
    }
    spec.native(|_| Ok(()))
}

/// A changed setting makes the host plan and bind all systems again, and instantiate none.
fn planning(components: u32) {
    let systems = (0..1000).map(|number| system(number, components));
    let mut host =
        systems.fold(Host::builder(), tickwright::HostBuilder::system).build().expect("it plans");
    let plan_again = |round: u32| {
        let mut config: Config = host.config().clone();
        config.events.per_run = round;
        let start = Instant::now();
        host.deploy(&Deploy::new().config(config)).expect("it plans");
        start.elapsed()
    };
    let time = median((1..=21).map(plan_again).collect());
    println!(
        "plan_1000_systems            {time:.1?} over {components} components, with {} edges",
        host.plan().edges.len()
    );
}

pub fn measure() -> anyhow::Result<()> {
    change_filter("move", ["sparse", "move-rows/advance"]);
    change_filter("steer", ["sparse-steer", "steer/steer"]);
    planning(300);
    planning(30);
    Ok(())
}
