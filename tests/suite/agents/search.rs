use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{
    Agent, Decision, ErrorKind, ForwardPolicy, ModelRequest, Prompt, RunContext, Runtime, Task,
    Tool, ToolDefinition, ToolRuntime, Wire, tool_fn,
};

use super::{DEFERS_PAY, Log, calling, reloaded};
use crate::support::process::check;
use crate::support::{
    assert_has, assert_paired, call_text, camera, encode, fake, results_in, root, shared,
};

fn idle(definition: ToolDefinition) -> Arc<dyn Tool> {
    Arc::new(tool_fn(definition, |_, _| async {}))
}

async fn found(runtime: &Runtime, query: &str) -> Vec<String> {
    let text = call_text(runtime, "find_tools", &json!({"query": query}).to_string())
        .await
        .response()
        .text();
    let name = |line: &str| {
        serde_json::from_str::<Value>(line).unwrap()["name"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    text.lines().skip(1).map(name).collect()
}

#[tokio::test]
async fn tools_are_found_by_words_in_names_descriptions_and_parameters() {
    let tool = |name: &str, description: &str, parameter: &str| {
        idle(ToolDefinition::new(
            name,
            description,
            json!({"properties": {parameter: {}}}),
        ))
    };
    let mut tools = vec![
        tool("createGitHubIssue", "Makes one.", "title"),
        tool("list_invoices", "Shows all.", "dueDate"),
        tool("tq", "查询城市的天气预报", "c"),
        tool("list", "Lists.", "x"),
    ];
    tools.extend((0..9).map(|n| tool(&format!("filler{n}"), "Lists a list of lists.", "x")));
    let runtime = Runtime::builder().searchable_tools(tools).build().unwrap();
    let cases = [
        ("creating issues", "createGitHubIssue"),
        ("github", "createGitHubIssue"),
        ("Invoice", "list_invoices"),
        ("due date", "list_invoices"),
        ("北京明天天气", "tq"),
        ("list", "list"),
    ];
    for (query, best) in cases {
        assert_eq!(found(&runtime, query).await[0], best, "{query}");
    }
    assert_eq!(
        (
            found(&runtime, "lists").await.len(),
            found(&runtime, "zebra").await.len()
        ),
        (5, 0)
    );
}

#[tokio::test]
async fn every_tool_that_a_query_names_comes_first() {
    let names = ["get_a", "put-b", "dropC", "list_d", "sum_e", "zip"];
    let tool = |name: &str, words: &str| idle(ToolDefinition::new(name, words, json!({})));
    let mut tools = Vec::from(names.map(|name| tool(name, "Does it.")));
    tools.extend((0..9).map(|n| {
        tool(
            &format!("get_put_drop_list_sum_zip{n}"),
            "Get a, put b, drop c.",
        )
    }));
    let runtime = Runtime::builder().searchable_tools(tools).build().unwrap();
    assert_eq!(
        found(&runtime, "I need `get_a`, put-b and dropC.").await[..3],
        names[..3]
    );
    assert_eq!(found(&runtime, &names.join(" ")).await, names);
}

#[tokio::test]
async fn call_tool_meets_the_repair_the_hooks_and_the_policy_of_the_real_tool() {
    let log = Log::default();
    let agent = |model| {
        let tools: Vec<Arc<dyn Tool>> = vec![Arc::new(log.tool("pay")), Arc::new(camera())];
        let policy =
            ForwardPolicy::default().with_caller_filter(|_, result| result.name() != "shot");
        Agent::builder(model)
            .searchable_tools(tools)
            .hook(DEFERS_PAY)
            .policy(policy)
            .build()
            .unwrap()
    };
    let first = ScriptedModel::new().reply(calling([
        (
            "a",
            "call_tool",
            json!({"name": "pay", "arguments": r#"{"N": "1"}"#}),
        ),
        (
            "b",
            "call_tool",
            json!({"name": "shot", "arguments": {"n": 1}}),
        ),
        (
            "c",
            "call_tool",
            json!({"name": "pay", "arguments": {"n": []}}),
        ),
        (
            "d",
            "call_tool",
            json!({"name": "call_tool", "arguments": {"name": "pay"}}),
        ),
    ]));
    let paused = agent(first.clone()).run("Go.").await.unwrap_err();
    assert_eq!(paused.kind(), ErrorKind::Paused);
    let mut transcript = reloaded(paused.run().transcript());
    assert_eq!(transcript.pending_calls()[0].to_string(), r#"pay({"n":1})"#);

    let second = ScriptedModel::new().say("Done.");
    let run = agent(second.clone())
        .run(Task::resume(&mut transcript).with_decision("a", Decision::Allow))
        .await
        .unwrap();
    let request = second.requests().remove(0);
    assert_eq!(
        (log.take(), run.images().len(), request.images().len()),
        (vec!["pay 1".to_owned()], 0, 1)
    );
    assert_eq!(request.tools(), first.requests()[0].tools());
    assert_paired(request.messages());
    let results = results_in(request.messages());
    assert!(
        results
            .iter()
            .map(|result| (result.call_id(), result.name()))
            .eq(["a", "b", "c", "d"].map(|id| (id, "call_tool")))
    );
    assert_has(results[2].response(), "Invalid arguments for `pay`");
}

/// Each with a number after its name if another server has taken that.
fn real_tools() -> Vec<(String, ToolDefinition)> {
    let servers: serde_json::Map<String, Value> =
        serde_json::from_slice(&std::fs::read(shared("tools/servers.json")).unwrap()).unwrap();
    let mut tools: Vec<(String, ToolDefinition)> = Vec::new();
    for listed in servers.values().flat_map(|tools| tools.as_array().unwrap()) {
        let tool: ToolDefinition = serde_json::from_value(listed.clone()).unwrap();
        let own = tool.name().to_owned();
        let earlier = tools.iter().filter(|(name, _)| *name == own).count();
        let name = own.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
            + &if earlier > 0 {
                format!("_{earlier}")
            } else {
                String::new()
            };
        tools.push((own, tool.with_name(name)));
    }
    tools
}

/// Okapi BM25 over the lower-cased words of each tool's name, description and schema.
fn plain_bm25(tools: &[ToolDefinition], query: &str) -> Vec<String> {
    let words = |text: &str| {
        text.to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let texts: Vec<Vec<String>> = tools
        .iter()
        .map(|tool| {
            words(&format!(
                "{} {} {}",
                tool.name(),
                tool.description(),
                tool.parameters()
            ))
        })
        .collect();
    let mean = texts.iter().map(Vec::len).sum::<usize>() as f64 / texts.len() as f64;
    let mut scores: HashMap<usize, f64> = HashMap::new();
    for word in words(query) {
        let counts: Vec<f64> = texts
            .iter()
            .map(|text| text.iter().filter(|other| **other == word).count() as f64)
            .collect();
        let having = counts.iter().filter(|count| **count > 0.0).count() as f64;
        let rarity = ((texts.len() as f64 - having + 0.5) / (having + 0.5)).ln_1p();
        for (tool, count) in counts
            .into_iter()
            .enumerate()
            .filter(|(_, count)| *count > 0.0)
        {
            *scores.entry(tool).or_default() +=
                rarity * count / (count + 1.2 * (0.25 + 0.75 * texts[tool].len() as f64 / mean));
        }
    }
    let mut order: Vec<(usize, f64)> = scores.into_iter().collect();
    order.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    order
        .iter()
        .take(5)
        .map(|(tool, _)| tools[*tool].name().to_owned())
        .collect()
}

#[tokio::test]
#[ignore = "needs ../shared and the providers' Python SDKs"]
async fn shared_tools_stay_out_of_the_request_and_are_ranked_at_least_as_well_as_by_plain_bm25() {
    let (own_names, tools): (Vec<String>, Vec<ToolDefinition>) = real_tools().into_iter().unzip();
    assert_eq!(tools.len(), 527);
    let runtime = Runtime::builder()
        .searchable_tools(tools.iter().cloned().map(idle).collect::<Vec<_>>())
        .recall(true)
        .build()
        .unwrap();
    let request = |tools| ModelRequest::new(&[Prompt::from("Hello.").into()]).with_tools(tools);
    let small = request(runtime.definitions(&RunContext::default()).await.unwrap());
    for model in fake::MODELS {
        check(model, &[encode(&Wire::new(model).unwrap(), &small)]).await;
    }
    let [small, large] = [small, request(tools.clone())].map(|request| {
        Wire::new("openai/m")
            .unwrap()
            .encode(&request)
            .unwrap()
            .content_length()
    });
    println!("The first request has {small} bytes, against {large}.");
    assert!(small * 20 <= large);

    let queries =
        std::fs::read_to_string(root().join("tests/suite/agents/tool_queries.tsv")).unwrap();
    // For English and for Chinese queries: how many there are, and the sums of reciprocal ranks for us and for BM25.
    let mut sums = [[0.0; 3]; 2];
    for (wanted, query) in queries
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_once('\t').unwrap())
    {
        assert!(own_names.iter().any(|name| name == wanted), "{wanted}");
        let is_wanted = |name: &String| {
            own_names[tools.iter().position(|tool| tool.name() == name).unwrap()] == wanted
        };
        let score = |names: Vec<String>| {
            names
                .iter()
                .position(is_wanted)
                .map_or(0.0, |rank| 1.0 / (rank + 1) as f64)
        };
        let scores = [
            1.0,
            score(found(&runtime, query).await),
            score(plain_bm25(&tools, query)),
        ];
        sums[usize::from(!query.is_ascii())]
            .iter_mut()
            .zip(scores)
            .for_each(|(sum, score)| *sum += score);
    }
    for [count, ours, plain] in sums {
        println!(
            "{count} queries: mean reciprocal rank {:.2}, against {:.2}",
            ours / count,
            plain / count
        );
        assert!(ours >= plain && ours / count > 0.7);
    }
}
