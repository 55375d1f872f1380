//! A user whose only dependency is tool-sdk, under another name, with strict lints.
#![deny(warnings, missing_docs, clippy::pedantic)]

use std::future::Future;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use sdk::serde_json::json;
use sdk::{Tool, ToolContext, Toolbox};

/// Public tools.
pub mod tools {
    #[allow(dead_code)]
    type Result = ();

    /// A size.
    #[sdk::tool_type(crate = sdk)]
    #[derive(Clone, Copy)]
    pub struct Size {
        /// In metres.
        pub width: u32,
    }

    /// Doubles a size.
    #[sdk::tool(crate = sdk)]
    #[must_use]
    pub fn widen(size: Size) -> Size {
        Size {
            width: size.width * 2,
        }
    }

    /// A shop.
    pub struct Shop(pub u32);

    #[sdk::tool(crate = ::sdk)]
    impl Shop {
        /// Counts the stock.
        #[tool]
        pub async fn stock(&self) -> u32 {
            std::future::ready(self.0).await
        }
    }
}

#[test]
fn the_macros_need_no_other_dependency_and_no_executor() {
    let cx = ToolContext::default();
    let stock = Arc::new(tools::Shop(3)).tools().remove(0);
    for (call, expected) in [
        (
            tools::Widen.call(json!({"size": {"width": 2}}), &cx),
            r#"{"width":4}"#,
        ),
        (stock.call(json!({}), &cx), "3"),
    ] {
        let polled = std::pin::pin!(call).poll(&mut Context::from_waker(Waker::noop()));
        assert_eq!(
            polled.map(|response| response.unwrap().text()),
            Poll::Ready(expected.to_owned())
        );
    }
    assert_eq!(
        tools::Widen.definition().parameters()["properties"]["size"]["properties"]["width"]
            ["description"],
        "In metres."
    );
}
