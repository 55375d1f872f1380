//! An endpoint with limits that it tells nobody of, in any API. It counts in its own way, apart from the library's.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tool_sdk::{Capabilities, Error, Image, Model, ModelRequest, Reply, Wire, async_trait};

use super::fake::{self, Turn};
use super::server::{Answer, Request, Server};

#[derive(Clone, Debug)]
pub enum Limit {
    Images(usize),
    Bytes(usize),
    Tokens(usize),
    ImageSide(u32),
    NoVision,
    BadImage(Image),
    /// No limit: the requests with these numbers, from 0, are refused whatever they hold.
    Passing(Vec<usize>),
}

/// A limit and the answer to a request that passes it. In `body`, `$LIMIT` and `$USED` stand for the figures.
#[derive(Clone, Debug)]
pub struct Rule {
    pub limit: Limit,
    pub status: u16,
    pub body: String,
}

pub fn rule(limit: Limit, status: u16, message: &str) -> Rule {
    let body = json!({"error": {"message": message}}).to_string();
    Rule {
        limit,
        status,
        body,
    }
}

/// One request, and what became of it.
#[derive(Clone)]
pub struct Visit {
    pub body: Value,
    pub is_refused: bool,
}

impl Visit {
    pub fn images(&self) -> Vec<Image> {
        fake::images(&self.body)
    }

    /// Whether it belongs to the conversation, which alone has tools.
    pub fn is_turn(&self) -> bool {
        !self.is_refused && self.body.get("tools").is_some()
    }
}

/// A token for every `bytes_per_token` of text, and for every 28x28 pixels.
pub fn tokens(body: &Value, bytes_per_token: f64) -> usize {
    fn text_bytes(value: &Value) -> usize {
        match value {
            Value::Array(items) => items.iter().map(text_bytes).sum(),
            Value::Object(fields) => fields
                .iter()
                .filter(|(key, _)| *key != "images")
                .filter(|(key, value)| {
                    !(value.is_string() && ["data", "url", "image_url"].contains(&key.as_str()))
                })
                .map(|(key, value)| key.len() + text_bytes(value))
                .sum(),
            Value::String(text) => text.len(),
            _ => 1,
        }
    }
    let patches = |image: &Image| {
        let (width, height) = image.dimensions().unwrap();
        (width.div_ceil(28) * height.div_ceil(28)) as usize
    };
    (text_bytes(body) as f64 / bytes_per_token) as usize
        + fake::images(body).iter().map(patches).sum::<usize>()
}

#[derive(Clone)]
pub struct Endpoint {
    wire: Wire,
    rules: Vec<Rule>,
    bytes_per_token: f64,
    keeps_bodies: bool,
    turns: Arc<Mutex<dyn Iterator<Item = Turn> + Send>>,
    visits: Arc<Mutex<Vec<Visit>>>,
}

impl Endpoint {
    /// Plays `turns`, and then says "Done.".
    pub fn new(
        model: &str,
        rules: impl IntoIterator<Item = Rule>,
        turns: impl IntoIterator<Item = Turn>,
    ) -> Self {
        Self {
            wire: Wire::new(model).unwrap(),
            rules: rules.into_iter().collect(),
            bytes_per_token: 4.0,
            keeps_bodies: true,
            turns: Arc::new(Mutex::new(Vec::from_iter(turns).into_iter())),
            visits: Arc::default(),
        }
    }

    pub fn with_bytes_per_token(self, bytes_per_token: f64) -> Self {
        Self {
            bytes_per_token,
            ..self
        }
    }

    /// For a run whose requests are too many to keep.
    pub fn forgetting(self) -> Self {
        Self {
            keeps_bodies: false,
            ..self
        }
    }

    pub fn announcing(self, correct: impl FnOnce(Capabilities) -> Capabilities) -> Self {
        Self {
            wire: self.wire.map_capabilities(correct),
            ..self
        }
    }

    pub async fn serve(&self) -> Server {
        let endpoint = self.clone();
        Server::start(move |request| endpoint.answer(request, request.body.to_string().len())).await
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.lock().unwrap().clone()
    }

    /// The conversation's requests that were accepted.
    pub fn turns(&self) -> Vec<Visit> {
        self.visits().into_iter().filter(Visit::is_turn).collect()
    }

    pub fn refusals(&self) -> usize {
        self.visits
            .lock()
            .unwrap()
            .iter()
            .filter(|visit| visit.is_refused)
            .count()
    }

    fn answer(&self, request: &Request, bytes: usize) -> Answer {
        let images = fake::images(&request.body);
        let number = self.visits.lock().unwrap().len();
        let refusal = self.rules.iter().find_map(|rule| {
            let longest_side = |image: &Image| {
                image
                    .dimensions()
                    .map_or(0, |(width, height)| width.max(height))
            };
            let (limit, used) = match &rule.limit {
                Limit::Images(most) => (*most, images.len()),
                Limit::Bytes(most) => (*most, bytes),
                Limit::Tokens(most) => (*most, tokens(&request.body, self.bytes_per_token)),
                Limit::ImageSide(most) => (
                    *most as usize,
                    images.iter().map(longest_side).max().unwrap_or(0) as usize,
                ),
                Limit::NoVision => (0, images.len()),
                Limit::BadImage(bad) => (0, usize::from(images.contains(bad))),
                Limit::Passing(numbers) => (0, usize::from(numbers.contains(&number))),
            };
            let body = rule
                .body
                .replace("$LIMIT", &limit.to_string())
                .replace("$USED", &used.to_string());
            (used > limit).then(|| Answer::new(rule.status, "application/json", body))
        });
        let visit = Visit {
            body: request.body.clone(),
            is_refused: refusal.is_some(),
        };
        let turn = visit
            .is_turn()
            .then(|| self.turns.lock().unwrap().next())
            .flatten();
        let mut visits = self.visits.lock().unwrap();
        visits.push(if self.keeps_bodies {
            visit
        } else {
            Visit {
                body: Value::Null,
                ..visit
            }
        });
        let is_streamed = request.body["stream"] == true || request.path.contains("alt=sse");
        refusal.unwrap_or_else(|| {
            fake::respond(
                &request.path,
                is_streamed,
                visits.len(),
                &turn.unwrap_or(fake::say("Done.")),
            )
        })
    }
}

/// The same bytes both ways, without a socket.
#[async_trait]
impl Model for Endpoint {
    fn name(&self) -> &str {
        self.wire.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.wire.capabilities()
    }

    async fn complete(&self, request: &ModelRequest) -> Result<Reply, Error> {
        super::assert_paired(request.messages());
        assert!(matches!(request.messages()[0], tool_sdk::Message::User(_)));
        let outgoing = self.wire.encode(request)?;
        let body = serde_json::from_slice(&outgoing.to_vec()).unwrap();
        let sent = Request {
            path: outgoing.path().to_owned(),
            headers: Default::default(),
            text: String::new(),
            body,
        };
        let answer = self.answer(&sent, outgoing.content_length());
        self.wire
            .decode(request, answer.status(), answer.body.as_bytes())
    }
}

/// One turn for each number, calling `tool` with it as `n`.
pub fn each(tool: &'static str, numbers: impl IntoIterator<Item = u32>) -> Vec<Turn> {
    numbers
        .into_iter()
        .map(|n| fake::calls([(tool, json!({"n": n}))]))
        .collect()
}
