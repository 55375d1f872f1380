//! Each user's transcript, in SQLite.

use std::borrow::{Borrow, BorrowMut};
use std::collections::HashSet;
use std::error::Error;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, OptionalExtension};
use tool_sdk::{Transcript, serde_json};

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Clone)]
pub struct Conversations(Arc<Mutex<State>>);

struct State {
    database: Connection,
    /// The users who have a run under way. Two runs on one transcript could both carry out an approval.
    busy: HashSet<String>,
}

/// A transcript that one run has to itself. It is saved as it is dropped, also if the user goes away mid-run.
pub struct Conversation {
    user: String,
    pub transcript: Transcript,
    home: Conversations,
}

impl Conversations {
    pub fn open(path: &Path) -> Outcome<Self> {
        let database = Connection::open(path)?;
        database.execute("CREATE TABLE IF NOT EXISTS conversations (user TEXT PRIMARY KEY, transcript TEXT NOT NULL)", ())?;
        Ok(Self(Arc::new(Mutex::new(State {
            database,
            busy: HashSet::new(),
        }))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn read(&self, user: &str) -> Outcome<Transcript> {
        self.state().read(user)
    }

    pub fn is_busy(&self, user: &str) -> bool {
        self.state().busy.contains(user)
    }

    /// `None` while another run has it.
    pub fn take(&self, user: &str) -> Outcome<Option<Conversation>> {
        let mut state = self.state();
        let transcript = state.read(user)?;
        let is_free = state.busy.insert(user.to_owned());
        Ok(is_free.then(|| Conversation {
            user: user.to_owned(),
            transcript,
            home: self.clone(),
        }))
    }
}

impl State {
    fn read(&self, user: &str) -> Outcome<Transcript> {
        let query = "SELECT transcript FROM conversations WHERE user = ?1";
        let saved: Option<String> = self
            .database
            .query_row(query, [user], |row| row.get(0))
            .optional()?;
        Ok(saved.map_or(Ok(Transcript::default()), |json| {
            serde_json::from_str(&json)
        })?)
    }

    fn write(&self, user: &str, transcript: &Transcript) -> Outcome<()> {
        let json = serde_json::to_string(transcript)?;
        self.database.execute(
            "INSERT OR REPLACE INTO conversations VALUES (?1, ?2)",
            [user, &json],
        )?;
        Ok(())
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let mut state = self.home.state();
        if let Err(error) = state.write(&self.user, &self.transcript) {
            eprintln!(
                "error: the conversation of {} was not saved: {error}",
                self.user
            );
        }
        state.busy.remove(&self.user);
    }
}

impl Borrow<Transcript> for Conversation {
    fn borrow(&self) -> &Transcript {
        &self.transcript
    }
}

impl BorrowMut<Transcript> for Conversation {
    fn borrow_mut(&mut self) -> &mut Transcript {
        &mut self.transcript
    }
}
