use serde_json::json;

use crate::support::*;

#[test]
fn a_warm_tick_allocates_nothing_in_the_host() {
    // Between them: whole pages, gathers, partial views, look-ups, snapshots, resources and events.
    let plugins = ["crowd", "move-rows", "world", "post", "counter", "counter-mod"];
    let config = "workers = 1\nevents.queue_length = 8\noverload.queue_growth_ticks = 0\n\
                  plugins = { crowd.entities = 9000, world.copies = 2100 }";
    let mut host = host(&plugins, config);
    run(&mut host, 300);
    assert_eq!(allocation_counter::measure(|| run(&mut host, 20)).count_total, 0);
}

#[test]
fn nor_do_tiers_amortisation_searches_pipelines_and_change_filters() {
    let config = format!(
        "workers = 1\nspace.position = 'position'\nplugins.spatial.radius = {}",
        9f64.to_bits()
    );
    let mut host = host(&["spatial", "kinds"], &config);
    for (x, observer) in [(0f64, true), (100.0, false), (900.0, false)] {
        host.inbox()
            .inject("place", &json!({"at": [x.to_bits(), 0], "count": 20, "observer": observer}))
            .unwrap();
    }
    run(&mut host, 300);
    assert_eq!(allocation_counter::measure(|| run(&mut host, 20)).count_total, 0);
}
