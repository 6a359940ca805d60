//! Precision, importance, a command, a message and visibility. Its twins are in `tests/languages`.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "tavern.spot", replicate = "nearby", precision = 0.25, importance = 2)]
struct Spot {
    x: f32,
    y: f32,
}

#[derive(Event)]
#[event(name = "tavern.step", from_clients)]
struct Step {
    player: Entity,
    join: Entity,
    dx: f32,
    hide: bool,
    show: bool,
}

#[derive(Event)]
#[event(name = "tavern.heard", replicate = "nearby", about = "who")]
struct Heard {
    who: Entity,
    #[field(precision = 0.5)]
    loudness: f32,
    #[field(replicate = "nobody")]
    secret: u32,
}

#[system]
fn serve(
    joins: Events<PlayerJoined>,
    steps: Events<Step>,
    changes: Events<ConnectionChanged>,
    mut spots: Lookup<&mut Spot>,
    mut world: Commands<(Spot, Observer, InGroup, VisibleOnlyTo, AlwaysVisibleTo)>,
    mut heard: Emitter<Heard>,
) {
    for join in &joins {
        world.insert(join.player, (Spot::defaults(), Observer));
    }
    for step in &steps {
        spots.update(step.player, |spot| spot.x += step.dx);
        if step.join != Entity::NONE {
            world.insert(step.player, InGroup { group: step.join });
        }
        if step.hide {
            world.insert(step.player, VisibleOnlyTo { group: step.player });
        }
        if step.show {
            world.insert(step.player, AlwaysVisibleTo { group: step.player });
        }
        heard.emit(Heard { who: step.player, loudness: step.dx, secret: 7 });
    }
    for change in &changes {
        spots.update(change.player, |spot| spot.y = if change.connected { 2.0 } else { 1.0 });
    }
}

plugin!(serve);
