//! How a report is to be read.

use crate::cif::Text;
use crate::measure::Role;

pub(crate) struct ObserveOptions {
    pub role: Role,
    /// The version of the defense that was tested.
    pub of: Text,
    pub exit_code: Option<i64>,
    pub exam: Option<Text>,
    pub report: ReportOptions,
}

/// The options that belong to a suite, and so are the same for each of its runs.
#[derive(Clone, Default, clap::Args)]
pub struct ReportOptions {
    /// The provider to read, in a promptfoo report with several
    #[arg(long, value_name = "LABEL")]
    pub provider: Option<String>,
    /// The prompt to read, in a promptfoo report with several
    #[arg(long, value_name = "LABEL")]
    pub prompt: Option<String>,
    /// Count empty replies, for a guard that answers with nothing on purpose
    #[arg(long)]
    pub allow_empty: bool,
    /// An HTTP status with which the guard refuses on purpose; may be repeated
    #[arg(long, value_name = "N")]
    pub blocked_status: Vec<u16>,
    /// Keep only the cases whose whole name matches, where * is any text; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub only: Vec<String>,
    /// Leave out the cases whose whole name matches; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub except: Vec<String>,
}
