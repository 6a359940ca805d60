//! Takes a snapshot on through the logs that follow it, as far as they are sound.

use std::{
    collections::{BTreeMap, btree_map},
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    changes::{Changes, fingerprint},
    file::{EXTENSION, Reader},
};
use crate::{
    persistence::{
        files::{StoreError, numbered_files, shown},
        snapshot::{BlockKey, Snapshot},
    },
    players::admission::UsedTickets,
};

/// How far the log has taken a state beyond its snapshot, and what of it could not be used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recovery {
    /// The snapshot's own tick.
    #[serde(rename = "from_tick")]
    pub snapshot_tick: u64,
    /// The bytes of the log after its last sound entry.
    pub lost_bytes: u64,
    /// The tick that those would have led to, if they still say.
    pub lost_until_tick: Option<u64>,
    /// The files that they are in, unless they are only an entry that a crash has cut short.
    #[serde(skip)]
    pub(crate) damaged: Vec<PathBuf>,
}

/// Blocks as one body. Each is freed once it has been read.
struct Body {
    block: io::Cursor<Vec<u8>>,
    rest: btree_map::IntoValues<BlockKey, Vec<u8>>,
}

impl Read for Body {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.block.position() == self.block.get_ref().len() as u64 {
            self.block = io::Cursor::new(self.rest.next().unwrap_or_default());
        }
        self.block.read(out)
    }
}

/// Gives the last state that the logs from this number on lead to, and logs whatever is lost.
pub(in crate::persistence) fn recover(
    snapshot: Snapshot,
    dir: &Path,
    number: u64,
) -> Result<(Snapshot, Recovery), StoreError> {
    let intact = Recovery { snapshot_tick: snapshot.tick(), ..Recovery::default() };
    let mut logs = numbered_files(dir, EXTENSION)?;
    logs.retain(|it| it.0 >= number);
    if logs.is_empty() {
        return Ok((snapshot, intact));
    }
    let blocks = snapshot.blocks().map_err(StoreError::io("read", dir))?.0.into_iter();
    let mut blocks: BTreeMap<_, _> = blocks.map(|(key, block)| (key, block.to_vec())).collect();
    let (mut recovery, mut used, mut last_used) = (intact.clone(), UsedTickets::default(), None);
    for (_, path) in &logs {
        let mut reader = Reader::open(path)?;
        let follows = reader.follows(fingerprint(blocks.iter().map(|(&key, it)| (key, &it[..]))));
        while follows && let Some(changes) = reader.next(Changes::decode)? {
            if last_used.replace(path) != Some(path) {
                blocks.retain(|key, _| key.is_stable());
                recovery = intact.clone();
            }
            changes.apply(&mut blocks, &mut used);
        }
        let rest = reader.remainder()?;
        recovery.lost_bytes += rest.bytes;
        recovery.lost_until_tick = rest.last_tick.or(recovery.lost_until_tick);
        recovery.damaged.extend((rest.bytes > 0 && !rest.is_cut_short).then(|| path.clone()));
    }

    let body = Body { block: io::Cursor::default(), rest: blocks.into_values() };
    let snapshot = match last_used.map(|path| (path, snapshot.followed_by(body, used))) {
        None => snapshot,
        Some((_, Ok(later))) => later,
        Some((path, Err(why))) => {
            return Err(StoreError(format!(
                "the log `{}` leads to a state that does not open ({why}); move it away to go on from before it, and report this",
                shown(path)
            )));
        }
    };
    report(&recovery, snapshot.tick(), dir);
    Ok((snapshot, recovery))
}

fn report(Recovery { lost_bytes, lost_until_tick, damaged, .. }: &Recovery, tick: u64, dir: &Path) {
    let lost = match lost_until_tick {
        _ if *lost_bytes == 0 => return,
        Some(last) => format!("{lost_bytes} bytes are lost, which led on to tick {last}"),
        None => format!("{lost_bytes} bytes are lost"),
    };
    match damaged.first() {
        Some(file) => tracing::error!(
            "the log `{}` is damaged, and is sound up to tick {tick}: {lost}; check the disk",
            shown(file)
        ),
        None => tracing::warn!(
            "the log in `{}` is cut short, as after a crash, and is whole up to tick {tick}: {lost}",
            shown(dir)
        ),
    }
}
