//! Wrong arguments cost in proportion to their size, over drawn schemas.

use std::collections::HashMap;

use futures_util::FutureExt;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use tool_sdk::{CallStatus, Runtime, ToolDefinition, tool_fn};

use crate::support::call_text;
use crate::support::drawn::config;

/// For each byte of the arguments and of the schema. Parsing alone takes up to 100.
const MOST_BYTES_ALLOCATED: usize = 400;

#[derive(Clone, Copy, Debug)]
enum Tagging {
    Internal,
    Adjacent,
    External,
    Untagged,
}

#[derive(Clone, Copy, Debug)]
enum Link {
    Direct,
    Optional,
    List,
    Map,
}

/// An enum as serde would describe it. Each variant has a link to another enum, or to its own.
#[derive(Clone, Debug)]
struct Union {
    tagging: Tagging,
    is_closed: bool,
    variants: Vec<(Link, usize)>,
}

#[derive(Clone, Copy, Debug)]
enum Mistake {
    WrongType,
    Missing,
    WrongTypeEverywhere,
}

fn unions() -> impl Strategy<Value = Vec<Union>> {
    use {Link::*, Tagging::*};
    let variant = (select(&[Direct, Optional, List, Map][..]), 0..3_usize);
    let union = (
        select(&[Internal, Adjacent, External, Untagged][..]),
        any::<bool>(),
        vec(variant, 2..8),
    );
    vec(
        union.prop_map(|(tagging, is_closed, variants)| Union {
            tagging,
            is_closed,
            variants,
        }),
        3,
    )
}

fn schema(unions: &[Union]) -> Value {
    let reference = |n: usize| json!({"$ref": format!("#/$defs/U{n}")});
    let variant = |union: &Union, n: usize| {
        let object = |properties: Value, required: Value| {
            let mut object =
                json!({"type": "object", "properties": properties, "required": required});
            if union.is_closed {
                object["additionalProperties"] = false.into();
            }
            object
        };
        let (link, to) = union.variants[n];
        let child = match link {
            Link::Direct => reference(to),
            Link::Optional => json!({"anyOf": [reference(to), {"type": "null"}]}),
            Link::List => json!({"type": "array", "items": reference(to)}),
            Link::Map => json!({"type": "object", "additionalProperties": reference(to)}),
        };
        let (name, tag) = (format!("v{n}"), json!({"const": format!("v{n}")}));
        let fields = json!({"child": child, "size": {"type": "integer"}});
        let content = object(fields.clone(), json!(["size"]));
        match union.tagging {
            Tagging::Internal => object(
                json!({"child": child, "size": fields["size"], "type": tag}),
                json!(["size", "type"]),
            ),
            Tagging::Adjacent => object(
                json!({"content": content, "type": tag}),
                json!(["content", "type"]),
            ),
            Tagging::External => object(json!({&name: content}), json!([name])),
            Tagging::Untagged => content,
        }
    };
    let definitions: HashMap<String, Value> = (0..unions.len())
        .map(|at| {
            let variants: Vec<Value> = (0..unions[at].variants.len())
                .map(|n| variant(&unions[at], n))
                .collect();
            (format!("U{at}"), json!({"anyOf": variants}))
        })
        .collect();
    json!({"type": "object", "properties": {"root": reference(0)}, "$defs": definitions})
}

/// Follows `choices` down from the union `at`, and makes the mistake at the end.
fn value(unions: &[Union], at: usize, choices: &[usize], mistake: Mistake) -> Value {
    let union = &unions[at];
    let n = choices[0] % union.variants.len();
    let is_last = choices.len() == 1;
    let mut fields = match mistake {
        Mistake::WrongTypeEverywhere => json!({"size": true}),
        Mistake::WrongType if is_last => json!({"size": true}),
        Mistake::Missing if is_last => json!({}),
        Mistake::WrongType | Mistake::Missing => json!({"size": 1}),
    };
    if !is_last {
        let (link, to) = union.variants[n];
        let child = value(unions, to, &choices[1..], mistake);
        fields["child"] = match link {
            Link::Direct | Link::Optional => child,
            Link::List => json!([child]),
            Link::Map => json!({"key": child}),
        };
    }
    let name = format!("v{n}");
    match union.tagging {
        Tagging::Internal => {
            fields["type"] = name.into();
            fields
        }
        Tagging::Adjacent => json!({"content": fields, "type": name}),
        Tagging::External => json!({name: fields}),
        Tagging::Untagged => fields,
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn explaining_wrong_arguments_allocates_a_multiple_of_their_size(
        unions in unions(),
        choices in vec(0..8_usize, 1..40),
        mistake in select(&[Mistake::WrongType, Mistake::Missing, Mistake::WrongTypeEverywhere][..]),
    ) {
        let definition = ToolDefinition::new("take", "Takes.", schema(&unions));
        let schema_bytes = schema(&unions).to_string().len();
        let runtime = Runtime::builder().tool(tool_fn(definition, async |_, _| ())).build().unwrap();
        let arguments = json!({"root": value(&unions, 0, &choices, mistake)}).to_string();

        // Without tokio all the work is done on this thread, which is the one that is counted.
        let mut result = None;
        let used = allocation_counter::measure(|| result = call_text(&runtime, "take", &arguments).now_or_never());
        let result = result.unwrap();
let most = MOST_BYTES_ALLOCATED * (arguments.len() + schema_bytes);
        prop_assert!(used.bytes_total <= most as u64, "{} bytes for {} and {}", used.bytes_total, arguments.len(), schema_bytes);

        // An open variant without a tag may take what was meant as a mistake.
        if unions.iter().all(|union| !matches!(union.tagging, Tagging::Untagged)) {
            prop_assert_eq!(result.status(), CallStatus::InvalidArguments);
            let text = result.response().text();
            let expected = if matches!(mistake, Mistake::WrongTypeEverywhere) { choices.len() } else { 1 };
            prop_assert_eq!(text.lines().filter(|line| line.contains(".size: ")).count(), expected, "{}", text);
            prop_assert_eq!(text.lines().count(), expected + 1);
        }
    }
}

#[test]
fn variants_that_refer_to_one_union_cost_no_more_than_their_number() {
    let allocated = |count: usize| {
        let unions = [Union {
            tagging: Tagging::Untagged,
            is_closed: false,
            variants: vec![(Link::Direct, 0); count],
        }];
        let definition = ToolDefinition::new("take", "Takes.", schema(&unions));
        let arguments = json!({"root": value(&unions, 0, &[0; 3], Mistake::WrongType)}).to_string();
        assert!(definition.check("{}").is_ok());
        allocation_counter::measure(|| assert!(definition.check(&arguments).is_err())).bytes_total
    };
    let (few, ten_times_as_many) = (allocated(4), allocated(40));
    assert!(
        ten_times_as_many < 15 * few,
        "{few} and {ten_times_as_many}"
    );
}
