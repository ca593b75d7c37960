//! The programs that call a stop hook: what each sends, and what each understands.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    /// This is the agent's own folder, which may be a worktree.
    cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
    #[serde(alias = "sessionId", alias = "conversation_id")]
    pub session_id: Option<Value>,
    #[serde(alias = "stopHookActive")]
    stop_hook_active: bool,
    /// Only Copilot gives this.
    #[serde(rename = "stopReason", alias = "stop_reason")]
    stop_reason: Option<Value>,
    /// Only Cursor gives this and the next two.
    workspace_roots: Vec<PathBuf>,
    status: Option<String>,
    loop_count: Option<u64>,
}

impl Event {
    pub fn folders(&self) -> Vec<PathBuf> {
        let given: Vec<_> = self.cwd.iter().chain(&self.workspace_roots).cloned().collect();
        if given.is_empty() { vec![".".into()] } else { given }
    }

    fn is_from_cursor(&self) -> bool {
        self.status.is_some() || self.loop_count.is_some()
    }

    /// The user stopped the agent, or it failed, and neither calls for more work.
    pub fn is_aborted(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status != "completed")
    }

    /// Whether some stop hook has already made the agent go on.
    pub fn follows_a_block(&self) -> bool {
        self.stop_hook_active || self.loop_count.is_some_and(|count| count > 0)
    }

    /// It is a little less than the host gives a hook by default.
    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(match self.hook_event_name.as_deref() {
            _ if self.stop_reason.is_some() => 25,
            Some("AfterAgent") => 50,
            _ if self.is_from_cursor() => 50,
            _ => 570,
        })
    }

    pub fn needs_reply(&self) -> bool {
        self.hook_event_name.as_deref() == Some("AfterAgent")
    }

    /// Gives the reply that sends the agent back to work.
    pub fn block(&self, reason: &str) -> Value {
        match self.is_from_cursor() {
            true => json!({ "followup_message": reason }),
            false => json!({ "decision": "block", "reason": reason }),
        }
    }

    /// Gives the reply that lets the agent stop, and shows the user a warning.
    pub fn warn(&self, message: &str) -> Value {
        match self.is_from_cursor() {
            true => json!({ "user_message": message }),
            false => json!({ "systemMessage": message }),
        }
    }
}
