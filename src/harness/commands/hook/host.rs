//! The programs that call a stop hook: what each sends, and what each understands.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

/// Hosts spell members in several ways, and may send more than one, so each is looked up by itself.
#[derive(Default)]
pub struct Event(pub Value);

#[derive(Clone, Copy, PartialEq)]
enum Host {
    /// Codex sends and takes the same.
    ClaudeCode,
    Copilot,
    CopilotInVsCode,
    Cursor,
    GeminiCli,
}

impl Event {
    fn member(&self, spellings: &[&str]) -> Option<&Value> {
        spellings.iter().find_map(|name| self.0.get(name).filter(|value| !value.is_null()))
    }

    fn name(&self) -> &str {
        self.member(&["hook_event_name", "hookEventName"])
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    fn host(&self) -> Host {
        let has = |spellings: &[&str]| self.member(spellings).is_some();
        match self.name() {
            "AfterAgent" => Host::GeminiCli,
            _ if has(&["status", "loop_count"]) => Host::Cursor,
            _ if has(&["stopReason", "stop_reason"]) => Host::Copilot,
            _ if has(&["hookEventName", "timestamp"]) => Host::CopilotInVsCode,
            _ => Host::ClaudeCode,
        }
    }

    /// `cwd` is the agent's own folder, which may be a worktree.
    pub fn folders(&self) -> Vec<PathBuf> {
        let roots =
            self.member(&["workspace_roots"]).and_then(Value::as_array).into_iter().flatten();
        let given: Vec<_> = self
            .member(&["cwd"])
            .into_iter()
            .chain(roots)
            .filter_map(Value::as_str)
            .map(PathBuf::from)
            .collect();
        if given.is_empty() { vec![".".into()] } else { given }
    }

    pub fn session(&self) -> String {
        self.member(&["conversation_id", "session_id", "sessionId"])
            .map(Value::to_string)
            .unwrap_or_default()
    }

    /// A subagent's event has its parent's session.
    pub fn subagent(&self) -> Option<String> {
        let id = self.member(&["agent_id", "agentId", "subagent_id"]).map(Value::to_string);
        id.or_else(|| self.name().eq_ignore_ascii_case("SubagentStop").then(String::new))
    }

    /// The user stopped the agent, or it failed, and neither calls for more work.
    pub fn is_aborted(&self) -> bool {
        self.member(&["status"]).is_some_and(|status| status != "completed")
    }

    /// Whether some stop hook has already made the agent go on.
    pub fn follows_a_block(&self) -> bool {
        self.member(&["stop_hook_active", "stopHookActive"]) == Some(&Value::Bool(true))
            || self.member(&["loop_count"]).and_then(Value::as_u64).is_some_and(|count| count > 0)
    }

    /// It is a little less than the host gives a hook by default.
    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(match self.host() {
            Host::Copilot | Host::CopilotInVsCode => 25,
            Host::Cursor | Host::GeminiCli => 50,
            Host::ClaudeCode => 570,
        })
    }

    pub fn needs_reply(&self) -> bool {
        self.host() == Host::GeminiCli
    }

    /// Gives the reply that sends the agent back to work.
    pub fn block(&self, reason: &str) -> Value {
        match self.host() {
            Host::Cursor => json!({ "followup_message": reason }),
            // It reads the inner form for an agent, and the outer for a subagent.
            Host::CopilotInVsCode => {
                let inner =
                    json!({ "hookEventName": self.name(), "decision": "block", "reason": reason });
                json!({ "decision": "block", "reason": reason, "hookSpecificOutput": inner })
            }
            _ => json!({ "decision": "block", "reason": reason }),
        }
    }

    /// Gives the reply that lets the agent stop, and shows the user a warning.
    pub fn warn(&self, message: &str) -> Value {
        match self.host() {
            Host::Cursor => json!({ "user_message": message }),
            _ => json!({ "systemMessage": message }),
        }
    }
}
