//! Moves items between bags when an `offer` event says so.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "bag")]
struct Bag {
    items: List<Text<8>, 4>,
}

#[derive(Event)]
#[event(name = "offer")]
struct Offer {
    from: Entity,
    to: Entity,
    item: Text<8>,
}

#[system(startup)]
fn spawn(mut spawner: Spawner<Bag>) -> Result<(), tickwright_sdk::TooLong> {
    let items = [Text::try_from("sword")?, Text::try_from("rope")?][..].try_into()?;
    spawner.spawn_many([Bag { items }, Bag::defaults(), Bag::defaults()]);
    Ok(())
}

#[system]
fn trade(offers: Events<Offer>, mut bags: Lookup<&mut Bag>) -> Result<(), &'static str> {
    for offer in &offers {
        let take = |bag: &mut Bag| {
            Some(bag.items.remove(bag.items.iter().position(|it| *it == offer.item)?))
        };
        if let Some(item) = bags.update(offer.from, take).flatten() {
            bags.update(offer.to, |bag| bag.items.push(item).ok())
                .flatten()
                .ok_or("nobody can take it")?;
        }
    }
    Ok(())
}

plugin!(spawn, trade);
