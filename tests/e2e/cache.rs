//! Compiled code on disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::support::*;

fn load(dir: &Path, wasm: &[u8], settings: &str) {
    let config = format!("[wasm]\ncache_dir = '{}'\n{settings}", dir.display());
    run(&mut builder(&[], &config).plugin("one", wasm).build().unwrap(), 2);
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[cfg(unix)]
#[test]
fn an_entry_is_used_again_and_a_damaged_one_is_replaced() {
    use std::os::unix::fs::MetadataExt;

    let parent = TempDir::new().unwrap();
    let dir = parent.path().join("made/here");
    load(&dir, guest("counter"), "");
    assert_eq!(fs::metadata(&dir).unwrap().mode() & 0o777, 0o700);
    let [entry] = &entries(&dir)[..] else { panic!() };
    let (inode, whole) = (fs::metadata(entry).unwrap().ino(), fs::read(entry).unwrap());
    load(&dir, guest("counter"), "");
    assert_eq!(fs::metadata(entry).unwrap().ino(), inode);

    let mut flipped = whole.clone();
    flipped[whole.len() / 3] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() / 2], &[]] {
        fs::write(entry, damaged).unwrap();
        load(&dir, guest("counter"), "");
        assert!(fs::read(entry).unwrap() == whole);
    }
    load(&dir, guest("counter"), "canonical_nans = true");
    assert_eq!(entries(&dir).len(), 2);
}

#[test]
fn it_keeps_to_its_size_and_to_its_own_files() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("notes.txt"), "mine").unwrap();
    for number in 0..6 {
        let data =
            format!("(memory 5) (data (i32.const 0) \"{}\")", number.to_string().repeat(300_000));
        load(dir.path(), &text_guest(&data, ""), "cache_mb = 1");
    }
    let sizes: Vec<u64> =
        entries(dir.path()).iter().map(|path| fs::metadata(path).unwrap().len()).collect();
    assert!(
        sizes.len() >= 3 && sizes.contains(&4) && sizes.iter().sum::<u64>() <= 1 << 20,
        "{sizes:?}"
    );
}

#[cfg(unix)]
#[test]
fn a_folder_that_others_can_write_to_is_not_used() {
    use std::os::unix::fs::PermissionsExt;

    let dir = TempDir::new().unwrap();
    load(dir.path(), guest("counter"), "cache_mb = 0");
    fs::set_permissions(dir.path(), fs::Permissions::from_mode(0o777)).unwrap();
    load(dir.path(), guest("counter"), "");
    assert!(entries(dir.path()).is_empty());
}
