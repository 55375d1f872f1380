//! A paused call in the store, while a client asks its user and before it calls again, perhaps at another replica.
//!
//! The client holds only a random ticket. The record's key is made of that, the user, the tool and the arguments,
//! so the ticket finds nothing for any other call, and replicas need no secret in common.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::assets::StoreAccess;
use crate::content::AssetId;
use crate::error::Error;
use crate::transcript::{ToolCall, ToolResult, Transcript};

#[derive(Serialize, Deserialize)]
struct PausedCall {
    expires: SystemTime,
    /// The call and its pending result.
    call: Transcript,
}

pub(super) struct Tickets<'a> {
    pub store: StoreAccess<'a>,
    pub user: &'a str,
    pub call: &'a ToolCall,
    /// Held while a ticket is spent, since a store cannot check and write in one step.
    pub spending: &'a Mutex<()>,
}

impl Tickets<'_> {
    pub(super) async fn issue(
        &self,
        paused: &ToolResult,
        timeout: Duration,
    ) -> Result<String, Error> {
        const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
        let ticket = uuid::Uuid::new_v4().simple().to_string();
        let record = PausedCall {
            expires: SystemTime::now() + timeout.min(A_CENTURY),
            call: Transcript::of_served(paused.clone()),
        };
        self.store
            .put_record(self.key("approval 1", &ticket), &record)
            .await?;
        Ok(ticket)
    }

    /// The pending result that `ticket` was issued for, unless it has expired.
    pub(super) async fn look_up(&self, ticket: &str) -> Result<Option<ToolResult>, Error> {
        let record: Option<PausedCall> = self.store.record(self.key("approval 1", ticket)).await?;
        let record = record.filter(|record| SystemTime::now() < record.expires);
        Ok(record.and_then(|record| record.call.last()?.results().first().cloned()))
    }

    /// Says whether this is the ticket's first use.
    pub(super) async fn spend(&self, ticket: &str) -> Result<bool, Error> {
        let spent = self.key("spent approval 1", ticket);
        let turn = self.spending.lock().await;
        if self.store.record::<bool>(spent).await?.is_some() {
            return Ok(false);
        }
        self.store.put_record(spent, &true).await?;
        drop(turn);
        // A store need not be able to delete.
        let _ = self.store.delete(self.key("approval 1", ticket)).await;
        Ok(true)
    }

    fn key(&self, kind: &str, ticket: &str) -> AssetId {
        // A client may write the keys in another order the second time.
        let mut arguments: serde_json::Value = serde_json::from_str(self.call.arguments())
            .unwrap_or_else(|_| self.call.arguments().into());
        arguments.sort_all_objects();
        AssetId::of_record(&[
            kind,
            ticket,
            self.user,
            self.call.name(),
            &arguments.to_string(),
        ])
    }
}
