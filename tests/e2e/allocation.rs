use crate::support::*;

#[test]
fn a_warm_tick_allocates_nothing_in_the_host() {
    // Between them: whole pages, gathers, partial views, look-ups, snapshots, resources and events.
    let plugins = ["crowd", "move-rows", "world", "post", "counter", "counter-mod"];
    let config = "workers = 1\nevents.queue_length = 8\nplugins.crowd.entities = 9000\nplugins.world.copies = 2100";
    let mut host = host(&plugins, config);
    run(&mut host, 40);
    assert_eq!(allocation_counter::measure(|| run(&mut host, 20)).count_total, 0);
}
