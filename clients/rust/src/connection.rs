//! Keeps a player seated, through broken connections and transfers.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{sync::Notify, time};

use super::{
    Command, Event, Player, SendError, Session, Transmit, View,
    link::{Incoming, LEAVING, Link, TRANSFERRED},
};

/// The server pings after a second, so a connection that is silent for this long has broken.
const SILENCE: Duration = Duration::from_secs(5);
/// From one try at resuming to the next. There is a try for each second that a seat is held.
const RETRY_PERIOD: Duration = Duration::from_secs(1);
/// WebTransport that breaks sooner than this is not tried again on that shard.
const PROVEN_AFTER: Duration = Duration::from_secs(60);
/// How often [`Client::next`] looks at the time.
const WAKE_PERIOD: Duration = Duration::from_millis(250);

/// How a client connects.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The wait for an admission, 10 seconds by default.
    pub timeout: Duration,
    /// Whether to move to WebTransport if the server offers it. It does by default.
    pub webtransport: bool,
    /// Leaves the view empty. The server cannot tell, so a bot can load it at a fraction of the cost.
    pub(crate) skips_records: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(10), webtransport: true, skips_records: false }
    }
}

/// What a client is connected by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// One stream, over TCP.
    WebSocket,
    /// Datagrams and a stream, over QUIC.
    WebTransport,
}

/// A connection that has yet to be admitted.
struct Attempt {
    link: Link,
    /// Once it has said hello, the size of its datagrams.
    greeted: Option<Option<usize>>,
}

/// An attempt with a ticket: the first, or a transfer's.
struct Join {
    attempt: Attempt,
    session: Session,
    url: String,
    shard: Option<String>,
}

/// Why an attempt failed: a reason and a detail, as in [`Event::Refused`].
type Failure = (String, String);

/// One player's connection, and what they see. Dropping it is leaving.
pub struct Client {
    options: Options,
    started_at: Instant,
    waker: Arc<Notify>,
    events: VecDeque<Event>,
    received_bytes: u64,

    session: Session,
    /// `None` while the player has no seat.
    url: Option<String>,
    link: Option<Link>,
    heard_at: Instant,
    join: Option<Join>,
    /// An attempt to take the seat to another connection.
    resume: Option<Attempt>,
    tries_left: u32,
    retry_at: Instant,
    shuns_webtransport: bool,
    /// Why the seat went, if it did so while another shard may yet admit the player.
    lost_meanwhile: Option<Event>,
}

impl Attempt {
    /// The hello goes as soon as it can, even if the game is too busy to poll.
    fn websocket(url: &str, hello: Vec<u8>, waker: &Arc<Notify>) -> Self {
        let link = Link::websocket(url, waker);
        link.send(Transmit::Stream(hello));
        Self { link, greeted: Some(None) }
    }

    /// Takes it as far as it has come. Once it is admitted, gives the session's event.
    fn advance(
        &mut self,
        session: &mut Session,
        timeout: Duration,
    ) -> Option<Result<Event, Failure>> {
        let fail = |reason: &str, detail: String| Some(Err((reason.to_owned(), detail)));
        while let Some(incoming) = self.link.try_next() {
            match incoming {
                Incoming::Opened { datagram_bytes } => {
                    self.link.send(Transmit::Stream(session.hello("")));
                    self.greeted = Some(Some(datagram_bytes));
                }
                // A datagram can overtake the answer, and then counts as lost.
                Incoming::Message(message, _) if !message.starts_with(b"{") => {}
                Incoming::Message(message, _) => {
                    if let Err(why) = session.receive(&message, Duration::ZERO) {
                        return fail("protocol", why.to_string());
                    }
                    return match session.poll() {
                        Some(Event::Refused { reason, detail }) => fail(&reason, detail),
                        Some(event @ (Event::Admitted(_) | Event::Reconnected)) => {
                            session.set_datagram_bytes(self.greeted.flatten());
                            Some(Ok(event))
                        }
                        _ => fail("protocol", String::new()),
                    };
                }
                Incoming::Ended(why) => return fail("unreachable", why),
            }
        }
        (self.link.started_at.elapsed() > timeout).then(|| fail("timed-out", String::new()))?
    }
}

impl Client {
    /// Starts to connect to a `ws://` or `wss://` address. [`Event::Admitted`] or [`Event::Refused`] follows.
    pub fn connect(url: &str, ticket: &str) -> Self {
        Self::connect_with(url, ticket, Options::default())
    }

    /// [`Self::connect`], with options.
    pub fn connect_with(url: &str, ticket: &str, options: Options) -> Self {
        let now = Instant::now();
        let mut client = Self {
            options,
            started_at: now,
            waker: Arc::default(),
            events: VecDeque::new(),
            received_bytes: 0,
            session: Session::default(),
            url: None,
            link: None,
            heard_at: now,
            join: None,
            resume: None,
            tries_left: 0,
            retry_at: now,
            shuns_webtransport: false,
            lost_meanwhile: None,
        };
        client.start_join(url.to_owned(), ticket, None);
        client
    }

    /// What the player sees. After the seat has gone, it is the last view.
    pub fn view(&self) -> &View {
        self.session.view()
    }

    /// Who was admitted, while they have a seat.
    pub fn player(&self) -> Option<&Player> {
        self.url.as_ref().and(self.session.admission.as_ref()).map(|it| &it.player)
    }

    /// `None` without a connection.
    pub fn transport(&self) -> Option<Transport> {
        let is_webtransport = self.link.as_ref()?.is_webtransport;
        Some(if is_webtransport { Transport::WebTransport } else { Transport::WebSocket })
    }

    /// The bytes of all messages so far, without their transport's headers.
    pub fn received_bytes(&self) -> u64 {
        self.received_bytes
    }

    /// Sends a command. The view reflects it once [`View::last_input`] has reached the number that this gives.
    pub fn send<T: Command>(&mut self, command: &T) -> Result<u32, SendError> {
        self.send_by(|session| session.send(command))
    }

    /// [`Self::send`], from an object of the command's fields.
    pub fn send_named(&mut self, name: &str, fields: &serde_json::Value) -> Result<u32, SendError> {
        self.send_by(|session| session.send_named(name, fields))
    }

    /// [`Self::send`], for up to 1,024 bytes that the game reads itself.
    pub fn send_raw(&mut self, bytes: &[u8]) -> Result<u32, SendError> {
        self.send_by(|session| session.send_raw(bytes))
    }

    fn send_by(
        &mut self,
        send: impl FnOnce(&mut Session) -> Result<u32, SendError>,
    ) -> Result<u32, SendError> {
        self.url.as_ref().ok_or(SendError::NotSeated)?;
        let sequence = send(&mut self.session)?;
        self.flush();
        Ok(sequence)
    }

    /// The next thing that has happened, with the view as it was just then. Call it until there is
    /// nothing, in every turn of the game's loop. It never waits.
    pub fn poll(&mut self) -> Option<Event> {
        if self.events.is_empty() {
            self.advance_join();
            self.advance_resume();
            self.read();
            self.flush();
        }
        self.session.advance(self.started_at.elapsed());
        self.events.pop_front()
    }

    /// Waits for the next thing, on tokio. There is none after the last. It is safe to cancel.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let event = self.poll();
            if event.is_some() || (self.url.is_none() && self.join.is_none()) {
                return event;
            }
            let resend = self.session.resend_time().filter(|_| self.link.is_some());
            let wait =
                resend.map_or(WAKE_PERIOD, |it| it.saturating_sub(self.started_at.elapsed()));
            _ = time::timeout(wait, self.waker.notified()).await;
        }
    }

    /// Leaves, as dropping it does. What it gives completes once the server has been told, which a
    /// program that is about to end should wait for.
    pub fn close(mut self) -> impl Future<Output = ()> {
        let told = self.link.take().map(|it| it.close(LEAVING));
        async {
            if let Some(told) = told {
                told.await;
            }
        }
    }

    fn flush(&mut self) {
        let Some(link) = &self.link else { return };
        while let Some(transmit) = self.session.transmit(self.started_at.elapsed()) {
            link.send(transmit);
        }
    }

    /// Reads up to the next event.
    fn read(&mut self) {
        // The hello has said how far the session has come, so it must come no further here.
        let is_paused = self.resume.as_ref().is_some_and(|it| it.greeted.is_some());
        while let Some(link) = self.link.as_mut().filter(|_| self.events.is_empty() && !is_paused) {
            match link.try_next() {
                Some(Incoming::Message(message, at)) => {
                    self.heard_at = Instant::now();
                    self.received_bytes += message.len() as u64;
                    self.take(&message, at);
                }
                None if self.heard_at.elapsed() < SILENCE => return,
                _ => {
                    self.shuns_webtransport |=
                        link.is_webtransport && link.started_at.elapsed() < PROVEN_AFTER;
                    self.tries_left =
                        self.session.admission.as_ref().map_or(0, |it| it.resume_seconds);
                    (self.link, self.resume, self.retry_at) = (None, None, Instant::now());
                    self.events.extend((self.tries_left > 0).then_some(Event::Reconnecting));
                    return self.advance_resume();
                }
            }
        }
    }

    fn take(&mut self, message: &[u8], at: Instant) {
        if let Err(why) = self.session.receive(message, at - self.started_at) {
            return self
                .end(Event::Closed { reason: "protocol".to_owned(), message: why.to_string() });
        }
        match self.session.poll() {
            Some(closed @ Event::Closed { .. }) => self.end(closed),
            // Giving up an earlier transfer could lose a seat that it has just won.
            Some(Event::TransferOffered { shard, .. }) if self.join.is_some() => {
                self.events.push_back(Event::TransferFailed { shard, reason: "busy".to_owned() });
            }
            Some(Event::TransferOffered { shard, url, ticket }) => {
                self.start_join(url, &ticket, Some(shard))
            }
            event => self.events.extend(event),
        }
    }

    fn end(&mut self, closed: Event) {
        self.leave(LEAVING);
        match &closed {
            Event::Closed { reason, .. } if self.join.is_some() && reason != "kicked" => {
                self.lost_meanwhile = Some(closed);
            }
            _ => {
                self.abandon_join();
                self.events.push_back(closed);
            }
        }
    }

    fn leave(&mut self, code: u16) {
        // The seat may be on either.
        for link in self.link.take().into_iter().chain(self.resume.take().map(|it| it.link)) {
            drop(link.close(code));
        }
        self.url = None;
    }

    fn abandon_join(&mut self) {
        drop(self.join.take().map(|it| it.attempt.link.close(LEAVING)));
    }

    fn start_join(&mut self, url: String, ticket: &str, shard: Option<String>) {
        let mut session = Session::default();
        session.skips_records = self.options.skips_records;
        let attempt = Attempt::websocket(&url, session.hello(ticket), &self.waker);
        self.join = Some(Join { attempt, session, url, shard });
    }

    fn advance_join(&mut self) {
        let advance = |it: &mut Join| it.attempt.advance(&mut it.session, self.options.timeout);
        let Some(outcome) = self.join.as_mut().and_then(advance) else { return };
        let Some(Join { attempt, mut session, url, shard, .. }) = self.join.take() else { return };
        let lost = self.lost_meanwhile.take();
        let event = match outcome {
            Ok(admitted) => {
                self.leave(TRANSFERRED);
                session.earlier_inputs = self.session.last_sent();
                (self.session, self.url, self.shuns_webtransport) = (session, Some(url), false);
                self.adopt(attempt.link);
                shard.map_or(admitted, |shard| Event::Transferred { shard })
            }
            Err((reason, detail)) => {
                drop(attempt.link.close(LEAVING));
                match shard {
                    Some(shard) => lost.unwrap_or(Event::TransferFailed { shard, reason }),
                    None => Event::Refused { reason, detail },
                }
            }
        };
        self.events.push_back(event);
    }

    /// Goes on with a connection that has been admitted, and looks for a better one.
    fn adopt(&mut self, link: Link) {
        let is_wanted = self.options.webtransport && !self.shuns_webtransport;
        let offer = self.session.admission.as_ref().and_then(|it| it.webtransport.as_ref());
        self.resume =
            offer.zip(self.url.as_ref()).filter(|_| is_wanted).map(|(offer, url)| Attempt {
                link: Link::webtransport(url, offer.certificate_hash.clone(), &self.waker),
                greeted: None,
            });
        (self.link, self.heard_at) = (Some(link), Instant::now());
    }

    fn advance_resume(&mut self) {
        let Some(url) = &self.url else { return };
        let Some(attempt) = &mut self.resume else {
            if self.link.is_none() && self.tries_left == 0 {
                self.end(Event::Closed { reason: "lost".to_owned(), message: String::new() });
            } else if self.link.is_none() && self.retry_at <= Instant::now() {
                self.resume = Some(Attempt::websocket(url, self.session.hello(""), &self.waker));
                (self.tries_left, self.retry_at) =
                    (self.tries_left - 1, Instant::now() + RETRY_PERIOD);
            }
            return;
        };
        let Some(outcome) = attempt.advance(&mut self.session, self.options.timeout) else {
            return;
        };
        let Some(Attempt { link, .. }) = self.resume.take() else { return };
        match outcome {
            Ok(event) => {
                self.events.extend(self.link.is_none().then_some(event));
                self.adopt(link);
            }
            Err(_) if self.link.is_some() => {
                (self.shuns_webtransport, self.heard_at) = (true, Instant::now());
                self.session.reopen();
            }
            Err((reason, _)) => {
                if !["unreachable", "timed-out"].contains(&&*reason) {
                    self.tries_left = 0;
                }
                self.advance_resume();
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.leave(LEAVING);
        self.abandon_join();
    }
}
