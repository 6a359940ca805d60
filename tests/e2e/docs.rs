//! Holds the manual to the product. Its Rust examples run as doctests.

use std::fs;

use tickwright::Config;

use crate::support::repository;

#[test]
fn the_configuration_page_shows_every_setting_at_its_default() {
    let page = fs::read_to_string(repository().join("docs/configuration.md")).unwrap();
    let blocks: String =
        page.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(blocks.parse::<Config>().unwrap(), Config::default());

    let defaults = format!("{:#?}", Config::default());
    for (setting, _) in defaults.lines().filter_map(|line| line.trim().split_once(": ")) {
        let forms = [format!("{setting} ="), format!("[{setting}]"), format!("[{setting}.")];
        assert!(forms.iter().any(|form| blocks.contains(form)), "`{setting}` is not on the page");
    }
    let examples = blocks.replace("\n# ", "\n");
    assert_eq!(examples.parse::<Config>().unwrap().systems.len(), 1);
}
