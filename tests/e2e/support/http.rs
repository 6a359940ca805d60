use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::Value;

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }
}

/// `request` is a method and a path. Written by hand, so that it can be as wrong as a test likes.
pub fn http(address: SocketAddr, request: &str, headers: &[&str], body: &str) -> Response {
    let mut stream = TcpStream::connect(address).unwrap();
    let host = if headers.iter().any(|it| it.starts_with("Host")) {
        String::new()
    } else {
        format!("Host: {address}\r\n")
    };
    let headers: String = headers.iter().map(|it| format!("{it}\r\n")).collect();
    let text = format!(
        "{request} HTTP/1.1\r\n{host}{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    _ = stream.write_all(text.as_bytes());
    let mut answer = Vec::new();
    _ = stream.read_to_end(&mut answer);
    let answer = String::from_utf8_lossy(&answer);
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    Response {
        status: head[9..12].parse().unwrap(),
        head: head.to_lowercase(),
        body: body.to_owned(),
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The method and the path.
    pub line: String,
    pub head: String,
    pub body: String,
}

/// An HTTP server on loopback.
pub struct Mock {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub fn start(answer: impl Fn(&Request) -> (u16, String) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let (requests, answer) = (mock.requests.clone(), Arc::new(answer));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, answer, mut stream) =
                    (requests.clone(), answer.clone(), BufReader::new(stream));
                thread::spawn(move || {
                    let mut head = String::new();
                    while !head.ends_with("\r\n\r\n")
                        && stream.read_line(&mut head).is_ok_and(|read| read > 0)
                    {
                    }
                    let length = head
                        .to_lowercase()
                        .lines()
                        .find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
                    let mut body = String::new();
                    _ = stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body);
                    let request = Request {
                        line: head.split(" HTTP/").next().unwrap().to_owned(),
                        head,
                        body,
                    };
                    let (status, body) = answer(&request);
                    requests.lock().unwrap().push(request);
                    let headers = format!(
                        "Location: /elsewhere\r\nConnection: close\r\nContent-Length: {}",
                        body.len()
                    );
                    _ = write!(stream.get_mut(), "HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}");
                });
            }
        });
        mock
    }

    /// Those that have been answered.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self, line: &str) -> usize {
        self.requests().iter().filter(|it| it.line == line).count()
    }
}
