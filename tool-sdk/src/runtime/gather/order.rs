//! Decides which calls of a batch wait for which.

use crate::schema::ToolDefinition;

/// The indexes of calls that run one after another.
pub(super) type Lane = Vec<usize>;

/// Lanes that run at the same time.
pub(super) type Stage = Vec<Lane>;

/// The stages, to be run in turn, for calls of these `tools`. An unknown tool is `None`.
///
/// A call that may change things has a stage to itself. In any other stage, the sequential calls share one lane.
pub(super) fn stages(tools: &[Option<&ToolDefinition>]) -> Vec<Stage> {
    let runs_alone = |index: usize| tools[index].is_some_and(ToolDefinition::runs_alone);
    let indexes: Vec<usize> = (0..tools.len()).collect();
    let together = indexes.chunk_by(|one, next| !runs_alone(*one) && !runs_alone(*next));
    together.map(|calls| lanes(calls, tools)).collect()
}

fn lanes(calls: &[usize], tools: &[Option<&ToolDefinition>]) -> Stage {
    let mut lanes: Stage = Vec::with_capacity(calls.len());
    let mut shared: Option<usize> = None;
    for index in calls.iter().copied() {
        let is_sequential = tools[index].is_some_and(ToolDefinition::sequential);
        match shared {
            Some(lane) if is_sequential => lanes[lane].push(index),
            _ => {
                if is_sequential {
                    shared = Some(lanes.len());
                }
                lanes.push(vec![index]);
            }
        }
    }
    lanes
}
