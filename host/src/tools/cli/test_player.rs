//! A player of `test-host`, who has a real client on a link with no delay.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tickwright::{Connection, Door, Entity, Outgoing, World};

use crate::client::{self, Event, SendError, Session, Transmit};

pub struct TestPlayer {
    connection: Connection,
    session: Session,
}

impl TestPlayer {
    pub fn join(door: &Door, ticket: &str, now: Duration) -> Result<Self> {
        let mut session = Session::default();
        let mut player = Self { connection: door.greet(&session.hello(ticket), None)?, session };
        player.receive(now)?;
        Ok(player)
    }

    pub fn entity(&self) -> Entity {
        self.connection.player().entity()
    }

    pub fn input(&mut self, bytes: &[u8], now: Duration) {
        // The door judges what no client would send, so that a test sees what that costs.
        if let Err(SendError::TooBig) = self.session.send_raw(bytes) {
            self.connection.input(0, bytes);
        }
        self.report(now);
    }

    pub fn command(&mut self, name: &str, fields: &Value, now: Duration) -> Result<()> {
        self.session.send_named(name, fields)?;
        self.report(now);
        Ok(())
    }

    /// Takes in all that waits, and gives the typed messages as mail.
    pub fn receive(&mut self, now: Duration) -> Result<Vec<Value>> {
        while let Some(item) = self.connection.try_next() {
            if let Outgoing::Stream(message) = item {
                self.session.receive(&message, now)?;
            }
        }
        self.report(now);
        let to = self.entity().to_string();
        let mail = std::iter::from_fn(|| self.session.poll()).filter_map(|event| match event {
            Event::Message(it) => Some(
                json!({"kind": "event", "to": to, "name": &*it.name, "fields": plain(&it.fields)}),
            ),
            _ => None,
        });
        Ok(mail.collect())
    }

    fn report(&mut self, now: Duration) {
        while let Some(Transmit::Stream(report) | Transmit::Datagram(report)) =
            self.session.transmit(now)
        {
            self.connection.receive(&report);
        }
    }

    /// Components by entity, and resources under the id 0.
    pub fn view(&self, world: &World) -> Value {
        let (view, mut all) = (self.session.view(), json!({}));
        for entity in view.entities() {
            let components =
                entity.names().filter_map(|name| Some((name, plain(&entity.component(name)?))));
            all[entity.id().to_string()] = components.collect();
        }
        for name in world.schemas().into_iter().map(|it| it.name) {
            if let Some(resource) = view.resource_named(&name) {
                all["0"][name] = plain(&resource);
            }
        }
        all
    }
}

/// With ids as text, as in all other answers.
fn plain(value: &client::Value) -> Value {
    match value {
        client::Value::Entity(id) => id.to_string().into(),
        client::Value::List(items) => items.iter().map(plain).collect(),
        client::Value::Struct(members) => {
            members.iter().map(|(name, it)| (&**name, plain(it))).collect()
        }
        _ => json!(value),
    }
}
