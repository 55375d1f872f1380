//! The tools, who may use them, and which need approval.

use std::path::PathBuf;

use tool_sdk::{
    CallInfo, Decision, Error, Hook, Image, Progress, RunContext, ToolContext, ToolError,
    async_trait, tool,
};

use crate::picture;

pub struct User(pub String);

/// `None` for a name that is no user's. A real server would look at a session or a token here.
pub fn context_for(name: &str) -> Option<RunContext> {
    let tools: &[&str] = match name {
        "ada" => &["draw", "publish"],
        "bob" => &["draw"],
        _ => return None,
    };
    let cx = RunContext::default().with_value(User(name.to_owned()));
    Some(cx.with_tool_filter(|tool| tools.contains(&tool.name())))
}

pub struct Studio {
    pub gallery: PathBuf,
}

#[tool]
impl Studio {
    /// Draws a picture.
    #[tool(read_only)]
    fn draw(&self, prompt: &str, cx: &ToolContext) -> Result<Image, Error> {
        cx.progress(
            Progress::new(1)
                .with_total(2)
                .with_preview(picture::draw("a black sketch")?),
        );
        picture::draw(prompt)
    }

    /// Publishes a picture in the gallery.
    #[tool]
    fn publish(&self, image: Image, cx: &ToolContext) -> Result<&'static str, ToolError> {
        let User(name) = cx.get().ok_or("Nobody is signed in.")?;
        image.save_in(&self.gallery, name)?;
        Ok("It is published.")
    }
}

/// Whatever is not known to be harmless waits for the user.
pub struct Approvals;

#[async_trait]
impl Hook for Approvals {
    async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
        match call.definition().and_then(|tool| tool.read_only()) {
            Some(true) => Decision::Allow,
            _ => Decision::Defer,
        }
    }
}
