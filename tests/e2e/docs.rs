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
        if setting == "rules" {
            // It is private, and no setting.
            continue;
        }
        let forms = [format!("{setting} ="), format!("[{setting}]"), format!("[{setting}.")];
        assert!(forms.iter().any(|form| blocks.contains(form)), "`{setting}` is not on the page");
    }
    let examples = blocks.replace("\n# ", "\n");
    assert_eq!(examples.parse::<Config>().unwrap().systems.len(), 1);
}

#[test]
fn each_sdks_page_spells_every_row_of_the_shared_tables() {
    let labels = |page: &str| {
        let text = fs::read_to_string(repository().join("docs").join(page)).unwrap();
        let tables = ["| Type |", "| Option |", "| Use |", "| Any system |"].map(|heading| {
            let table = text.split("\n\n").find(|it| it.starts_with(heading)).expect(page);
            table.lines().map(|it| it.split('|').nth(1).unwrap().to_owned()).collect::<Vec<_>>()
        });
        tables.concat()
    };
    for page in ["rust.md", "c.md", "lua.md", "javascript.md", "python.md"] {
        assert_eq!(labels(page), labels("plugins.md"), "{page}");
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|it| it.unwrap().path());
    let pages = pages.filter(|it| it.extension().unwrap() == "md");
    for page in pages.chain(["README.md", "clients/js/README.md"].map(|it| repository().join(it))) {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_anchor = |line: &str| {
                let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                line.starts_with('#')
                    && words.replace(|c: char| !c.is_alphanumeric() && c != '-', "") == anchor
            };
            let is_there = target.exists()
                && (anchor.is_empty()
                    || fs::read_to_string(&target).unwrap().lines().any(is_anchor));
            assert!(is_there, "{} links to {link}", page.display());
        }
    }
}
