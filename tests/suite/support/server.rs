//! An HTTP server on loopback that can also misbehave.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tool_sdk::{Provider, ProviderBuilder, Wire};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    /// The body as it was written.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Close,
    /// Keeps the connection open and says no more.
    Stall,
    Reset,
    /// Sends this text again and again.
    Repeat(&'static str),
}

#[derive(Clone)]
pub struct Answer {
    /// Empty to send nothing at all.
    head: String,
    pub body: String,
    ending: Ending,
}

impl Answer {
    pub fn new(status: u16, content_type: &str, body: impl ToString) -> Self {
        let head = format!(
            "HTTP/1.1 {status} Status\r\ncontent-type: {content_type}\r\nconnection: close\r\n"
        );
        Self {
            head,
            body: body.to_string(),
            ending: Ending::Close,
        }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body)
    }

    pub fn nothing(ending: Ending) -> Self {
        Self {
            head: String::new(),
            body: String::new(),
            ending,
        }
    }

    pub fn status(&self) -> u16 {
        self.head.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// Stops just before `text`.
    pub fn cut_before(mut self, text: &str, ending: Ending) -> Self {
        self.body.truncate(self.body.find(text).unwrap());
        Self { ending, ..self }
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    task: tokio::task::JoinHandle<()>,
}

impl Server {
    /// Ollama's questions about a model get a 404 and go unrecorded, so that each API sees the same script.
    pub async fn start(answer: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        Self::ignoring(&["/api/show", "/api/ps"], answer).await
    }

    pub async fn ignoring(
        paths: &'static [&str],
        answer: impl FnMut(&Request) -> Answer + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (requests, answer) = (
            Arc::new(Mutex::new(Vec::new())),
            Arc::new(Mutex::new(answer)),
        );
        let record = requests.clone();
        let task = tokio::spawn(async move {
            let mut connections = tokio::task::JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (record, answer) = (record.clone(), answer.clone());
                connections.spawn(serve(stream, move |request| {
                    if paths.contains(&request.path.as_str()) {
                        return Answer::new(404, "text/plain", "404 page not found");
                    }
                    let answer = answer.lock().unwrap()(&request);
                    record.lock().unwrap().push(request);
                    answer
                }));
            }
        });
        Self {
            url,
            requests,
            task,
        }
    }

    /// Gives these answers in order.
    pub async fn scripted(answers: impl IntoIterator<Item = Answer>) -> Self {
        let mut answers: VecDeque<_> = answers.into_iter().collect();
        Self::start(move |_| {
            answers
                .pop_front()
                .unwrap_or_else(|| Answer::new(418, "text/plain", "the script has ended"))
        })
        .await
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests()
            .into_iter()
            .map(|request| request.body)
            .collect()
    }

    pub fn builder(&self, wire: Wire) -> ProviderBuilder {
        Provider::builder(wire)
            .base_url(&self.url)
            .api_key("secret-key-123")
            .project("shop")
    }

    pub fn provider(&self, model: &str) -> Provider {
        self.builder(Wire::new(model).unwrap()).build().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(stream: TcpStream, answer: impl FnOnce(Request) -> Answer) -> std::io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut lines = Vec::new();
    loop {
        let mut line = String::new();
        stream.read_line(&mut line).await?;
        if line.trim().is_empty() {
            break;
        }
        lines.push(line);
    }
    let Some(path) = lines
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .map(str::to_owned)
    else {
        return Ok(());
    };
    let headers: HashMap<_, _> = lines
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    stream.read_exact(&mut body).await?;

    let answer = answer(Request {
        path,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        text: String::from_utf8_lossy(&body).into_owned(),
    });
    if !answer.head.is_empty() {
        stream
            .write_all(format!("{}\r\n{}", answer.head, answer.body).as_bytes())
            .await?;
    }
    match answer.ending {
        Ending::Close => stream.shutdown().await,
        Ending::Stall => stream.read_u8().await.map(drop),
        Ending::Repeat(text) => loop {
            stream.write_all(text.as_bytes()).await?;
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        },
        Ending::Reset => stream.get_ref().set_zero_linger(),
    }
}
