//! Crates that need WASI, used as their own manuals show.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    time::{Duration, Instant},
};

use tickwright_sdk::prelude::*;

/// Prints only what any WASI host would give alike.
#[system]
fn files() {
    for path in [
        "assets/notes.txt",
        "/assets/maps/../notes.txt",
        "assets/empty",
        "assets/none",
        "assets/notes.txt/x",
        "notes.txt",
    ] {
        println!("{path}: {:?}", fs::read_to_string(path).map_err(|it| it.kind()));
    }
    let mut listed: Vec<_> = fs::read_dir("assets")
        .unwrap()
        .flatten()
        .map(|it| (it.file_name(), it.file_type().unwrap().is_dir()))
        .collect();
    listed.sort();
    println!("{listed:?}");
    let (mut file, mut tail) = (File::open("assets/notes.txt").unwrap(), String::new());
    file.seek(SeekFrom::End(-4)).and_then(|_| file.read_to_string(&mut tail)).unwrap();
    println!("{tail:?} of {}", file.metadata().unwrap().len());
    println!(
        "{}",
        [fs::write("assets/new", "x"), fs::remove_file("assets/empty"), fs::create_dir("saves")]
            .iter()
            .all(Result::is_err)
    );
    let start = Instant::now();
    std::thread::sleep(Duration::from_millis(3));
    println!("slept: {}", start.elapsed() >= Duration::from_millis(3));
}

#[system]
fn crates() {
    let map = tiled::Loader::new().load_tmx_map("assets/maps/cave.tmx").unwrap();
    println!("a map {} wide, of {}", map.width, map.tilesets()[0].name);
    println!("today is {}", chrono::Utc::now());
    println!("id {}", uuid::Uuid::new_v4());
}

#[system]
fn hoard() {
    let open: Vec<File> = (0..5000).map_while(|_| File::open("assets/notes.txt").ok()).collect();
    println!("opened {}", open.len());
}

plugin!(files, crates, hoard);
