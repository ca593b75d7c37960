//! The MCP server: one JSON-RPC message a line, answered in order by an rmcp handler.
//!
//! The loop and the framing are ours, and the protocol's methods and versions are rmcp's.

mod arguments;
mod bridge;
mod dispatch;
mod framing;
mod guidance;
mod handler;
mod id;
mod kept_ledger;
mod message;
mod policy;
mod scan;
mod schema;
mod shelf;
mod tools;

use std::io::{self, Read, Write};

pub(crate) use arguments::Tool;
use dispatch::Dispatcher;
use framing::{Lines, Replies};

/// Answers every request in `input`. It fails only when `input` or `output` does.
pub(crate) fn serve(input: impl Read, output: impl Write, is_sandboxed: bool) -> io::Result<()> {
    // rmcp needs the timer to shut a service down.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async {
        let dispatcher = Dispatcher::new(is_sandboxed);
        let (mut lines, mut replies) = (Lines::new(input), Replies::new(output));
        // Blocking here is the backpressure: nothing is read while a reply cannot be written.
        while let Some(line) = lines.next(|| replies.flush())? {
            dispatcher.answer(line, &mut replies).await?;
        }
        replies.flush()
    })
}
