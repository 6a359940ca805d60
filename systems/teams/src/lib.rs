//! Two teams and a leaderboard. Both come from indexes, so no system scans or sorts the players.

use arena::{Contestant, Died, Hero, SPECTATOR, Team};
use tickwright_sdk::prelude::*;

const MOST_LEADERS: usize = 8;

#[derive(Field, Clone, Copy)]
#[repr(C)]
struct Leader {
    player: Entity,
    name: Text<24>,
    team: Team,
    kills: u32,
}

#[derive(Resource)]
#[resource(name = "arena.leaderboard", replicate = "everybody")]
struct Leaderboard {
    /// The most kills first.
    leaders: List<Leader, MOST_LEADERS>,
}

/// Puts each newcomer in the smaller team.
#[system(priority = "high", phase = "spawn", should_run = !newcomers.is_empty())]
fn enlist(
    newcomers: All<(Entity, &Player), Without<Contestant>>,
    teams: Index<Contestant, { Contestant::BY_TEAM }>,
    mut contestants: Inserter<Contestant>,
) {
    // The index has a newcomer only from the next tick, so these counts are kept up by hand.
    let [mut red, mut blue] = [Team::Red, Team::Blue].map(|team| teams.find(team).len());
    for (entity, player) in newcomers.iter().filter(|(_, player)| &*player.role != SPECTATOR) {
        let (team, size) =
            if red <= blue { (Team::Red, &mut red) } else { (Team::Blue, &mut blue) };
        *size += 1;
        let name = Text::truncated(&player.key);
        contestants.insert(entity, Contestant { name, team, kills: 0 });
    }
}

/// High, because a killer may be gone after this tick.
#[system(priority = "high", phase = "upkeep")]
fn score(deaths: Events<Died>, heroes: Lookup<&Hero>, mut contestants: Lookup<&mut Contestant>) {
    for hero in deaths.iter().filter_map(|death| heroes.get(death.killer)) {
        contestants.update(hero.player, |contestant| contestant.kills += 1);
    }
}

#[system(phase = "upkeep", tick_divisor = 6)]
fn rank(kills: Index<Contestant, { Contestant::BY_KILLS }>, mut board: ResMut<Leaderboard>) {
    board.leaders.clear();
    for (player, &Contestant { name, team, kills }) in &kills.highest(MOST_LEADERS as u32) {
        _ = board.leaders.push(Leader { player, name, team, kills });
    }
}

/// The player's entity is gone by now, but a removal has the component's last value.
#[system(phase = "upkeep")]
fn announce_leavers(leavers: Removed<Contestant>, mut messenger: Messenger) {
    for leaver in leavers.iter() {
        let Contestant { name, kills, .. } = leaver.value;
        messenger.broadcast(format!("{name} has left, with a score of {kills}"));
    }
}

plugin!(enlist, score, rank, announce_leavers);
