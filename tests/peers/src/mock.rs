//! An Anthropic server in a process of its own, so that its CPU counts for neither side.
//!
//! It calls `snap` as often as the prompt's `turns=N;` says, and then answers with what it has received.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use memchr::memmem;
use serde_json::json;

use crate::Outcome;

pub struct Mock {
    pub url: String,
    process: Child,
}

impl Mock {
    pub fn start() -> Outcome<Self> {
        let mut process = Command::new(std::env::current_exe()?)
            .arg("--mock")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut url = String::new();
        BufReader::new(process.stdout.as_mut().ok_or("no pipe")?).read_line(&mut url)?;
        Ok(Self {
            url: url.trim().to_owned(),
            process,
        })
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}

/// The results, images and bytes of base64 over all requests of the current conversation.
static RECEIVED: Mutex<[usize; 3]> = Mutex::new([0; 3]);

pub fn serve() -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || answer_all(stream).is_ok());
        }
    });
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

fn answer_all(stream: TcpStream) -> Outcome {
    stream.set_nodelay(true)?;
    let (mut stream, mut body) = (BufReader::new(stream), Vec::new());
    loop {
        let head: Vec<String> = stream
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head.iter().find_map(|line| {
            line.to_lowercase()
                .strip_prefix("content-length: ")?
                .parse()
                .ok()
        });
        body.resize(length.ok_or("the connection is closed")?, 0);
        stream.read_exact(&mut body)?;
        let reply = reply(&body).ok_or("the prompt names no number of turns")?;
        let response = format!(
            "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{reply}",
            reply.len()
        );
        stream.get_mut().write_all(response.as_bytes())?;
    }
}

fn reply(body: &[u8]) -> Option<String> {
    let until =
        |start: usize, end: u8| Some(&body[start..start + memchr::memchr(end, &body[start..])?]);
    let turns: usize = std::str::from_utf8(until(memmem::find(body, b"turns=")? + 6, b';')?)
        .ok()?
        .parse()
        .ok()?;
    let results = memmem::find_iter(body, b"\"tool_use_id\"").count();
    let images: Vec<usize> = memmem::find_iter(body, b"\"iVBOR")
        .filter_map(|at| Some(until(at + 1, b'"')?.len()))
        .collect();
    let mut received = RECEIVED.lock().ok()?;
    let before = if results == 0 { [0; 3] } else { *received };
    *received = [
        before[0] + results,
        before[1] + images.len(),
        before[2] + images.iter().sum::<usize>(),
    ];

    let (content, stop) = if results < turns {
        (
            json!({"type": "tool_use", "id": format!("toolu_{results}"), "name": "snap", "input": {"n": results}}),
            "tool_use",
        )
    } else {
        (
            json!({"type": "text", "text": format!("{} results, {} images, {} bytes", received[0], received[1], received[2])}),
            "end_turn",
        )
    };
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    Some(json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [content], "stop_reason": stop, "usage": usage}).to_string())
}
