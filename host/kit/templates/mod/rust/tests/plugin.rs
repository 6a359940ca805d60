use tickwright_sdk::testing::Game;

#[test]
fn it_runs_in_the_game() {
    let mut game = Game::open_as_mod(".", {{game}}, None);

    let ticks = game.tick(3);

    assert_eq!(ticks.runs("{{name}}/greet"), 3);
}
