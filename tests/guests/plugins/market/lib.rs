//! Characters that loot, trade and travel. An input is a verb and a number, such as `give 17`.

use tickwright_sdk::{Character, prelude::*};

#[derive(Component)]
#[component(name = "market.item", persist)]
struct Item {
    #[field(unique)]
    serial: u64,
}

#[derive(Component)]
#[component(name = "market.purse", persist)]
struct Purse {
    #[field(default = 1000)]
    gold: i64,
}

/// Both sides of a trade keep one, with the trade's number.
#[derive(Component)]
#[component(name = "market.receipt", persist)]
struct Receipt {
    number: u64,
}

#[derive(Event)]
#[event(name = "market.traded", durable, replicate = "owner", about = "player")]
struct Traded {
    player: Entity,
    number: u64,
}

#[derive(Settings)]
struct Tuning {
    /// Of the items that lie on the ground at first.
    serials: [u64; 2],
    other_shard: Text<32>,
}

#[system(startup)]
fn stock(tuning: Config<Tuning>, mut items: Spawner<Item>) {
    items.spawn_many((tuning.serials[0]..tuning.serials[1]).map(|serial| Item { serial }));
}

#[system]
fn welcome(
    joins: Events<PlayerJoined>,
    loaded: Events<CharacterLoaded>,
    failed: Events<CharacterFailed>,
    transfers: Events<TransferFailed>,
    mut loads: Emitter<LoadCharacter>,
    mut purses: Inserter<Purse>,
    mut messenger: Messenger,
) {
    for join in &joins {
        loads.emit(LoadCharacter { player: join.player, key: join.key });
    }
    for it in &loaded {
        if it.created {
            purses.insert(it.character, Purse::defaults());
        }
        messenger.send(it.player, "loaded");
    }
    for it in &failed {
        messenger.send(it.player, format!("failed {}", it.reason));
    }
    for it in &transfers {
        messenger.send(it.player, format!("stayed {}", it.reason));
    }
}

#[system(after = "welcome")]
#[allow(clippy::too_many_arguments)]
fn act(
    inputs: Events<PlayerInput>,
    characters: All<(Entity, &Owner), (With<Character>, With<Purse>)>,
    items: All<(Entity, Option<&ChildOf>), With<Item>>,
    tuning: Config<Tuning>,
    mut purses: Lookup<&mut Purse>,
    mut commands: Commands<(ChildOf, Receipt)>,
    mut traded: Emitter<Traded>,
    mut door: Door,
) {
    let mut holders: Vec<_> =
        items.iter().map(|(item, link)| (item, link.map(|it| it.parent))).collect();
    for &PlayerInput { player, data, .. } in &inputs {
        let text = String::from_utf8_lossy(&data);
        let (verb, number) = text.split_once(' ').unwrap_or((&text, "0"));
        let number: u64 = number.parse().unwrap_or(0);
        let Some((own, _)) = characters.iter().find(|(_, owner)| owner.player == player) else {
            continue;
        };
        let mut hand = |from: Option<Entity>, to: Option<Entity>| {
            let Some((item, holder)) = holders.iter_mut().find(|it| it.1 == from) else { return };
            *holder = to;
            match to {
                Some(parent) => commands.insert(*item, ChildOf { parent }),
                None => commands.remove::<ChildOf>(*item),
            }
        };
        let others: Vec<Entity> =
            characters.iter().map(|it| it.0).filter(|&it| it != own).collect();
        match verb {
            "loot" => hand(None, Some(own)),
            "drop" => hand(Some(own), None),
            "give" if !others.is_empty() => {
                let other = others[number as usize % others.len()];
                hand(Some(own), Some(other));
                for (parent, price) in [(own, 7), (other, -7)] {
                    purses.update(parent, |purse| purse.gold += price);
                    commands.spawn((Receipt { number }, ChildOf { parent }));
                }
                traded.emit(Traded { player, number });
            }
            "go" => door.transfer(player, &tuning.other_shard, ""),
            _ => {}
        }
    }
}

#[system(after = "act")]
fn confirm(trades: Events<Traded>, mut messenger: Messenger) {
    for trade in &trades {
        messenger.send(trade.player, format!("traded {}", trade.number));
    }
}

plugin!(stock, welcome, act, confirm);
