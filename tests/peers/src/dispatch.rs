//! One call of `add(a, b)` by name, from JSON text to the result's text.

use std::hint::black_box;

use rig::tool::{ToolContext, ToolExecutionError, ToolSet};
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::{RequestContext, serve_directly};
use tool_sdk::runtime::Batch;
use tool_sdk::{RunContext, Runtime, ToolCall, ToolRuntime};

use crate::Outcome;
use crate::measure::{Least, same_work};
use crate::table::{Goal, Table};

const ARGUMENTS: &str = r#"{"a": 20, "b": 22}"#;
/// Short rounds, so that the sides meet the same noise from the machine.
const CALLS: u32 = 2_000;

/// Adds two numbers.
#[tool_sdk::tool(name = "add")]
pub async fn our_add(a: i64, b: i64) -> i64 {
    a + b
}

/// Adds two numbers.
#[rig::rig_tool(name = "add")]
async fn rig_add(a: i64, b: i64) -> Result<i64, ToolExecutionError> {
    Ok(a + b)
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Terms {
    a: i64,
    b: i64,
}

pub struct Calculator;

#[rmcp::tool_router]
impl Calculator {
    /// Adds two numbers.
    #[rmcp::tool]
    async fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> String {
        (a + b).to_string()
    }
}

#[rmcp::tool_handler]
impl rmcp::ServerHandler for Calculator {}

/// Calls `CALLS` times, and returns the last result.
async fn repeat<T>(mut call: impl AsyncFnMut() -> Outcome<T>) -> Outcome<T> {
    for _ in 1..CALLS {
        black_box(call().await?);
    }
    call().await
}

pub async fn compare(table: &mut Table) -> Outcome {
    let (runtime, cx) = (
        Runtime::builder().tool(OurAdd).build()?,
        RunContext::default(),
    );
    let (tools, mut context) = (ToolSet::from_tools(vec![RigAdd]), ToolContext::default());
    let (transport, _other_end) = tokio::io::duplex(64);
    let (router, service) = (
        Calculator::tool_router(),
        serve_directly(Calculator, transport, None),
    );
    let request = RequestContext::new(RequestId::Number(1), service.peer().clone());

    let mut cpu = [Least::NONE; 3];
    for _ in 0..300 {
        let ours = cpu[0]
            .of(repeat(async || {
                Ok(runtime
                    .gather(
                        &Batch::new([ToolCall::new("call_1", "add", black_box(ARGUMENTS))]),
                        &cx,
                    )
                    .await)
            }))
            .await?;
        let rig = cpu[1]
            .of(repeat(async || {
                Ok(tools
                    .execute("add", black_box(ARGUMENTS), &mut context)
                    .await)
            }))
            .await?;
        let route = async || {
            let call = CallToolRequestParams::new("add")
                .with_arguments(serde_json::from_str(black_box(ARGUMENTS))?);
            Ok(router
                .call(ToolCallContext::new(&Calculator, call, request.clone()))
                .await?)
        };
        let CallToolResponse::Complete(rmcp) = cpu[2].of(repeat(route)).await? else {
            return Err("rmcp gave no result".into());
        };
        let rmcp = rmcp.content[0]
            .as_text()
            .map(|content| content.text.clone())
            .unwrap_or_default();
        same_work(
            [ours[0].response().text(), rig.output().render(), rmcp],
            ["42"; 3].map(String::from),
        )?;
    }
    let [ours, rig, rmcp] = cpu.map(|least| least.0 * 1e6 / f64::from(CALLS));
    table.lower(
        "One call of add",
        "ns",
        ours,
        ("rig", rig),
        Goal::AtLeast(2.5),
    );
    table.multiple(
        "One call of add",
        "ns",
        ours,
        ("rmcp's router", rmcp),
        Goal::None,
    );
    Ok(())
}
