use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tool_sdk::runtime::Batch;
use tool_sdk::{
    Content, Image, Json, RunContext, Runtime, Tool, ToolCall, ToolContext, ToolError,
    ToolResponse, ToolRuntime, tool, tool_type,
};

use crate::support::pictures::numbered;
use crate::support::{assert_has, call, call_text};

#[tokio::test]
async fn the_function_stays_callable_and_its_docs_become_descriptions() {
    /// Repeats a word.
    ///
    ///   - indented
    #[tool]
    async fn repeat(
        /// What to say.
        word: &str,
        times: usize,
    ) -> String {
        word.repeat(times)
    }
    assert_eq!(repeat("a", 2).await, "aa");
    let definition = Repeat.definition();
    assert_eq!(
        (definition.name(), definition.description()),
        ("repeat", "Repeats a word.\n\n  - indented")
    );
    assert_eq!(
        definition.parameters()["properties"]["word"],
        json!({"type": "string", "description": "What to say."})
    );
    assert_eq!(
        call(Repeat, json!({"word": "b", "times": 3}))
            .await
            .response()
            .text(),
        "bbb"
    );
}

#[test]
fn every_option_reaches_the_definition() {
    #[tool(name = "wipe-disk", description = "Wipes.", title = "Wipe", type_name = Wiper, crate = tool_sdk)]
    #[allow(clippy::unused_async)]
    async fn wipe() {}
    /// Looks.
    #[tool(
        timeout = "90s",
        read_only,
        destructive = false,
        idempotent,
        open_world = true
    )]
    async fn peek() {}

    let (wiper, peek) = (Wiper.definition(), Peek.definition());
    assert_eq!(
        (wiper.name(), wiper.description(), wiper.title()),
        ("wipe-disk", "Wipes.", Some("Wipe"))
    );
    assert_eq!(peek.timeout(), Some(Duration::from_secs(90)));
    assert_eq!(
        json!(peek)["annotations"],
        json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": true})
    );
}

#[tool_type]
struct Tree {
    label: String,
    #[serde(default)]
    children: Vec<Tree>,
}

#[tool_type]
#[derive(Debug)]
#[serde(rename_all = "lowercase")]
enum Shade {
    Light,
    Dark,
}

fn seven() -> u8 {
    7
}

#[tokio::test]
async fn every_kind_of_parameter_arrives() {
    /// Takes everything.
    #[tool]
    #[allow(clippy::too_many_arguments)]
    async fn r#match<'a>(
        r#type: &'a str,
        mut list: Vec<u8>,
        slice: &[i32],
        note: Option<&'a str>,
        tree: &Tree,
        other: Option<&Tree>,
        #[serde(default = "seven")] count: u8,
        #[serde(rename = "tone")] shade: Shade,
        map: BTreeMap<String, f64>,
        arguments: Value,
        cx: &ToolContext,
    ) -> String {
        list.push(count);
        let (leaf, id) = (&tree.children[0].children[0].label, cx.call_id().len());
        format!(
            "{} {list:?} {slice:?} {note:?} {leaf} {} {shade:?} {map:?} {arguments} {id}",
            r#type,
            other.is_none()
        )
    }
    let tree = json!({"label": "a", "children": [{"label": "b", "children": [{"label": "c"}]}]});
    let arguments = json!({"type": "t", "list": [1], "slice": [-2], "note": "n", "tree": tree, "tone": "dark", "map": {"k": 0.5}, "arguments": [null]});
    assert_eq!(Match.definition().name(), "match");
    assert!(
        Match.definition().parameters()["properties"]
            .get("cx")
            .is_none()
    );
    assert_eq!(
        call(Match, arguments).await.response().text(),
        r#"t [1, 7] [-2] Some("n") c true Dark {"k": 0.5} [null] 36"#
    );
}

struct Unlucky;

impl std::fmt::Display for Unlucky {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("unlucky")
    }
}

macro_rules! returns {
    ($($claim:ident: $ty:ty = $value:expr => $shown:expr;)*) => {$(
        #[tokio::test]
        async fn $claim() {
            /// Returns a value.
            #[tool]
            async fn give() -> $ty {
                $value
            }
            let result = call(Give, json!({})).await;
            let shown = result.response().to_string().replace(&numbered(1).to_string(), "IMAGE");
            assert_eq!(format!("{}{shown}", if result.is_error() { "error: " } else { "" }), $shown);
        }
    )*};
}

type Aliased<T> = Result<T, std::io::Error>;

returns! {
    text_is_returned_without_quotes: &'static str = "hi" => "hi";
    unit_is_an_empty_response: () = () => "";
    a_response_is_returned_as_built: ToolResponse = ToolResponse::builder().image(numbered(1)).text("a").build() => "IMAGE\na";
    an_image_is_an_image_part: Image = numbered(1) => "IMAGE";
    several_images_are_several_parts: Vec<Image> = vec![numbered(1); 2] => "IMAGE\nIMAGE";
    a_caption_comes_before_its_image: (String, Image) = ("a".into(), numbered(1)) => "a\nIMAGE";
    an_optional_image_is_an_image_part: Option<Image> = Some(numbered(1)) => "IMAGE";
    a_list_of_content_is_not_serialised: Vec<Content> = vec!["a".into(), numbered(1).into()] => "a\nIMAGE";
    content_inside_a_serialised_value_is_lifted_out: BTreeMap<u8, Content> = [(1, numbered(1).into())].into() => "{\"1\":\"[attachment 1]\"}\nIMAGE";
    the_bytes_of_an_image_file_are_an_image_part: Aliased<Vec<u8>> = Ok(numbered(1).data().to_vec()) => "IMAGE";
    bytes_that_only_resemble_an_icon_are_json: &'static [u8] = &[0, 0, 1, 0, 1, 0, 1, 1, 0, 0, 1, 0] => "[0,0,1,0,1,0,1,1,0,0,1,0]";
    any_serialisable_value_is_json: Vec<String> = vec!["a".into()] => "[\"a\"]";
    an_opaque_serialisable_value_is_json: impl serde::Serialize = [1, 2] => "[1,2]";
    an_aliased_result_is_split: Aliased<Shade> = Ok(Shade::Light) => "\"light\"";
    a_std_error_is_an_error_result: Aliased<Image> = Err(std::io::Error::other("no disk")) => "error: no disk";
    only_the_top_of_an_anyhow_chain_is_shown: anyhow::Result<u8> = Err(anyhow::anyhow!("secret").context("failed")) => "error: failed";
    an_error_needs_only_display: Result<(), Unlucky> = Err(Unlucky) => "error: unlucky";
    an_error_carries_content: Result<(), ToolError> = Err(ToolError::from("crashed").with_response(numbered(1))) => "error: crashed\nIMAGE";
}

#[tokio::test]
async fn pixels_of_the_image_crate_become_a_png() {
    /// Draws.
    #[tool]
    fn draw() -> image::DynamicImage {
        image::DynamicImage::new_rgb32f(3, 2)
    }
    assert_has(call(Draw, json!({})).await.response(), "image/png, 3x2");
}

#[tokio::test]
async fn json_gives_an_output_schema_and_structured_content() {
    /// Grows a tree.
    #[tool]
    async fn grow() -> Aliased<Json<Tree>> {
        Ok(Json(Tree {
            label: "oak".into(),
            children: Vec::new(),
        }))
    }
    let value = json!({"label": "oak", "children": []});
    let schema = Grow.definition().output_schema().unwrap().clone();
    assert!(
        jsonschema::is_valid(&schema, &value)
            && !jsonschema::is_valid(&schema, &json!({"label": "a", "children": [1]}))
    );
    assert_eq!(
        call(Grow, json!({})).await.response().structured(),
        Some(&value)
    );
}

#[tokio::test]
async fn a_plain_function_runs_off_the_async_thread() {
    /// Names its thread.
    #[tool]
    fn thread() -> String {
        format!("{:?}", std::thread::current().id())
    }
    let result = call(Thread, json!({})).await;
    assert_has(result.response(), "ThreadId");
    assert_ne!(result.response().text(), thread());
}

#[derive(Default)]
struct Counter<T> {
    count: AtomicU32,
    label: T,
}

#[tool]
impl<T: ToString> Counter<T> {
    /// Counts up.
    #[tool]
    async fn add(&self, by: u32) -> u32 {
        self.count.fetch_add(by, Ordering::SeqCst) + by
    }

    /// Reads the count.
    #[tool(name = "read")]
    fn current(&self, cx: &ToolContext) -> String {
        format!(
            "{} {} {}",
            self.label(),
            self.count.load(Ordering::SeqCst),
            cx.get::<&str>().unwrap()
        )
    }

    /// Is not compiled.
    #[cfg(any())]
    #[tool]
    fn absent(&self, missing: Missing) {}

    fn label(&self) -> String {
        self.label.to_string()
    }
}

#[tokio::test]
async fn methods_share_their_state_and_see_the_runs_values() {
    let counter = Arc::new(Counter {
        count: 1.into(),
        label: "apples",
    });
    let runtime = Runtime::builder().tools(counter.clone()).build().unwrap();
    let cx = RunContext::default().with_value("ada");
    let names: Vec<_> = runtime
        .definitions(&cx)
        .await
        .unwrap()
        .iter()
        .map(|tool| tool.name().to_owned())
        .collect();
    assert_eq!(names, ["add", "read"]);
    assert_eq!(
        call_text(&runtime, "add", r#"{"by": 2}"#)
            .await
            .response()
            .text(),
        "3"
    );
    assert_eq!(
        runtime
            .gather(&Batch::new([ToolCall::new("c", "read", "")]), &cx)
            .await[0]
            .response()
            .text(),
        "apples 3 ada"
    );
    assert_eq!(counter.count.load(Ordering::SeqCst), 3);
}

#[tokio::test]
async fn a_test_of_one_tool_finds_an_image_that_is_cut_off() {
    /// Returns a file before it is fully written.
    #[tool]
    fn hasty() -> Result<Image, tool_sdk::Error> {
        Image::from_bytes(&numbered(1).data()[..50])
    }
    let result = call(Hasty, json!({})).await;
    assert_eq!(result.response().images(), []);
    assert_has(result.response(), "cut off");
}
