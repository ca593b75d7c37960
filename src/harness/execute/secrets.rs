//! Finds the secrets among a run's variables, and masks them in what it prints.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;

use walkdir::WalkDir;

use super::{paths, toolchains};

const WORDS_OF_A_SECRET: [&str; 9] =
    ["AUTH", "COOKIE", "CREDENTIAL", "KEY", "_OTP", "PASS", "PRIVATE", "SECRET", "TOKEN"];
const MIN_SECRET_BYTES: usize = 6;
const MIN_RANDOM_BYTES: usize = 20;
const ELLIPSES: [&str; 2] = ["...", "…"];
const MASK: &[u8] = b"[secret]";

/// Each spelling of each value that looks secret, longest first.
pub struct Secrets(Vec<Vec<u8>>);

impl Secrets {
    pub fn among<'v>(variables: impl Iterator<Item = (&'v OsString, &'v OsString)>) -> Self {
        let secrets =
            variables.filter_map(|(name, value)| secret_in(name.to_str()?, value.to_str()?));
        // A report breaks a long key into lines, or escapes it.
        let lines = secrets
            .flat_map(str::lines)
            .map(str::trim)
            .filter(|line| line.len() >= MIN_SECRET_BYTES);
        let spellings = lines.flat_map(|line| {
            let json = serde_json::Value::from(line).to_string();
            [
                line.into(),
                json.trim_matches('"').into(),
                quick_xml::escape::escape(line).as_bytes().into(),
                quick_xml::escape::partial_escape(line).as_bytes().into(),
            ]
        });
        let mut secrets: Vec<Vec<u8>> = spellings.collect();
        secrets.dedup();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub fn masked(&self, text: Vec<u8>) -> Vec<u8> {
        self.0.iter().fold(text, |text, secret| masked(&text, secret))
    }
}

/// An install that is given the user's files for registries may print what they hold.
pub fn in_settings_of_registries() -> Secrets {
    let files = toolchains::registry_settings().flat_map(|top| WalkDir::new(top).max_depth(1));
    let text: String = files
        .flatten()
        .filter_map(|file| Some(fs::read_to_string(file.path()).ok()? + "\n"))
        .collect();
    let settings = text.lines().filter(|line| may_hold_secret(line)).filter_map(|line| {
        let (name, value) = line.split_once('=').or_else(|| line.trim().rsplit_once(' '))?;
        let value = value.trim().trim_matches(['"', '\'']);
        Some((name.into(), value.into()))
    });
    let settings: Vec<(OsString, OsString)> = settings.collect();
    Secrets::among(settings.iter().map(|(name, value)| (name, value)))
}

/// A runner may shorten a long value to its two ends, with an ellipsis for the rest.
fn masked(text: &[u8], secret: &[u8]) -> Vec<u8> {
    let text = paths::replaced(text, secret, MASK);
    let (mut kept, mut done) = (Vec::with_capacity(text.len()), 0);
    let mut hide = |start: usize, end: usize| {
        kept.extend([text.get(done..start).unwrap_or_default(), MASK].concat());
        done = done.max(end);
    };
    let ellipses = ELLIPSES.iter().flat_map(|dots| {
        memchr::memmem::find_iter(&text, dots).map(|start| (start, start + dots.len()))
    });
    for (start, end) in BTreeSet::from_iter(ellipses) {
        let (before, after) = (text.split_at(start).0, text.split_at(end).1);
        let lengths = || (MIN_SECRET_BYTES..secret.len()).rev();
        if let Some(length) = lengths().find(|length| before.ends_with(secret.split_at(*length).0))
        {
            hide(start - length, start);
        }
        let tail = |length: usize| secret.split_at(secret.len() - length).1;
        if let Some(length) = lengths().find(|length| after.starts_with(tail(*length))) {
            hide(end, end + length);
        }
    }
    kept.extend_from_slice(text.get(done..).unwrap_or_default());
    kept
}

fn looks_random(text: &str) -> bool {
    let has = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    text.len() >= MIN_RANDOM_BYTES && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
}

/// `setting` is a line of an installer's settings, or a variable with its value. In doubt it says yes.
pub fn may_hold_secret(setting: &str) -> bool {
    let has_user = setting
        .split("://")
        .skip(1)
        .any(|rest| rest.split('/').next().is_some_and(|host| host.contains('@')));
    let setting = setting.to_uppercase();
    has_user
        || WORDS_OF_A_SECRET.iter().any(|word| setting.contains(word))
        || setting.split(['/', '.', '=', ':', ' ', '?']).any(looks_random)
}

/// Gives the value if its name or its looks suggest a secret, or else the password in a URL.
fn secret_in<'v>(name: &str, value: &'v str) -> Option<&'v str> {
    let name = name.to_uppercase();
    let looks_random =
        looks_random(value) && !value.contains([' ', ':']) && !value.starts_with('/');
    let password = || value.split_once("://")?.1.split_once('@')?.0.rsplit(':').next();
    let is_named_so =
        WORDS_OF_A_SECRET.iter().any(|word| name.contains(word)) && !value.starts_with('/');
    (looks_random || is_named_so).then_some(value).or_else(password)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_of_a_shortened_secret_is_masked() {
        for (text, shown) in [
            ("'4f9c2e71...d0b8a356' == 'a'", "'[secret]...[secret]' == 'a'"),
            ("expected '4f9c2e71aa…'", "expected '[secret]…'"),
            ("4f9c2e71aabbd0b8a356 ... 4f9c2e71", "[secret] ... 4f9c2e71"),
        ] {
            assert_eq!(masked(text.as_bytes(), b"4f9c2e71aabbd0b8a356"), shown.as_bytes());
        }
    }

    #[test]
    fn a_mirror_is_kept_and_a_credential_is_not() {
        for (setting, is_withheld) in [
            ("@corp:registry=https://mirror.example/npm/", false),
            ("PIP_CERT=/etc/ssl/certs/ca-certificates.crt", false),
            ("//mirror.example/:_authToken=abc", true),
            ("npm_config_otp=123456", true),
            ("index-url = https://abc@mirror.example/simple", true),
            ("PIP_INDEX_URL=https://mirror.example/4f9c2e71d0b8a3564f9c2e71/simple", true),
        ] {
            assert_eq!(may_hold_secret(setting), is_withheld, "{setting}");
        }
    }

    #[test]
    fn a_secret_is_known_by_its_name_or_its_looks() {
        for (name, value, secret) in [
            ("api_token", "hunter22", Some("hunter22")),
            ("SALT", "4f9c2e71d0b8a3564f9c2e71", Some("4f9c2e71d0b8a3564f9c2e71")),
            ("DATABASE_URL", "postgres://app:hunter22@db/app", Some("hunter22")),
            ("APP_MODE", "strict", None),
            ("KEY_FILE", "/etc/app/key", None),
        ] {
            assert_eq!(secret_in(name, value), secret, "{name}");
        }
    }
}
