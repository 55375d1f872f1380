//! The tools of a runtime, by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::telemetry::CallMeter;
use crate::error::Error;
use crate::schema::{Checker, MAX_NAME_LENGTH, ToolDefinition, is_legal_name, legal_name};
use crate::sync::lock;
use crate::text::{excerpt, nearest};
use crate::tool::{Tool, Toolbox};

pub(super) struct Entry {
    pub tool: Arc<dyn Tool>,
    pub definition: ToolDefinition,
    pub checker: Arc<Checker>,
    pub meter: CallMeter,
    /// Which toolbox it came from.
    source: usize,
}

/// The tools at one moment. A batch of calls keeps the one that it started with.
#[derive(Default)]
pub(super) struct Snapshot {
    pub entries: Vec<Entry>,
    by_name: BTreeMap<String, usize>,
    revisions: Vec<u64>,
}

pub(super) struct Registry {
    sources: Vec<Arc<dyn Toolbox>>,
    current: Mutex<Arc<Snapshot>>,
}

impl Registry {
    pub(super) fn new(sources: Vec<Arc<dyn Toolbox>>) -> Result<Self, Error> {
        let mut snapshot = Snapshot {
            revisions: vec![0; sources.len()],
            ..Snapshot::default()
        };
        for (source, tool) in all_tools(&sources) {
            snapshot.add(source, tool)?;
        }
        Ok(Self {
            sources,
            current: Mutex::new(Arc::new(snapshot)),
        })
    }

    pub(super) fn current(&self) -> Arc<Snapshot> {
        lock(&self.current).clone()
    }

    /// Takes up changes in the toolboxes. A bad newcomer is left out rather than ending the run.
    pub(super) async fn refresh(&self) {
        let mut revisions = Vec::with_capacity(self.sources.len());
        for source in &self.sources {
            revisions.push(source.revision().await);
        }
        let previous = self.current();
        if previous.revisions == revisions {
            return;
        }
        let mut snapshot = Snapshot {
            revisions,
            ..Snapshot::default()
        };
        let tools: Vec<(usize, Arc<dyn Tool>)> = all_tools(&self.sources).collect();
        // A newcomer must not take over the name of a tool that is still there.
        let holders: HashMap<&str, usize> = tools
            .iter()
            .filter_map(|(source, tool)| {
                previous
                    .find(tool.definition().name())
                    .filter(|entry| entry.source == *source)
            })
            .map(|entry| (entry.definition.name(), entry.source))
            .collect();
        for (source, tool) in &tools {
            let name = tool.definition().name().to_owned();
            let is_usurper = holders
                .get(name.as_str())
                .is_some_and(|holder| holder != source);
            if let Err(error) = if is_usurper {
                Err(duplicate(&name))
            } else {
                snapshot.add(*source, tool.clone())
            } {
                tracing::warn!(%error, "a tool is left out");
            }
        }
        *lock(&self.current) = Arc::new(snapshot);
    }
}

fn all_tools(sources: &[Arc<dyn Toolbox>]) -> impl Iterator<Item = (usize, Arc<dyn Tool>)> {
    sources.iter().enumerate().flat_map(|(index, source)| {
        source
            .clone()
            .tools()
            .into_iter()
            .map(move |tool| (index, tool))
    })
}

fn duplicate(name: &str) -> Error {
    let advice = match name {
        super::builtin::recall::NAME => {
            "rename yours, or turn the built-in one off with `.recall(false)`"
        }
        _ => {
            "rename one with `#[tool(name = \"...\")]`, an agent's `.name(...)` or `Adjusted`, or give an MCP server a prefix"
        }
    };
    Error::config(format!("two tools are named `{name}`; {advice}"))
}

impl Snapshot {
    fn add(&mut self, source: usize, tool: Arc<dyn Tool>) -> Result<(), Error> {
        let definition = tool.definition();
        let name = definition.name();
        if !is_legal_name(name) {
            return Err(Error::config(format!(
                "providers refuse the tool name {:?}; use up to {MAX_NAME_LENGTH} ASCII letters, digits, `_` or `-`, such as `{}`",
                excerpt(name, 100),
                legal_name(name)
            )));
        }
        if self.by_name.contains_key(name) {
            return Err(duplicate(name));
        }
        let checker = Checker::new(definition.enforced())
            .map_err(|cause| Error::config(format!("the tool `{name}` cannot be used: {cause}")))?;
        self.by_name.insert(name.to_owned(), self.entries.len());
        self.entries.push(Entry {
            meter: CallMeter::new(name),
            tool,
            definition,
            checker: Arc::new(checker),
            source,
        });
        Ok(())
    }

    pub(super) fn find(&self, name: &str) -> Option<&Entry> {
        self.by_name.get(name).map(|index| &self.entries[*index])
    }

    pub(super) fn explain_unknown(&self, name: &str) -> String {
        let names = || self.entries.iter().map(|entry| entry.definition.name());
        let advice = match nearest(name, names()) {
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None if self.entries.is_empty() => "There are no tools.".to_owned(),
            None => format!(
                "The tools are: {}.",
                excerpt(&names().collect::<Vec<&str>>().join(", "), 2000)
            ),
        };
        format!("There is no tool named `{}`. {advice}", excerpt(name, 100))
    }
}
