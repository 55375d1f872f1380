//! Calls on their way to a runtime, with all that running them may need.

use std::fmt;
use std::sync::{Arc, Mutex};

use tokio::sync::mpsc::UnboundedSender;

use crate::assets::Files;
use crate::content::SentImage;
use crate::sync::lock;
use crate::transcript::{
    Decision, LastView, Message, Resume, Resumption, ToolCall, ToolResult, Transcript,
};

/// The calls of one reply, each with its decision, the files that it may name and what the model was shown.
///
/// [`Transcript::batch`] makes one. A wrapping runtime passes it on, or collects some of its [`calls`](Self::calls) into another.
#[derive(Clone, Debug, Default)]
pub struct Batch(Vec<BatchCall>);

/// One call of a [`Batch`]. Cloning is cheap.
#[derive(Clone)]
pub struct BatchCall {
    call: ToolCall,
    resumption: Option<Arc<Resumption>>,
    files: Files,
    /// With this call's index there.
    slots: Option<(Arc<Slots>, usize)>,
}

impl Batch {
    /// Calls that belong to no conversation, so they can name no file by its id.
    pub fn new(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        Self::with_files(calls, &Files::None)
    }

    pub(crate) fn with_files(calls: impl IntoIterator<Item = ToolCall>, files: &Files) -> Self {
        let in_batch = |call| BatchCall {
            call,
            resumption: None,
            files: files.clone(),
            slots: None,
        };
        calls.into_iter().map(in_batch).collect()
    }

    pub(crate) fn resumed(calls: Vec<(ToolCall, Resumption)>, files: &Files) -> Self {
        let resumed = |(call, resumption)| BatchCall {
            call,
            resumption: Some(Arc::new(resumption)),
            files: files.clone(),
            slots: None,
        };
        calls.into_iter().map(resumed).collect()
    }

    /// The calls, in order.
    pub fn calls(&self) -> &[BatchCall] {
        &self.0
    }

    /// Whether there is nothing to run.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Has each call leave its result in `slots`.
    #[cfg(feature = "agent")]
    pub(crate) fn reporting_to(mut self, slots: &Arc<Slots>) -> Self {
        for (index, call) in self.0.iter_mut().enumerate() {
            call.slots = Some((slots.clone(), index));
        }
        self
    }
}

impl FromIterator<BatchCall> for Batch {
    fn from_iter<I: IntoIterator<Item = BatchCall>>(calls: I) -> Self {
        Self(calls.into_iter().collect())
    }
}

impl Transcript {
    /// The calls of the reply that the transcript ends with, for [`gather`](crate::ToolRuntime::gather).
    /// It is empty if the transcript ends otherwise.
    pub fn batch(&self) -> Batch {
        match self.last() {
            Some(Message::Assistant(reply)) => self.batch_of(reply.calls()),
            _ => Batch::default(),
        }
    }

    pub(crate) fn batch_of(&self, calls: impl IntoIterator<Item = ToolCall>) -> Batch {
        Batch::with_files(calls, &Files::Conversation(self.clone()))
    }

    pub(crate) fn resumed_batch(&self, calls: Vec<(ToolCall, Resumption)>) -> Batch {
        Batch::resumed(calls, &Files::Conversation(self.clone()))
    }
}

impl BatchCall {
    /// The call as the model made it, or as it was when it was deferred.
    pub fn call(&self) -> &ToolCall {
        &self.call
    }

    /// What the host has decided, if the call was deferred and has come back.
    pub fn decision(&self) -> Option<&Decision> {
        match &self.resumption()?.how {
            Resume::Decided(decision) => Some(decision),
            Resume::PassDown(_) | Resume::Start => None,
        }
    }

    /// The same call of another tool or with other arguments, for a wrapping runtime to pass on.
    #[must_use]
    pub fn rewritten(&self, name: &str, arguments: impl Into<String>) -> Self {
        Self {
            call: self.call.rewritten(name, arguments.into()),
            ..self.clone()
        }
    }

    pub(crate) fn resumption(&self) -> Option<&Resumption> {
        self.resumption.as_deref()
    }

    pub(crate) fn files(&self) -> &Files {
        &self.files
    }

    pub(crate) fn last_view(&self) -> Option<&LastView> {
        self.files.conversation()?.last_view()
    }

    pub(crate) fn images_in_view(&self) -> &[SentImage] {
        match &self.files {
            Files::User(user) => &user.images,
            Files::None | Files::Conversation(_) => {
                self.last_view().map_or(&[], |view| &view.images)
            }
        }
    }

    /// Its answer if its tool is known not to have run. A call that was pending stays so.
    pub(crate) fn never_started(&self) -> ToolResult {
        match self.resumption() {
            Some(resumption) => resumption.paused.clone(),
            None => ToolResult::never_started(&self.call),
        }
    }

    pub(crate) fn fill_slot(&self, result: &ToolResult) {
        if let Some((slots, index)) = &self.slots
            && let Some(open) = &mut *lock(&slots.0)
        {
            open.results[*index] = Some(result.clone());
            if let Some(listener) = &open.listener {
                let _ = listener.send((*index, result.clone()));
            }
        }
    }
}

impl fmt::Debug for BatchCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchCall").field(&self.call).finish()
    }
}

/// What is known of each call while `gather` runs: for its event, and in case the run's future is dropped.
pub(crate) struct Slots(Mutex<Option<OpenSlots>>);

struct OpenSlots {
    results: Vec<Option<ToolResult>>,
    listener: Option<UnboundedSender<(usize, ToolResult)>>,
}

#[cfg(feature = "agent")]
impl Slots {
    pub(crate) fn open(
        count: usize,
        listener: Option<UnboundedSender<(usize, ToolResult)>>,
    ) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(OpenSlots {
            results: vec![None; count],
            listener,
        }))))
    }

    pub(crate) fn close(&self) -> Vec<Option<ToolResult>> {
        lock(&self.0)
            .take()
            .map(|open| open.results)
            .unwrap_or_default()
    }
}
