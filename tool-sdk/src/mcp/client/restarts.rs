//! Who has still to be told that a server's state was lost.

use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::assets::Files;
use crate::content::Part;
use crate::shelf::Shelf;
use crate::sync::lock;
use crate::tool::ToolContext;
use crate::transcript::{Message, Transcript};

const MOST_TURNS: usize = 20_000;

pub(super) struct Restarts {
    /// How many processes or sessions the server has had. A server without sessions has nothing to lose.
    sessions: AtomicU64,
    /// The one that connecting ended with.
    first: AtomicU64,
    /// The one that the last result came from.
    last_reported: AtomicU64,
    /// The session that a conversation knew of, by the mark of the turn in which it made a call.
    known: Mutex<Shelf<u64, u64>>,
    hasher: RandomState,
}

/// One call, and the session that its conversation takes the server to be in.
pub(super) struct SessionVisit {
    turn: u64,
    known_session: u64,
}

impl Default for Restarts {
    fn default() -> Self {
        Self {
            sessions: AtomicU64::new(0),
            first: AtomicU64::new(0),
            last_reported: AtomicU64::new(0),
            known: Mutex::new(Shelf::new(MOST_TURNS)),
            hasher: RandomState::new(),
        }
    }
}

impl Restarts {
    pub(super) fn count_session(&self) {
        self.sessions.fetch_add(1, Ordering::Relaxed);
    }

    /// Connecting may take several sessions, and nobody had anything in those.
    pub(super) fn forget_so_far(&self) {
        let now = self.sessions.load(Ordering::Relaxed);
        self.first.store(now, Ordering::Relaxed);
        self.last_reported.store(now, Ordering::Relaxed);
    }

    /// Notes a call that is about to be sent. It may leave state behind even if its result never comes.
    pub(super) fn meet(&self, cx: &ToolContext) -> SessionVisit {
        let now = self.sessions.load(Ordering::Relaxed);
        let session_at = |turn: u64| lock(&self.known).get(&turn).copied();
        let by_name = |name: &str| {
            (
                self.hasher.hash_one(name),
                session_at(self.hasher.hash_one(name)),
            )
        };
        let (turn, known_session) = match cx.in_batch().map(|call| call.files()) {
            Some(Files::Conversation(transcript)) => {
                let mut turns = self.turns_of(transcript);
                let turn = turns.next().unwrap_or_default();
                let has_restarted = now > self.first.load(Ordering::Relaxed);
                (
                    turn,
                    has_restarted.then(|| turns.find_map(session_at)).flatten(),
                )
            }
            Some(Files::User(user)) => by_name(&user.name),
            Some(Files::None) | None => by_name(""),
        };
        let known_session = known_session.unwrap_or(now);
        lock(&self.known).put(turn, known_session, 1);
        SessionVisit {
            turn,
            known_session,
        }
    }

    /// Whether the result of `visit` is the first since a restart, of all or in its conversation.
    pub(super) fn take_news(&self, visit: SessionVisit) -> bool {
        let now = self.sessions.load(Ordering::Relaxed);
        lock(&self.known).put(visit.turn, now, 1);
        visit
            .known_session
            .min(self.last_reported.swap(now, Ordering::Relaxed))
            < now
    }

    /// A mark for each reply, from the newest. A conversation has no id that outlasts saving, so it goes by what was said.
    fn turns_of(&self, transcript: &Transcript) -> impl Iterator<Item = u64> {
        let opening: Vec<&str> = match transcript.first() {
            Some(Message::User(prompt)) => prompt.parts().iter().filter_map(Part::text).collect(),
            _ => Vec::new(),
        };
        let opening = self.hasher.hash_one(opening);
        transcript
            .iter()
            .enumerate()
            .rev()
            .filter_map(move |(index, message)| {
                let Message::Assistant(reply) = message else {
                    return None;
                };
                let call = reply.each_call().next()?;
                Some(
                    self.hasher
                        .hash_one((opening, index, call.id(), call.arguments())),
                )
            })
    }
}
