//! A client written from `docs/protocol-1.md` alone.

use std::{
    collections::BTreeMap,
    net::{SocketAddr, TcpStream},
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};
use tickwright::{Connection, FieldType, Keys, Outgoing, Ticket};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

pub const SECRET: &str = "0123456789abcdef0123456789abcdef";
pub const KEY_FILE: &str = "one 0123456789abcdef0123456789abcdef\n";

pub fn keys() -> Keys {
    Keys::parse(KEY_FILE.as_bytes()).unwrap()
}

/// Good for five minutes of real time.
pub fn ticket(player: &str, shard: &str) -> String {
    Ticket::new(player, shard, SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(300))
        .sign(&keys())
}

#[derive(Default)]
pub struct Sight {
    pub schema: Value,
    pub schemas: u32,
    pub tick: u64,
    pub multiplier: u64,
    pub last_input: u64,
    pub frame_sizes: Vec<usize>,
    pub messages: Vec<String>,
    by_handle: BTreeMap<u64, (u64, Value)>,
}

fn varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    bytes
        .split_off(..length)
        .unwrap()
        .iter()
        .rev()
        .fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f))
}

fn value(ty: &FieldType, bytes: &mut &[u8]) -> Value {
    let count = match ty {
        FieldType::Scalar(_) => ty.size(),
        FieldType::Array(_, count) => *count as usize,
        _ => varint(bytes) as usize,
    };
    if let FieldType::Array(item, _) | FieldType::List(item, _) = ty {
        return (0..count).map(|_| value(item, bytes)).collect();
    }
    let raw = bytes.split_off(..count).unwrap();
    let bits = raw.iter().rev().take(8).fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match &*ty.to_string() {
        "bool" => json!(bits != 0),
        "f32" => json!(f64::from(f32::from_bits(bits as u32))),
        "f64" => json!(f64::from_bits(bits)),
        "entity" => json!(bits.to_string()),
        name if name.starts_with("string") => json!(str::from_utf8(raw).unwrap()),
        name if name.starts_with("bytes") => json!(raw),
        name if name.starts_with('i') => {
            json!((bits << (64 - 8 * count)) as i64 >> (64 - 8 * count))
        }
        _ => json!(bits),
    }
}

impl Sight {
    /// Components by entity.
    pub fn entities(&self) -> BTreeMap<u64, Value> {
        let entities: BTreeMap<_, _> = self.by_handle.values().cloned().collect();
        assert_eq!(entities.len(), self.by_handle.len());
        entities
    }

    fn take_schema(&mut self, text: &str) {
        self.schema = serde_json::from_str::<Value>(text).unwrap()["schema"].take();
        self.schemas += 1;
        self.by_handle.clear();
    }

    fn take_frame(&mut self, frame: &[u8]) {
        let bytes = &mut &frame[1..];
        [self.tick, self.multiplier, self.last_input] = [(); 3].map(|()| varint(bytes));
        self.frame_sizes.push(frame.len());
        while !bytes.is_empty() {
            let (handle, kind) = Some(varint(bytes)).map(|it| (it >> 2, it & 3)).unwrap();
            if kind == 2 {
                self.by_handle.remove(&handle).unwrap();
                continue;
            } else if kind == 1 {
                let id = u64::from_le_bytes(bytes.split_off(..8).unwrap().try_into().unwrap());
                self.by_handle.insert(handle, (id, json!({})));
            }
            let components = &mut self.by_handle.get_mut(&handle).unwrap().1;
            while let number @ 1.. = varint(bytes) as usize {
                let [component, field, ty] = ["component", "field", "type"]
                    .map(|key| self.schema["fields"][number - 1][key].as_str().unwrap());
                components[component][field] =
                    ty.parse().map_or(json!(true), |ty| value(&ty, bytes));
            }
        }
    }

    /// Takes all that waits, and gives what is neither frame, schema nor message.
    pub fn read(&mut self, connection: &Connection) -> Vec<Outgoing> {
        let mut others = Vec::new();
        while let Some(item) = connection.try_next() {
            match item {
                Outgoing::Schema(text) => self.take_schema(&text),
                Outgoing::Frame(frame) => self.take_frame(&frame),
                Outgoing::Message(bytes) => {
                    self.messages.push(String::from_utf8_lossy(&bytes).into())
                }
                other => others.push(other),
            }
        }
        others
    }
}

pub struct Client {
    pub socket: WebSocket<TcpStream>,
    pub sight: Sight,
    /// Text messages, and at the end `{"closed": reason}`.
    pub notices: Vec<Value>,
}

impl Client {
    /// Connects, and says nothing.
    pub fn silent(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(super::PATIENCE)).unwrap();
        let (socket, _) = tungstenite::client(format!("ws://{address}/play"), stream).unwrap();
        Self { socket, sight: Sight::default(), notices: Vec::new() }
    }

    /// With the server's answer.
    pub fn knock(address: SocketAddr, ticket: &str) -> (Self, Value) {
        let mut client = Self::silent(address);
        client.say(ticket);
        client.until(|it| !it.notices.is_empty());
        let answer = client.notices[0].clone();
        (client, answer)
    }

    #[track_caller]
    pub fn join(address: SocketAddr, player: &str) -> Self {
        let (client, answer) = Self::knock(address, &ticket(player, "main"));
        assert_eq!(answer["admitted"]["key"], player, "{answer}");
        client
    }

    pub fn say(&mut self, text: &str) {
        self.socket.send(Message::text(text)).unwrap();
    }

    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Self) -> bool) {
        let start = std::time::Instant::now();
        while !wanted(self) {
            let is_over = self.notices.last().is_some_and(|it| it.get("closed").is_some())
                || start.elapsed() > super::PATIENCE;
            assert!(!is_over, "it never came: {:?} {:?}", self.notices, self.sight.messages);
            match self.socket.read() {
                Ok(Message::Text(text)) if text.starts_with("{\"schema\"") => {
                    self.sight.take_schema(&text)
                }
                Ok(Message::Text(text)) => self.notices.push(serde_json::from_str(&text).unwrap()),
                Ok(Message::Binary(bytes)) if bytes[0] == 1 => self.sight.take_frame(&bytes),
                Ok(Message::Binary(bytes)) => {
                    self.sight.messages.push(String::from_utf8_lossy(&bytes[1..]).into())
                }
                Ok(Message::Close(frame)) => {
                    self.notices.push(json!({"closed": frame.map(|it| it.reason.to_string())}))
                }
                Ok(_) => {}
                Err(tungstenite::Error::Io(error))
                    if error.kind() == std::io::ErrorKind::Interrupted => {}
                Err(error) => self.notices.push(json!({"closed": error.to_string()})),
            }
        }
    }

    #[track_caller]
    pub fn hear(&mut self, message: &str) {
        self.until(|it| it.sight.messages.iter().any(|it| it == message));
    }

    #[track_caller]
    pub fn notice(&mut self, key: &str) -> Value {
        self.until(|it| it.notices.iter().any(|it| it.get(key).is_some()));
        self.notices.iter().find_map(|it| it.get(key)).unwrap().clone()
    }
}
