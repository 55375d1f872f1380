use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::runtime::Batch;
use tool_sdk::{
    Adjusted, CallStatus, Image, Json, RunContext, Runtime, Tool, ToolContext, ToolDefinition,
    ToolError, ToolRuntime, tool, tool_fn, tool_type,
};

use super::Inspect;
use crate::support::pictures::numbered;
use crate::support::{assert_has, batch, call, call_text};

/// What a tool with these properties gets of `arguments`, or what the model is told.
async fn repaired(schema: Value, arguments: &str) -> Result<String, String> {
    let echo = tool_fn(
        ToolDefinition::new("echo", "Repeats.", schema),
        |arguments, _| async move { arguments.to_string() },
    );
    let result = call_text(
        &Runtime::builder().tool(echo).build().unwrap(),
        "echo",
        arguments,
    )
    .await;
    if result.is_error() {
        Err(result.response().text())
    } else {
        Ok(result.response().text())
    }
}

#[tokio::test]
async fn a_required_key_with_a_default_may_be_left_out() {
    let schema = json!({"properties": {"type": {"enum": ["png", "jpeg"], "default": "png"}}, "required": ["type"]});
    for arguments in ["{}", r#"{"type": null}"#] {
        assert_eq!(
            repaired(schema.clone(), arguments).await.unwrap(),
            r#"{"type":"png"}"#
        );
    }
    assert_eq!(
        repaired(schema, r#"{"type": "jpeg"}"#).await.unwrap(),
        r#"{"type":"jpeg"}"#
    );

    let item =
        json!({"properties": {"text": {"default": "x".repeat(100_000)}}, "required": ["text"]});
    let many = json!({"all": vec![json!({}); 10_000]}).to_string();
    assert_has(
        repaired(json!({"properties": {"all": {"items": item}}}), &many)
            .await
            .unwrap_err(),
        "missing",
    );
}

#[tokio::test]
async fn a_raw_line_break_in_a_string_and_an_integer_for_a_string_are_repaired() {
    let schema = || json!({"properties": {"text": {"type": "string"}}});
    let raw = "{\n\"text\": \"one\n\t\\\"two\\\"\\n\"\n}";
    assert_eq!(
        repaired(schema(), raw).await.unwrap(),
        json!({"text": "one\n\t\"two\"\n"}).to_string()
    );
    assert_eq!(
        repaired(schema(), r#"{"text": 600519}"#).await.unwrap(),
        r#"{"text":"600519"}"#
    );
    assert_has(
        repaired(schema(), r#"{"text": 1.50}"#).await.unwrap_err(),
        "expected a string",
    );
    assert_has(
        repaired(schema(), "{\"text\": \"one\n").await.unwrap_err(),
        "Send",
    );
}

#[tokio::test]
async fn a_long_integer_is_exact_or_refused() {
    let schema = || json!({"properties": {"id": {"type": "integer"}, "any": {}, "mass": {"type": "number"}}});
    for arguments in [
        r#"{"id": 123456789012345678901}"#,
        r#"{"any": [-123456789012345678901]}"#,
    ] {
        assert_has(
            repaired(schema(), arguments).await.unwrap_err(),
            "123456789012345678901 is too long",
        );
    }
    // A provider that sends arguments as an object has them rounded before we read them.
    assert_has(
        repaired(schema(), r#"{"id": 1.2345678901234568e20}"#)
            .await
            .unwrap_err(),
        "id: expected an integer",
    );
    let exact = r#"{"any":"123456789012345678901","id":18446744073709551615,"mass":5.97e24}"#;
    let read = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(read(&repaired(schema(), exact).await.unwrap()), read(exact));
}

#[tokio::test]
async fn a_number_that_is_not_finite_is_named() {
    #[tool_type]
    struct Readings {
        all: Vec<Option<f32>>,
    }

    /// Divides.
    #[tool]
    fn divide(a: f64, b: f64) -> f64 {
        a / b
    }

    /// Reads.
    #[tool]
    fn read() -> Readings {
        Readings {
            all: vec![Some(f32::NAN), None, Some(0.1), Some(f32::NEG_INFINITY)],
        }
    }

    for (a, b, text) in [(0, 0, "NaN"), (1, 0, "Infinity"), (1, 2, "0.5")] {
        assert_eq!(
            call(Divide, json!({"a": a, "b": b}))
                .await
                .response()
                .text(),
            text
        );
    }
    assert_eq!(
        call(Read, json!({})).await.response().text(),
        r#"{"all":["NaN",null,0.1,"-Infinity"]}"#
    );
}

trait Database: Send + Sync + 'static {
    type Id: std::fmt::Debug;
}

struct Sqlite;

impl Database for Sqlite {
    type Id = u32;
}

struct Records<D>(D);

#[tool]
impl<D: Database> Records<D> {
    /// Finds a record.
    #[cfg_attr(test, tool(name = concat!("db_", "find")), inline)]
    fn find(
        &self,
        id: D::Id,
        others: Option<&[D::Id]>,
        #[cfg(not(test))] absent: NoSuchType,
        #[cfg(not(test))] cx: &ToolContext,
        #[cfg(test)]
        #[cfg_attr(test, serde(default), doc = "How many.", allow(unused_variables))]
        #[cfg_attr(not(test), serde(rename = "other"))]
        most: u8,
    ) -> String {
        format!("{id:?} {others:?}")
    }

    /// Is no tool here.
    #[cfg_attr(not(test), tool)]
    #[expect(dead_code)]
    fn erase(&self) {}
}

#[tokio::test]
async fn conditions_computed_names_and_an_impls_own_types_work() {
    let runtime = Runtime::builder().tools(Records(Sqlite)).build().unwrap();
    let [tool] = &runtime.definitions(&RunContext::default()).await.unwrap()[..] else {
        panic!()
    };
    assert_eq!(tool.parameters()["required"], json!(["id"]));
    assert_eq!(
        tool.parameters()["properties"]["most"]["description"],
        "How many."
    );
    assert_eq!(
        call_text(&runtime, "db_find", r#"{"id": 7, "others": [8]}"#)
            .await
            .response()
            .text(),
        "7 Some([8])"
    );
    assert_eq!(
        call_text(&runtime, "db_find", r#"{"id": 7}"#)
            .await
            .response()
            .text(),
        "7 None"
    );
}

#[test]
fn what_a_doc_comment_says_to_programmers_is_left_out() {
    /// A shell.
    ///
    /// # Panics
    /// Never.
    #[tool_type]
    struct Shell {
        name: String,
    }

    /// Runs a script.
    /// ```
    /// # use hidden::Line;
    /// shown();
    /// ```
    /// # Errors
    /// ```sh
    /// # Not a heading
    /// ```
    /// ## Rare ones
    /// Secret.
    /// # Tips
    /// ```sh
    /// # A comment
    /// ```
    /// # Examples
    /// Secret.
    #[tool]
    fn execute(shell: Shell) -> String {
        shell.name
    }

    let tool = Execute.definition();
    assert_eq!(
        tool.description(),
        "Runs a script.\n```\nshown();\n```\n# Tips\n```sh\n# A comment\n```"
    );
    assert_eq!(
        tool.parameters()["properties"]["shell"]["description"],
        "A shell."
    );
}

#[tokio::test]
async fn a_value_that_only_its_type_refuses_is_an_invalid_argument() {
    /// Pings.
    #[tool]
    fn ping(address: std::net::SocketAddr) -> bool {
        address.is_ipv4()
    }

    let result = call(Ping, json!({"address": "nowhere"})).await;
    assert_eq!(result.status(), CallStatus::InvalidArguments);
    assert_has(result.response(), "address: invalid socket address");
}

#[derive(Default)]
struct Desktop(Mutex<Vec<&'static str>>);

#[tool]
impl Desktop {
    /// Clicks.
    #[tool(sequential)]
    async fn click(&self) -> Result<(), ToolError> {
        self.take("click", 30).await;
        Err("missed".into())
    }

    /// Shoots.
    #[tool(sequential)]
    async fn screenshot(&self) {
        self.take("screenshot", 20).await;
    }

    /// Tells the time.
    #[tool]
    async fn clock(&self) {
        self.take("clock", 10).await;
    }

    async fn take(&self, name: &'static str, seconds: u64) {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        self.0.lock().unwrap().push(name);
    }
}

#[tokio::test(start_paused = true)]
async fn sequential_calls_run_in_the_order_asked_while_others_run_beside_them() {
    let asked = ["click", "screenshot", "clock", "screenshot"];
    for (is_whole_toolbox, finished) in [
        (false, ["clock", "click", "screenshot", "screenshot"]),
        (true, asked),
    ] {
        let desktop = Arc::new(Desktop::default());
        let tools = Adjusted::new(desktop.clone(), move |tool| {
            if is_whole_toolbox {
                tool.with_sequential(true)
            } else {
                tool
            }
        });
        let runtime = Runtime::builder().tools(tools).build().unwrap();
        let results = runtime
            .gather(&Batch::new(batch(&asked).calls()), &RunContext::default())
            .await;
        assert!(results.iter().map(|result| result.name()).eq(asked));
        assert_eq!(*desktop.0.lock().unwrap(), finished);
    }
}

#[tokio::test]
async fn data_and_pictures_are_returned_together() {
    /// Detects.
    #[tool]
    fn detect() -> (Json<[u8; 2]>, Image) {
        (Json([1, 2]), numbered(1))
    }

    let result = call(Detect, json!({})).await;
    let response = result.response();
    assert_eq!(
        (response.structured(), response.images()),
        (Some(&json!([1, 2])), vec![numbered(1)])
    );
    assert_has(response, "[1,2]");
}

#[tokio::test]
async fn a_tool_with_another_name_and_description_keeps_all_else() {
    let renamed = Adjusted::new(Inspect, |tool| {
        tool.with_name("look")
            .with_description("Looks.")
            .with_timeout(Duration::from_secs(1))
    });
    let tool = renamed.definition();
    assert_eq!(
        (tool.name(), tool.description(), tool.timeout()),
        ("look", "Looks.", Some(Duration::from_secs(1)))
    );
    assert_eq!(
        json!(tool)["inputSchema"],
        json!(Inspect.definition())["inputSchema"]
    );
    assert_has(
        call(renamed, json!({"image": numbered(1).data().base64()}))
            .await
            .response(),
        "got ",
    );
}

#[tokio::test]
async fn a_context_made_from_a_runs_has_its_values_and_a_store() {
    let cx = ToolContext::from(RunContext::default().with_value(7_u8));
    let id = cx.store("kept").await.unwrap();
    assert_eq!(
        (cx.get(), &*cx.load(id).await.unwrap()),
        (Some(&7_u8), &b"kept"[..])
    );
}
