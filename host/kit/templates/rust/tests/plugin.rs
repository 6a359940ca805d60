use tickwright_sdk::testing::{Game, json};

#[test]
fn an_entity_moves_by_its_velocity() {
    let mut game = Game::with_settings("tick.rate = 4");
    let mover = game.spawn(json!({"{{name}}.position": {}, "{{name}}.velocity": {"x": 2.0}}));

    let ticks = game.tick(4);

    assert_eq!(game.component(mover, "{{name}}.position")["x"], 2.0);
    assert!(ticks.fuel("{{name}}/advance") < 100_000);
}
