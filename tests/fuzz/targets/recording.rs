//! A recording's entries, with the config in them. The snapshot that it starts with has a target of its own.

#![no_main]

use std::{fs, sync::LazyLock};

use ciborium::Value;
use fuzz::Edit;
use lz4_flex::frame::FrameDecoder;
use tickwright::{Deploy, Driver, Replay};
use twox_hash::XxHash3_64;

/// Of the file, and of each record.
const HEADER_BYTES: usize = 16;

/// Visits each config, which is text in the file and a tree while it is edited.
fn for_each_config(tree: &mut Value, visit: &impl Fn(&mut Value)) {
    match tree {
        Value::Array(items) => items.iter_mut().for_each(|it| for_each_config(it, visit)),
        Value::Map(entries) => {
            for (key, value) in entries {
                if key.as_text() == Some("config") {
                    visit(value)
                } else {
                    for_each_config(value, visit)
                }
            }
        }
        _ => {}
    }
}

static SOUND: LazyLock<Value> = LazyLock::new(|| {
    let (dir, mut players) = (tempfile::tempdir().unwrap(), Vec::new());
    let mut driver = Driver::new(fuzz::game().build().unwrap());
    driver.record(dir.path()).unwrap();
    for _ in 0..6 {
        fuzz::disturb(driver.host_mut(), &mut players);
        driver.run_for(1, |_| {});
    }
    let mut config = driver.host().config().clone();
    config.events.per_run = 2;
    driver.host_mut().deploy(&Deploy::new().config(config)).unwrap();
    driver.host().door().drain();
    driver.run_for(2, |_| {});
    driver.finish().unwrap();

    let mut paths = fs::read_dir(dir.path()).unwrap().map(|it| it.unwrap().path());
    let file = fs::read(paths.find(|it| it.extension() == Some("twr".as_ref())).unwrap()).unwrap();
    let (mut rest, mut entries) = (&file[HEADER_BYTES..], Vec::<Value>::new());
    while let Some(header) = rest.split_off(..HEADER_BYTES) {
        let payload =
            rest.split_off(..u64::from_le_bytes(header.as_chunks().0[0]) as usize).unwrap();
        let record: Vec<Value> = match payload[0] {
            1 => ciborium::from_reader(FrameDecoder::new(&payload[1..])).unwrap(),
            _ => ciborium::from_reader(&payload[1..]).unwrap(),
        };
        entries.extend(record);
    }
    let mut tree = Value::Array(entries);
    for_each_config(&mut tree, &|it| *it = serde_json::from_str(it.as_text().unwrap()).unwrap());
    tree
});

fn check(bytes: &[u8]) -> [u8; 4] {
    (XxHash3_64::oneshot(bytes) as u32).to_le_bytes()
}

#[derive(arbitrary::Arbitrary, Debug)]
struct Input {
    is_format_1: bool,
    edits: Vec<Edit>,
    in_payload: Option<(u16, u8)>,
    in_file: Option<(u16, u8)>,
}

libfuzzer_sys::fuzz_target!(|input: Input| {
    let mut tree = SOUND.clone();
    fuzz::edit(&mut tree, &input.edits);
    for_each_config(&mut tree, &|it| *it = serde_json::to_string(it).unwrap_or_default().into());
    let mut payload = [vec![0], fuzz::to_cbor(&tree)].concat();
    if let Some((at, byte)) = input.in_payload {
        fuzz::set_byte(&mut payload, at, byte);
    }
    let (version, length) =
        ((2 - u32::from(input.is_format_1)).to_le_bytes(), (payload.len() as u64).to_le_bytes());
    let mut file = [
        b"TWREC\0\r\n",
        &version[..],
        &check(&version),
        &length,
        &check(&length),
        &check(&payload),
        &payload,
    ]
    .concat();
    if let Some((at, byte)) = input.in_file {
        fuzz::set_byte(&mut file, at, byte);
    }

    let segment = tempfile::NamedTempFile::new().unwrap();
    fs::write(&segment, file).unwrap();
    if let Ok(mut replayed) =
        Replay::open(segment.path()).unwrap().builder(fuzz::game).run(|_, _| {})
    {
        fuzz::exercise(&mut replayed.host);
    }
});
