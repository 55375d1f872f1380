//! The tools of a runtime, by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use super::builtin::finder;
use super::forward::RECALL;
use super::telemetry::CallMeter;
use crate::error::Error;
use crate::run::RunContext;
use crate::schema::{Checker, MAX_NAME_LENGTH, ToolDefinition, is_legal_name, legal_name};
use crate::sync::lock;
use crate::text::{excerpt, nearest};
use crate::tool::{Tool, Toolbox};

/// How the model comes to know of a tool.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exposure {
    Declared,
    /// Through `find_tools`.
    Searchable,
    /// Declared, and never put to a run's filter.
    BuiltIn,
}

#[derive(Clone)]
pub(super) struct Supplier {
    pub toolbox: Arc<dyn Toolbox>,
    pub exposure: Exposure,
}

pub(super) struct Entry {
    pub tool: Arc<dyn Tool>,
    pub definition: ToolDefinition,
    pub checker: Arc<Checker>,
    pub meter: CallMeter,
    pub exposure: Exposure,
    /// Which toolbox it came from.
    source: usize,
}

/// The tools at one moment. A batch of calls keeps the one that it started with.
#[derive(Default)]
pub(super) struct Snapshot {
    entries: Vec<Entry>,
    by_name: BTreeMap<String, usize>,
    revisions: Vec<u64>,
    pub has_search: bool,
}

/// It is shared, as `recall` is one of the tools and also has to find the others.
pub(super) type Current = Mutex<Arc<Snapshot>>;

pub(super) struct Registry {
    sources: Vec<Supplier>,
    current: Arc<Current>,
}

impl Registry {
    pub(super) fn new(sources: Vec<Supplier>, current: Arc<Current>) -> Result<Self, Error> {
        let mut snapshot = Snapshot::open(&sources, vec![0; sources.len()]);
        for (source, tool) in all_tools(&sources) {
            snapshot.add(source, sources[source].exposure, tool)?;
        }
        snapshot.add_search()?;
        *lock(&current) = Arc::new(snapshot);
        Ok(Self { sources, current })
    }

    pub(super) fn current(&self) -> Arc<Snapshot> {
        lock(&self.current).clone()
    }

    /// Takes up changes in the toolboxes. A bad newcomer is left out rather than ending the run.
    pub(super) async fn refresh(&self) {
        let revisions = join_all(self.sources.iter().map(|source| source.toolbox.revision())).await;
        let previous = self.current();
        if previous.revisions == revisions {
            return;
        }
        let mut snapshot = Snapshot::open(&self.sources, revisions);
        let tools: Vec<(usize, Arc<dyn Tool>)> = all_tools(&self.sources).collect();
        // A newcomer must not take over the name of a tool that is still there.
        let holders: HashMap<&str, usize> = tools
            .iter()
            .filter_map(|(source, tool)| {
                previous
                    .entry(tool.definition().name())
                    .filter(|entry| entry.source == *source)
            })
            .map(|entry| (entry.definition.name(), entry.source))
            .collect();
        let warn = |outcome: Result<(), Error>| {
            if let Err(error) = outcome {
                tracing::warn!(%error, "a tool is left out");
            }
        };
        for (source, tool) in &tools {
            let name = tool.definition().name().to_owned();
            let is_usurper = holders
                .get(name.as_str())
                .is_some_and(|holder| holder != source)
                || (snapshot.has_search && finder::NAMES.contains(&name.as_str()));
            warn(if is_usurper {
                Err(duplicate(&name))
            } else {
                snapshot.add(*source, self.sources[*source].exposure, tool.clone())
            });
        }
        warn(snapshot.add_search());
        *lock(&self.current) = Arc::new(snapshot);
    }
}

fn all_tools(sources: &[Supplier]) -> impl Iterator<Item = (usize, Arc<dyn Tool>)> {
    sources.iter().enumerate().flat_map(|(index, source)| {
        source
            .toolbox
            .clone()
            .tools()
            .into_iter()
            .map(move |tool| (index, tool))
    })
}

fn duplicate(name: &str) -> Error {
    let advice = match name {
        RECALL => "rename yours, or turn the built-in one off with `.recall(false)`",
        _ => {
            "rename one with `#[tool(name = \"...\")]`, an agent's `.name(...)` or `Adjusted`, or give an MCP server a prefix"
        }
    };
    Error::config(format!("two tools are named `{name}`; {advice}"))
}

impl Entry {
    /// A tool that belongs to no registry.
    pub(super) fn alone(tool: Arc<dyn Tool>) -> Result<Self, Error> {
        let definition = tool.definition();
        Ok(Self {
            checker: definition.checker()?,
            meter: CallMeter::new(definition.name()),
            tool,
            definition,
            exposure: Exposure::BuiltIn,
            source: usize::MAX,
        })
    }

    fn is_for(&self, cx: &RunContext) -> bool {
        self.exposure == Exposure::BuiltIn || cx.allows_tool(&self.definition)
    }
}

impl Snapshot {
    fn open(sources: &[Supplier], revisions: Vec<u64>) -> Self {
        let has_search = sources
            .iter()
            .any(|source| source.exposure == Exposure::Searchable);
        Self {
            revisions,
            has_search,
            ..Self::default()
        }
    }

    fn add(&mut self, source: usize, exposure: Exposure, tool: Arc<dyn Tool>) -> Result<(), Error> {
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
        let checker = definition.checker()?;
        self.by_name.insert(name.to_owned(), self.entries.len());
        self.entries.push(Entry {
            meter: CallMeter::new(name),
            tool,
            definition,
            checker,
            exposure,
            source,
        });
        Ok(())
    }

    fn add_search(&mut self) -> Result<(), Error> {
        if !self.has_search {
            return Ok(());
        }
        let searchable = self
            .entries
            .iter()
            .filter(|entry| entry.exposure == Exposure::Searchable);
        let tools = finder::tools(searchable.map(|entry| entry.definition.clone()).collect());
        tools
            .into_iter()
            .try_for_each(|tool| self.add(usize::MAX, Exposure::BuiltIn, tool))
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.by_name.get(name).map(|index| &self.entries[*index])
    }

    /// A tool that the run's filter hides is not found, so nothing that follows can tell of it.
    pub(super) fn find(&self, name: &str, cx: &RunContext) -> Option<&Entry> {
        self.entry(name).filter(|entry| entry.is_for(cx))
    }

    #[cfg(feature = "agent")]
    pub(super) fn all(&self) -> impl Iterator<Item = &ToolDefinition> {
        self.entries.iter().map(|entry| &entry.definition)
    }

    /// The tools that a request names.
    pub(super) fn declared(&self, cx: &RunContext) -> impl Iterator<Item = &ToolDefinition> {
        let entries = self
            .entries
            .iter()
            .filter(|entry| entry.exposure != Exposure::Searchable && entry.is_for(cx));
        entries.map(|entry| &entry.definition)
    }

    pub(super) fn explain_unknown(&self, name: &str, cx: &RunContext) -> String {
        let callable = self.entries.iter().filter(|entry| entry.is_for(cx));
        let declared: Vec<&str> = self.declared(cx).map(ToolDefinition::name).collect();
        let advice = match nearest(name, callable.map(|entry| entry.definition.name())) {
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None if declared.is_empty() => "There are no tools.".to_owned(),
            None => format!("The tools are: {}.", excerpt(&declared.join(", "), 2000)),
        };
        format!("There is no tool named `{}`. {advice}", excerpt(name, 100))
    }
}
