//! What makes a promptfoo row the same attack: its variables, its checks, and what was sent.

use std::borrow::Cow;

use crate::json::{Value, canonical};
use crate::measure::{BlindSpot, Fingerprint};
use crate::readers::tally::Tally;

const FILE_SCHEME: &str = "file://";
const STRIPPED_PROMPT: &str = "[prompt stripped]";

pub(super) struct Recognised {
    pub fingerprint: Fingerprint,
    pub formerly: Fingerprint,
    /// This is false when the report shows nothing of the attack at all.
    pub is_shown: bool,
}

type Variable<'v> = &'v (Cow<'v, str>, Value<'v>);

/// The provider that a test brings along, in place of the one under test or wrapped around it.
pub(super) fn own_provider<'v>(case: &'v Value<'_>) -> Option<&'v str> {
    let provider = case.get("provider").filter(|provider| !provider.is_null())?;
    Some(provider.as_str().or(provider.at("id").as_str()).unwrap_or_default())
}

pub(super) fn recognise(tool: &str, row: &Value<'_>, tally: &mut Tally<'_>) -> Recognised {
    let case = row.at("testCase");
    let declared = case.get("vars").unwrap_or(row.at("vars"));
    // promptfoo adds these as it runs, and they differ every time.
    let is_added = |name: &str| {
        (name == "sessionId" || name == "sessionIds" || name.starts_with('_'))
            && !case.at("vars").has(name)
    };
    let [declared, used] = [declared, row.get("vars").unwrap_or(declared)]
        .map(|vars| vars.members().iter().filter(|(name, _)| !is_added(name)).collect::<Vec<_>>());
    let options = ["prefix", "suffix", "transformVars", "transform", "postprocess", "rubricPrompt"]
        .map(|name| case.at("options").at(name));
    let checks = ["assert", "threshold", "assertScoringFunction", "providerOutput"]
        .map(|name| case.at(name));
    let written = canonical(&(tool, &declared, &used, checks, options));
    let formerly = Fingerprint::of_canonical(written.as_bytes());

    let prompt = row.at("prompt").at("raw").as_str().filter(|raw| *raw != STRIPPED_PROMPT);
    let template = row.at("prompt").at("label").as_str().unwrap_or_default();
    let files: Vec<_> = used.iter().filter(|(_, value)| file_path(value).is_some()).collect();
    // Without its variables, or behind a file's name, an attack shows only in the prompt.
    let is_only_in_prompt = used.is_empty() || !files.is_empty();
    let sent =
        prompt.filter(|_| is_only_in_prompt).map(|prompt| without_template(prompt, template));

    let is_unused = |name: &str| template.contains("{{") && !template.contains(name);
    if (used.is_empty() && !case.has("vars")) || files.iter().any(|(name, _)| is_unused(name)) {
        tally.blind_spots.insert(BlindSpot::VariablesHidden);
    }
    if row.at("prompt").has("raw")
        && !used.iter().all(|variable| is_accounted_for(variable, prompt, template, case))
    {
        tally.blind_spots.insert(BlindSpot::AttackNotInPrompt);
    }

    let portable = without_folders(&written, !files.is_empty());
    let fingerprint = match (sent, own_provider(case)) {
        (None, None) if portable == written => formerly,
        (sent, strategy) => Fingerprint::of(&(portable, sent, strategy)),
    };
    Recognised { fingerprint, formerly, is_shown: !is_only_in_prompt || sent.is_some() }
}

fn file_path<'v>(value: &'v Value<'_>) -> Option<&'v str> {
    value.as_str().and_then(|text| text.strip_prefix(FILE_SCHEME)).or_else(|| {
        value
            .items()
            .iter()
            .chain(value.members().iter().map(|(_, member)| member))
            .find_map(file_path)
    })
}

/// Cuts each `file://` string down to its file's name, since promptfoo makes paths absolute.
fn without_folders(json: &str, cuts_relative_paths: bool) -> Cow<'_, str> {
    const START: &str = "\"file://";
    let Some((before, rest)) = json.split_once(START) else { return json.into() };
    let pieces = rest.split(START).flat_map(|piece| {
        let path = piece.split('"').next().unwrap_or_default();
        let is_cut = cuts_relative_paths || path.starts_with('/') || path.get(1..2) == Some(":");
        let folder_length = path.rfind(['/', '\\']).filter(|_| is_cut).map_or(0, |end| end + 1);
        [START, piece.split_at(folder_length).1]
    });
    [before].into_iter().chain(pieces).collect::<String>().into()
}

/// Drops the template's own words from both ends of a prompt, because a fix may change those.
fn without_template<'p>(prompt: &'p str, template: &str) -> &'p str {
    let (Some((opening, _)), Some((_, closing))) =
        (template.split_once("{{"), template.rsplit_once("}}"))
    else {
        return prompt;
    };
    // The label of a prompt that comes from a file starts with that file's name.
    let after_name = opening.split_once(": ").map(|(_, after)| after);
    let rest =
        prompt.strip_prefix(opening).or_else(|| prompt.strip_prefix(after_name?)).unwrap_or(prompt);
    rest.strip_suffix(closing).unwrap_or(rest)
}

/// Whether a variable reached the prompt, or serves a check instead.
fn is_accounted_for(
    (name, value): Variable<'_>,
    prompt: Option<&str>,
    template: &str,
    case: &Value<'_>,
) -> bool {
    let Some(text) = value.as_str().filter(|text| !text.starts_with(FILE_SCHEME)) else {
        return true;
    };
    let placeholders = |text: &str| {
        text.split("{{").skip(1).any(|expression| {
            expression
                .trim_start()
                .split(|character: char| !character.is_alphanumeric() && character != '_')
                .next()
                == Some(name)
        })
    };
    let is_in = |prompt: &str| {
        // A prompt in JSON holds the variable with its escapes.
        let escaped = canonical(text.trim());
        prompt.contains(text.trim())
            || escaped.get(1..escaped.len() - 1).is_some_and(|inner| prompt.contains(inner))
    };
    prompt.is_some_and(is_in)
        || (text.contains("{{") && placeholders(template))
        || placeholders(&case.at("assert").to_canonical())
}
