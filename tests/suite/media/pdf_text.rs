//! A PDF's text keeps its columns, and all of it can be reached.

use serde_json::json;
use tool_sdk::testing::ScriptedModel;
use tool_sdk::{Agent, Capabilities, Document};

use crate::support::files::drawn;
use crate::support::{assert_has, conversation, results_in, returning, stock, text_in, view};

fn blind() -> Capabilities {
    Capabilities::default().with_vision(false)
}

fn small_text_at(x: u32, y: u32, text: &str) -> String {
    format!("BT /F 6 Tf {x} {y} Td ({text}) Tj ET\n")
}

/// `shift` moves the amounts away from their headings, as when only they are set flush right.
fn ledger(shift: i32) -> Document {
    let rows = [
        ["Date", "Details", "Paid out", "Paid in", "Balance"],
        ["1 May", "Rent", "900", "", "100"],
        ["2 May", "Salary", "", "2500", "2600"],
        ["", "Refund", "", "40", ""],
    ];
    let mut content = small_text_at(10, 190, "Statement of account");
    for (y, row) in (0..).map(|n| 170 - 10 * n).zip(rows) {
        for (column, text) in row
            .into_iter()
            .enumerate()
            .filter(|(_, text)| !text.is_empty())
        {
            let is_amount = column >= 2 && y < 170;
            let x = [10, 50, 110, 175, 240][column] + if is_amount { shift } else { 0 };
            content += &small_text_at(x as u32, y, text);
        }
    }
    drawn([content])
}

#[tokio::test]
async fn each_value_of_a_ledger_stays_in_its_column() {
    for shift in [0, 26, -16] {
        let text = text_in(
            view(&stock(), &conversation([ledger(shift)]), blind())
                .await
                .messages(),
        );
        assert_has(
            text,
            "Statement of account\nDate\tDetails\tPaid out\tPaid in\tBalance\n1 May\tRent\t900\t\t100\n2 May\tSalary\t\t2500\t2600\n\tRefund\t\t40",
        );
    }
}

#[tokio::test]
async fn the_end_of_a_page_of_over_a_hundred_thousand_characters_is_found_and_read() {
    let line = |n: u32, text: &str| {
        format!(
            "BT /F 0.4 Tf 5 {} Td ({text}) Tj ET\n",
            195.0 - f64::from(n) * 0.6
        )
    };
    let mut content: String = (0..260)
        .map(|n| line(n, &"plain words ".repeat(40)))
        .collect();
    content += &line(260, "The treasure is under the oak.");
    let document = drawn([content]);
    let id = document.data().id().to_string();
    let model = ScriptedModel::new()
        .with_capabilities(blind())
        .call("read", json!({}))
        .call("recall", json!({"id": id, "search": "treasure"}))
        .say("Under the oak.");
    let agent = Agent::builder(model.clone()).tool(returning("read", document));
    agent.build().unwrap().run("Where is it?").await.unwrap();
    let results = results_in(model.requests()[2].messages());
    assert_has(results[0].response().text(), "call `recall`");
    assert_has(
        results[1].response().text(),
        "The treasure is under the oak.",
    );
}
