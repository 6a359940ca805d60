use std::{fmt, sync::Arc};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::util::text::{check_name, decode};

const LEAST_SECRET_BYTES: usize = 32;
const MAX_KEYS: usize = 64;

/// A key file that cannot be used. It never quotes the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct KeyError(pub(crate) String);

#[derive(PartialEq, Eq)]
struct Key {
    id: String,
    secret: Zeroizing<String>,
}

/// The keys that tickets are checked against. The first one signs.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys(Arc<[Key]>);

/// 256 bits from the operating system, as text.
pub(in crate::players) fn random_text() -> Zeroizing<String> {
    let mut bytes = Zeroizing::new([0; 32]);
    getrandom::fill(&mut *bytes).expect("the operating system gives random bytes");
    BASE64.encode(*bytes).into()
}

impl Keys {
    /// One key that nobody else has.
    pub fn random() -> Self {
        Self([Key { id: "random".to_owned(), secret: random_text() }].into())
    }

    /// A line for a key file, with a new secret.
    pub fn generate_line(id: &str) -> Result<String, KeyError> {
        check_name("key", id).map_err(KeyError)?;
        Ok(format!("{id} {}", *random_text()))
    }

    /// Reads lines of `ID SECRET`. Blank lines, and those that begin with `#`, are passed over.
    pub fn parse(file: &[u8]) -> Result<Self, KeyError> {
        let (text, mut keys) = (Zeroizing::new(decode(file).map_err(KeyError)?), Vec::<Key>::new());
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let refuse = |why: &str| Err(KeyError(format!("line {number}: {why}")));
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let Some((id, secret)) =
                line.split_once(char::is_whitespace).map(|(id, rest)| (id, rest.trim()))
            else {
                return refuse(
                    "it needs an id, a space and a secret; make one with `tickwright ticket keygen`",
                );
            };
            if check_name("key", id).is_err() {
                return refuse("an id is up to 96 letters, digits, `_`, `-` or `.`; change it");
            } else if secret.len() < LEAST_SECRET_BYTES {
                return refuse(
                    "the secret is shorter than 32 bytes; make one with `tickwright ticket keygen`",
                );
            } else if keys.iter().any(|key| key.id == id) {
                return refuse("an earlier line has the same id; rename or remove one");
            } else if keys.len() == MAX_KEYS {
                return refuse("there are more than 64 keys; remove old ones");
            }
            keys.push(Key { id: id.to_owned(), secret: secret.to_owned().into() });
        }
        if keys.is_empty() {
            return Err(KeyError(
                "it holds no key; add a line from `tickwright ticket keygen`".to_owned(),
            ));
        }
        Ok(Self(keys.into()))
    }

    /// In the order of the file.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|key| key.id.as_str())
    }

    /// Logs each key whose secret seems to end in a comment. Tickets are signed with all of it, so it
    /// cannot be cut off.
    #[doc(hidden)]
    pub fn warn_of_comments(&self) {
        let has_comment = |key: &&Key| key.secret.split_whitespace().any(|it| it.starts_with('#'));
        for Key { id, .. } in self.0.iter().filter(has_comment) {
            tracing::warn!(
                "the `#` after the key `{id}`, and all after it, is part of the secret; if it is a comment, put it on a line of its own"
            );
        }
    }

    /// Just the key with this id, to sign with it.
    pub fn only(&self, id: &str) -> Option<Self> {
        let key = self.0.iter().find(|key| key.id == id)?;
        Some(Self([Key { id: key.id.clone(), secret: key.secret.clone() }].into()))
    }

    pub(super) fn signer(&self) -> (&str, Hmac<Sha256>) {
        (&self.0[0].id, self.0[0].mac())
    }

    pub(super) fn verifier(&self, id: &str) -> Option<Hmac<Sha256>> {
        self.0.iter().find(|key| key.id == id).map(Key::mac)
    }
}

impl Key {
    fn mac(&self) -> Hmac<Sha256> {
        Hmac::new_from_slice(self.secret.as_bytes()).expect("HMAC takes a key of any length")
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.ids()).finish()
    }
}
