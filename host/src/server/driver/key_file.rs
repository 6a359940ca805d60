//! A key file, read again whenever it changes.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError, Sender},
    time::Duration,
};

use zeroize::Zeroizing;

use crate::{
    persistence::files::{open_file, shown},
    players::{
        admission::{KeyError, Keys},
        door::Door,
    },
};

const PERIOD: Duration = Duration::from_millis(250);
const MAX_BYTES: usize = 64 << 10;

/// Keeps a door's keys the same as a file's, until it is dropped.
#[derive(Debug)]
pub struct KeyFile {
    _hang_up: Sender<()>,
}

impl Keys {
    /// Reads a key file.
    pub fn read(path: &Path) -> Result<Self, KeyError> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_BYTES + 1));
        let keys = match open_file(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        {
            Ok(0..=MAX_BYTES) => Self::parse(&bytes),
            Ok(_) => Err(KeyError("it is over 64 KiB; remove old keys".to_owned())),
            Err(error) => Err(KeyError(format!(
                "{error}; check the path, or make one with `tickwright ticket keygen`"
            ))),
        };
        keys.map_err(|why| KeyError(format!("the key file `{}`: {why}", shown(path))))
    }
}

impl KeyFile {
    /// Gives the door the file's keys now. If the file later turns bad, that is logged and the last good keys stay.
    pub fn follow(path: impl Into<PathBuf>, door: Door) -> io::Result<Self> {
        let (path, (hang_up, hung_up)) = (path.into(), mpsc::channel());
        let first = Keys::read(&path).map_err(io::Error::other)?;
        first.warn_of_comments();
        door.set_keys(first.clone());
        let (mut previous, mut current) = (Ok(first.clone()), Ok(first));
        crate::util::thread::spawn("tw-keys", move || {
            while hung_up.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                // Only what is read twice counts, so that half a secret never becomes a key.
                let read = Keys::read(&path);
                if std::mem::replace(&mut previous, read.clone()) != read || read == current {
                    continue;
                }
                match &read {
                    Ok(keys) => {
                        keys.warn_of_comments();
                        door.set_keys(keys.clone());
                        tracing::info!("the keys are now {keys:?}");
                    }
                    Err(why) => tracing::error!("{why}; the last good keys stay"),
                }
                current = read;
            }
        })?;
        Ok(Self { _hang_up: hang_up })
    }
}
