//! Two teams and a leaderboard. Both come from indexes, so neither scans nor sorts the players.

use std::collections::BTreeSet;

use arena::{Contestant, Died, Hero, Name, SPECTATOR, Team};
use tickwright_sdk::{Character, prelude::*};

const MOST_LEADERS: usize = 8;

#[derive(Field, Clone, Copy)]
#[repr(C)]
struct Leader {
    player: Entity,
    name: Name,
    team: Team,
    kills: u32,
}

#[derive(Resource)]
#[resource(name = "arena.leaderboard", replicate = "everybody")]
struct Leaderboard {
    /// The most kills first.
    leaders: List<Leader, MOST_LEADERS>,
}

/// On a hero, so that its team and kills outlast the player's visit.
#[derive(Component)]
#[component(name = "arena.score", persist)]
struct Score {
    team: Team,
    kills: u32,
}

/// Enters each player once their hero has loaded. A new hero goes to the smaller team.
#[system(priority = "high", phase = "spawn", should_run = !newcomers.is_empty())]
fn enlist(
    newcomers: All<(Entity, &Player), Without<Contestant>>,
    teams: Index<Contestant, { Contestant::BY_TEAM }>,
    heroes: Index<Character, { Character::BY_KEY }>,
    scores: Lookup<&Score>,
    mut commands: Commands<(Contestant, Score)>,
) {
    // The index has a newcomer only from the next tick, so these counts are kept up by hand.
    let mut sizes = [Team::Red, Team::Blue].map(|team| teams.find(team).len());
    for (entity, player) in newcomers.iter().filter(|(_, player)| &*player.role != SPECTATOR) {
        let Some(hero) = heroes.get(player.key) else { continue };
        let smaller = if sizes[0] <= sizes[1] { Team::Red } else { Team::Blue };
        let Score { team, kills } = scores.get(hero).unwrap_or(Score { team: smaller, kills: 0 });
        sizes[team as usize] += 1;
        commands.insert(hero, Score { team, kills });
        commands.insert(entity, Contestant { name: Name::truncated(&player.key), team, kills });
    }
}

/// High, because a killer may be gone after this tick.
#[system(priority = "high", phase = "upkeep")]
fn score(
    deaths: Events<Died>,
    heroes: Lookup<&Hero>,
    mut contestants: Lookup<&mut Contestant>,
    mut scores: Inserter<Score>,
) {
    for &Died { killer, .. } in &deaths {
        let Some(hero) = heroes.get(killer) else { continue };
        contestants.update(hero.player, |contestant| {
            contestant.kills += 1;
            scores.insert(killer, Score { team: contestant.team, kills: contestant.kills });
        });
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
#[system(phase = "upkeep", should_run = !leavers.is_empty())]
fn announce_leavers(leavers: Removed<Contestant>, players: All<&Player>, mut messenger: Messenger) {
    // A player who has reloaded their page may be back already.
    let present: BTreeSet<&str> = players.iter().map(|player| &*player.key).collect();
    for leaver in leavers.iter() {
        let Contestant { name, kills, .. } = leaver.value;
        if !present.contains(&**name) {
            messenger.broadcast(format!("{name} has left, with a score of {kills}"));
        }
    }
}

plugin!(enlist, score, rank, announce_leavers);
