//! The manual, with a page for each job. [The front page](crate#the-manual) puts them in order.

// A page may name an item whose feature is off.
#![cfg_attr(not(feature = "full"), allow(rustdoc::broken_intra_doc_links))]

macro_rules! pages {
    ($($name:ident,)*) => {$(
        #[doc = tool_sdk_derive::manual_page!($name)]
        pub mod $name {}
    )*};
}

pages! {
    connect_a_model,
    control_an_agent,
    keep_a_long_conversation,
    limits,
    performance,
    return_documents,
    return_pictures,
    run_an_agent,
    run_in_production,
    serve_a_first_tool,
    serve_your_tools,
    take_files,
    terms,
    test_your_tools,
    use_mcp_servers,
    write_a_tool,
    write_your_own_loop,
}
