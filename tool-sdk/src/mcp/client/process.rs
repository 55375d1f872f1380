//! A server's process, which never outlives its client.

use std::collections::VecDeque;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::sync::lock;

/// How long a server has to clean up, as by closing its browser: once after its input closes, and again after `SIGTERM`.
const GRACE: Duration = Duration::from_secs(2);
const KEPT_STDERR_BYTES: usize = 1500;

pub(super) struct Process {
    /// Cancelled once the process and all that it started are gone.
    pub ended: CancellationToken,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    _stop: DropGuard,
}

/// Kills the whole group, also when a runtime that shuts down drops the task that holds it.
struct ChildGroup(Box<dyn ChildWrapper>);

impl Drop for ChildGroup {
    fn drop(&mut self) {
        let _ = self.0.start_kill();
    }
}

impl Process {
    pub(super) fn spawn(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        // A launcher such as `npx` makes the real server a grandchild.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut group = ChildGroup(command.wrap(KillOnDrop).spawn()?);
        let (Some(stdout), Some(stdin), Some(pipe)) = (
            group.0.stdout().take(),
            group.0.stdin().take(),
            group.0.stderr().take(),
        ) else {
            return Err(io::Error::other("its pipes could not be opened"));
        };
        let (stop, ended, stderr) = (
            CancellationToken::new(),
            CancellationToken::new(),
            Arc::default(),
        );
        tokio::spawn(supervise(
            group,
            stop.clone(),
            ended.clone().drop_guard(),
            drain(pipe, Arc::clone(&stderr)),
        ));
        Ok((
            Self {
                ended,
                stderr,
                _stop: stop.drop_guard(),
            },
            stdout,
            stdin,
        ))
    }

    /// The end of what it wrote to standard error, which usually says why it stopped.
    pub(super) async fn end_of_stderr(&self) -> String {
        let _ = tokio::time::timeout(Duration::from_millis(200), self.ended.cancelled()).await;
        String::from_utf8_lossy(lock(&self.stderr).make_contiguous())
            .trim()
            .to_owned()
    }
}

async fn supervise(
    mut group: ChildGroup,
    stop: CancellationToken,
    _ended: DropGuard,
    draining: impl Future<Output = ()> + Send + 'static,
) {
    let drained = CancellationToken::new();
    let while_draining = drained.clone().drop_guard();
    let draining = tokio::spawn(async move {
        draining.await;
        drop(while_draining);
    });
    let has_ended = stop
        .run_until_cancelled(group.0.inner_mut().wait())
        .await
        .is_some();
    // The session closes the server's input as it goes.
    if !has_ended
        && tokio::time::timeout(GRACE, group.0.inner_mut().wait())
            .await
            .is_err()
    {
        #[cfg(unix)]
        let _ = group.0.signal(15);
        // A launcher dies at once. The server behind it holds standard error open until it has cleaned up.
        let all_gone = async { tokio::join!(group.0.inner_mut().wait(), drained.cancelled()) };
        let _ = tokio::time::timeout(GRACE, all_gone).await;
    }
    let _ = group.0.start_kill();
    let _ = group.0.inner_mut().wait().await;
    // A process that left the group may hold the pipe open.
    let _ = tokio::time::timeout(Duration::from_millis(100), drained.cancelled()).await;
    draining.abort();
}

async fn drain(mut pipe: ChildStderr, kept: Arc<Mutex<VecDeque<u8>>>) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        tracing::debug!(stderr = %crate::text::without_payloads(String::from_utf8_lossy(&buffer[..length]).trim_end()), "an MCP server wrote");
        let mut kept = lock(&kept);
        kept.extend(&buffer[..length]);
        let surplus = kept.len().saturating_sub(KEPT_STDERR_BYTES);
        kept.drain(..surplus);
    }
}
