//! Tickets are JSON Web Tokens, signed with HS256.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use hmac::Mac;
use serde_json::{Map, Value, json};

use super::{Flaw, Keys, Refusal, keys::random_text};
use crate::{config::DoorSettings, data::schema::builtin};

/// Room for the most data, even if every byte of it is escaped.
pub(crate) const MAX_TICKET_BYTES: usize = 40 << 10;

/// The claims of a ticket. Times are seconds since 1970 UTC.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ticket {
    /// `sub`: the player's lasting key, of 1 to 128 bytes.
    pub key: String,
    /// `aud`: the shards that it is for.
    pub shards: Vec<String>,
    /// `exp`.
    pub expires: u64,
    /// `nbf`.
    pub not_before: Option<u64>,
    /// `jti`, which no other ticket may have.
    pub id: String,
    /// Rises with each transfer, so that a backend can tell a stale save from a fresh one.
    pub epoch: u32,
    /// At most 32 bytes, whose meaning is the game's.
    pub role: String,
    /// For the game. As text it is at most 4,096 bytes.
    pub data: Value,
}

impl Ticket {
    /// A ticket with a random id, that expires this long after 1970.
    pub fn new(key: impl Into<String>, shard: impl Into<String>, expires: Duration) -> Self {
        Self {
            key: key.into(),
            shards: vec![shard.into()],
            expires: expires.as_secs(),
            not_before: None,
            id: random_text()[..22].to_owned(),
            epoch: 0,
            role: String::new(),
            data: Value::Null,
        }
    }

    /// The token, signed with the first of the keys.
    pub fn sign(&self, keys: &Keys) -> String {
        let audience =
            if let [shard] = &self.shards[..] { json!(shard) } else { json!(self.shards) };
        let claims = [
            ("sub", json!(self.key)),
            ("aud", audience),
            ("exp", json!(self.expires)),
            ("nbf", json!(self.not_before)),
            ("jti", json!(self.id)),
            ("epoch", json!(Some(self.epoch).filter(|&epoch| epoch > 0))),
            ("role", json!(Some(&self.role).filter(|role| !role.is_empty()))),
            ("data", self.data.clone()),
        ];
        let claims: Value = claims.into_iter().filter(|(_, value)| !value.is_null()).collect();
        let (id, mac) = keys.signer();
        let header = json!({"alg": "HS256", "typ": "JWT", "kid": id});
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64.encode(mac.chain_update(&signed).finalize().into_bytes()))
    }

    /// The header and the claims of a token, checked in no way.
    pub fn peek(token: &str) -> Option<(Value, Value)> {
        let [header, claims, _] = parts(token)?;
        Some((object(header)?.into(), object(claims)?.into()))
    }

    /// Checks a token's signature, shard and times. Whether it was used before is for a door to say.
    pub fn verify(
        token: &str,
        keys: &Keys,
        settings: &DoorSettings,
        now: Duration,
    ) -> Result<Self, Refusal> {
        let [header, claims, signature] = parts(token).ok_or(Refusal::NoTicket)?;
        let fields = object(header).ok_or(Refusal::NoTicket)?;
        let text = |name: &str| fields.get(name).and_then(Value::as_str);
        if text("alg") != Some("HS256") || fields.contains_key("crit") {
            return Err(Flaw::Algorithm.into());
        }
        let mac = text("kid").and_then(|id| keys.verifier(id)).ok_or(Flaw::UnknownKey)?;
        let signature = BASE64.decode(signature).map_err(|_| Flaw::Forged)?;
        let mac = mac.chain_update(header).chain_update(".").chain_update(claims);
        mac.verify_slice(&signature).map_err(|_| Flaw::Forged)?;

        let ticket =
            object(claims).and_then(|it| Self::from_claims(it).ok()).ok_or(Flaw::Claims)?;
        let (now, leeway) = (now.as_secs(), u64::from(settings.leeway_seconds));
        let flaws = [
            (!ticket.shards.contains(&settings.shard), Flaw::WrongShard),
            (ticket.expires.saturating_add(leeway) <= now, Flaw::Expired),
            (ticket.not_before.is_some_and(|start| start > now + leeway), Flaw::NotYetValid),
            (
                ticket.expires > now + leeway + u64::from(settings.longest_ticket_seconds),
                Flaw::TooLongLived,
            ),
        ];
        flaws
            .into_iter()
            .find(|&(applies, _)| applies)
            .map_or(Ok(ticket), |(_, flaw)| Err(flaw.into()))
    }

    /// Whether the key, the role and the data are within their lengths.
    pub fn fits(&self) -> bool {
        self.check_lengths().is_ok()
    }

    fn check_lengths(&self) -> Result<(), String> {
        let lengths = [
            ("sub", self.key.len(), 1..=builtin::KEY_BYTES),
            ("jti", self.id.len().min(MAX_TICKET_BYTES), 1..=MAX_TICKET_BYTES),
            ("role", self.role.len(), 0..=builtin::ROLE_BYTES),
            ("data", self.data_text().len(), 0..=builtin::TICKET_DATA_BYTES),
        ];
        match lengths.into_iter().find(|(_, length, allowed)| !allowed.contains(length)) {
            None => Ok(()),
            Some((name, 0, _)) => Err(format!("`{name}` is empty; give it a value")),
            Some((name, length, allowed)) => {
                Err(format!("`{name}` has {length} bytes; keep it within {}", allowed.end()))
            }
        }
    }

    /// Which claim of a token a door would take for [`Flaw::Claims`], with the remedy.
    #[doc(hidden)]
    pub fn wrong_claim(token: &str) -> Option<String> {
        Self::from_claims(object(parts(token)?[1])?).err()
    }

    pub(crate) fn data_text(&self) -> String {
        match &self.data {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    fn from_claims(mut claims: Map<String, Value>) -> Result<Self, String> {
        fn claim<T: serde::de::DeserializeOwned>(
            claims: &mut Map<String, Value>,
            name: &str,
            expected: &str,
        ) -> Result<T, String> {
            let value = claims.remove(name).unwrap_or_default();
            let flaw = if value.is_null() { "is missing" } else { "has the wrong type" };
            serde_json::from_value(value)
                .map_err(|_| format!("`{name}` {flaw}; make it {expected}"))
        }
        const TIME: &str = "a number of seconds since 1970";
        let claims = &mut claims;
        if let Some(shard @ Value::String(_)) = claims.get_mut("aud") {
            *shard = vec![shard.take()].into();
        }
        let ticket = Self {
            key: claim(claims, "sub", "the player's key, as a string")?,
            shards: claim(claims, "aud", "the shard's name, or a list of names")?,
            expires: claim::<f64>(claims, "exp", TIME)? as u64,
            not_before: claim::<Option<f64>>(claims, "nbf", TIME)?.map(|start| start as u64),
            id: claim(claims, "jti", "a string that no other ticket has")?,
            epoch: claim::<Option<u32>>(claims, "epoch", "a whole number from 0")?
                .unwrap_or_default(),
            role: claim::<Option<String>>(claims, "role", "a string")?.unwrap_or_default(),
            data: claims.remove("data").unwrap_or_default(),
        };
        ticket.check_lengths().map(|()| ticket)
    }
}

fn parts(token: &str) -> Option<[&str; 3]> {
    let parts: Vec<&str> =
        Some(token.trim()).filter(|it| it.len() <= MAX_TICKET_BYTES)?.splitn(4, '.').collect();
    parts.try_into().ok()
}

fn object(part: &str) -> Option<Map<String, Value>> {
    serde_json::from_slice(&BASE64.decode(part).ok()?).ok()
}
