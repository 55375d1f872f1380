//! Hooks that misbehave.

use tool_sdk::{CallInfo, Decision, Error, Hook, RunInfo, ToolResult, async_trait};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    RunStart,
    BeforeCall,
    AfterCall,
    RunEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Hang,
    /// Cancels the run, and then hangs.
    CancelAndHang,
    Panic,
}

pub struct Faulty(pub Moment, pub Fault);

impl Faulty {
    async fn at(&self, moment: Moment, cx: &tool_sdk::RunContext) {
        match self.1 {
            _ if moment != self.0 => return,
            Fault::Panic => panic!("the password is hunter2"),
            Fault::CancelAndHang => cx.cancel(),
            Fault::Hang => {}
        }
        std::future::pending().await
    }
}

#[async_trait]
impl Hook for Faulty {
    async fn run_start(&self, run: &RunInfo<'_>) -> Result<(), Error> {
        self.at(Moment::RunStart, run.context()).await;
        Ok(())
    }

    async fn before_call(&self, call: &CallInfo<'_>) -> Decision {
        self.at(Moment::BeforeCall, call.context()).await;
        Decision::Allow
    }

    async fn after_call(&self, call: &CallInfo<'_>, _: &mut ToolResult) {
        self.at(Moment::AfterCall, call.context()).await;
    }

    async fn run_end(&self, run: &RunInfo<'_>) {
        self.at(Moment::RunEnd, run.context()).await;
    }
}
