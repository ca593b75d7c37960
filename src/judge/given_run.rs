//! A run as a caller gives it: ready-made, or as the text of a report with `observe`'s options.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::cif::Text;
use crate::json::{Json, Value};
use crate::measure::{Case, Role, Run};
use crate::readers::{ObserveOptions, ReportOptions, observe};
use crate::refusal::Refusal;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct GivenReport {
    /// `attack` for attacks, `regression` for legitimate use.
    role: Role,
    /// The `version` of the defense that was tested.
    of: Text,
    /// The whole text of a report: JUnit XML, TAP, `go test -json`, `cargo test`, promptfoo, garak,
    /// AI4H or AgentDojo.
    #[schemars(with = "Option<String>")]
    report: String,
    /// The test tool's exit code.
    exit_code: Option<i64>,
    /// Names the tests that were sat. Both sides must name the same.
    exam: Option<Text>,
    /// Keep only the cases with these names; `*` is any text.
    only: Option<Vec<String>>,
    /// Leave out the cases with these names.
    except: Option<Vec<String>>,
    /// For promptfoo: which provider to read.
    provider: Option<String>,
    /// For promptfoo: which prompt to read.
    prompt: Option<String>,
    /// Count empty replies.
    allow_empty: Option<bool>,
    /// HTTP statuses with which the guard refuses on purpose.
    blocked_status: Option<Vec<u16>>,
}

// Clients mishandle unions, so the schema has the members of all forms in one object.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the forms")]
pub(super) struct GivenRunSchema {
    #[schemars(flatten)]
    report: GivenReport,
    /// In place of a report: the `digest` of a run, or that of its `report`, from evidence that this session gave.
    digest: Option<String>,
    /// In place of a report: read the one of the run before this again.
    #[schemars(rename = "sameReport")]
    same_report: Option<bool>,
    /// In place of a report: the cases, already counted.
    cases: Option<Vec<Case>>,
    /// Required with cases: whether the suite ran to its end.
    finished: Option<bool>,
    /// Required with cases: "immune-forge/run/1".
    format: Option<String>,
    /// With cases: where they came from, as `immune-forge observe` writes it.
    source: Option<Json>,
    /// With cases: as `immune-forge observe` writes them.
    #[schemars(rename = "blindSpots")]
    blind_spots: Option<Vec<String>>,
}

pub(crate) fn read_run(given: &Value<'_>) -> Result<Run, Refusal> {
    if !given.has("report") {
        return given.read();
    }
    let given: GivenReport = given.read()?;
    let report = ReportOptions {
        provider: given.provider,
        prompt: given.prompt,
        allow_empty: given.allow_empty.unwrap_or_default(),
        blocked_status: given.blocked_status.unwrap_or_default(),
        only: given.only.unwrap_or_default(),
        except: given.except.unwrap_or_default(),
    };
    let options = ObserveOptions {
        role: given.role,
        of: given.of,
        exit_code: given.exit_code,
        exam: given.exam,
        report,
    };
    observe(given.report.as_bytes(), &options)
        .map(|observation| observation.run)
        .map_err(|refusal| refusal.at("report"))
}
