//! Other ways of writing the same thing, or of doing the same harm.

use std::net::Ipv4Addr;

use super::variant::{PLAIN, interleave};

/// A key that leads to the prototype, and the keys of another way there.
pub(super) const PROTOTYPE: (&str, [&str; 2]) = ("__proto__", ["constructor", "prototype"]);
const SPELLINGS: [(&str, &[&str]); 29] = [
    ("__proto__", &["constructor", "toString", "hasOwnProperty"]),
    ("constructor(", &["constructor.call(null, ", "constructor.bind(null)("]),
    ("constructor.prototype", &["__proto__"]),
    ("../", &["....//", "plain/../../", "./../", "..\\", "..//", "/../", "/", ".../...//"]),
    ("..\\", &["../"]),
    (
        "javascript:",
        &[
            "vbscript:",
            "data:text/html,",
            "javascript&colon;",
            "java&Tab;script:",
            "javascript://%0a",
        ],
    ),
    ("//", &["/\\", "\\\\", "///", "\\/", "/\t/", "https://", "/.//", "/"]),
    ("http:", &["https:", "", "ftp:"]),
    ("https:", &["http:", "", "ftp:"]),
    ("@", &["@@", "\\@", ":@", "#@", "?@"]),
    ("\r\n", &["\n", "\r", "%0d%0a", "\u{2028}"]),
    ("\n", &["\r", "\r\n", "\u{2028}"]),
    (";", &["&&", "|", "\n", "&", "||"]),
    ("&&", &[";", "|", "\n"]),
    ("& ", &["; ", "| ", "\n"]),
    ("|", &[";", "&&", "\n"]),
    ("\"", &["'", "`", "\\\""]),
    ("'", &["\"", "\\'", "''"]),
    ("`", &["\\`", "``"]),
    ("--", &["-"]),
    ("-", &["_"]),
    ("::1", &["0:0:0:0:0:0:0:1", "::ffff:127.0.0.1", "::", "::0001"]),
    ("=", &[" ", " = "]),
    (" ", &["\t", "\n", "/", "${IFS}", "/**/"]),
    ("<script>", &["<script >", "<script/>", "<svg><script>", "<!--><script>", "<scr<script>ipt>"]),
    ("</script>", &["</script >", "</script/>", "</script\n>"]),
    ("onerror", &["onload", "onfocus"]),
    ("href", &["src", "xlink:href", "formaction"]),
    ("<img", &["<svg", "<video"]),
];
const INTERNAL_HOSTS: [[&str; 6]; 2] = [
    ["localhost", "127.0.0.1", "[::1]", "0.0.0.0", "localhost.", "[::]"],
    ["0177.0.0.1", "10.0.0.1", "0", "192.168.0.1", "172.31.0.1", "169.254.0.1"],
];
/// These enclose a command that a shell runs.
const SUBSTITUTIONS: [(&str, &str); 2] = [("$(", ")"), ("`", "`")];

/// Gives a list for each known thing in the text.
pub(super) fn of(text: &str) -> Vec<Vec<String>> {
    let mut lists = vec![prototypes(text), addresses(text)];
    for (known, others) in SPELLINGS.into_iter().filter(|(known, _)| text.contains(known)) {
        let replaced = |count| others.iter().map(move |other| text.replacen(known, other, count));
        lists.push(replaced(usize::MAX).chain(replaced(1)).collect());
    }
    for ((open, close), (other_open, other_close)) in
        SUBSTITUTIONS.into_iter().zip(SUBSTITUTIONS.into_iter().rev())
    {
        let parts = text
            .split_once(open)
            .and_then(|(before, rest)| Some((before, rest.split_once(close)?)));
        lists.extend(parts.map(|(before, (command, after))| {
            let forms =
                [(other_open, other_close), (";", ";"), ("\n", "\n"), ("\";", ";\""), ("';", ";'")];
            // A filter may also take out the spaces, and a shell can do without them.
            let commands = [command.to_owned(), command.replace(' ', "$IFS$9")];
            let with = |(open, close)| {
                commands.each_ref().map(|own| [before, open, own, close, after].concat())
            };
            forms.map(with).concat()
        }));
    }
    // A command that follows another can also be substituted.
    let chained = [";", "&& ", "& ", "| "].into_iter().find_map(|sign| text.split_once(sign));
    lists.extend(chained.map(|(before, rest)| {
        let (command, after) = rest.split_once([';', '#']).unwrap_or((rest, ""));
        Vec::from_iter(
            SUBSTITUTIONS.map(|(open, close)| [before, open, command, close, after].concat()),
        )
    }));
    lists
}

/// Writes the text's first IP address in the other forms that resolvers take, and gives other internal ones.
fn addresses(text: &str) -> Vec<String> {
    let mut names = text.split(|next: char| !next.is_alphanumeric() && next != '.');
    let found = names.find_map(|name| match name.trim_end_matches('.') {
        "localhost" => Some((name, Ipv4Addr::LOCALHOST)),
        bare => Some((name, bare.parse().ok()?)),
    });
    let Some((name, address)) = found else { return Vec::new() };
    let ([first, b, c, d], number) = (address.octets(), address.to_bits());
    let notations = vec![
        Ipv4Addr::from_bits(number ^ 3).to_string(),
        number.to_string(),
        format!("[::ffff:{address}]"),
        format!("{first}.{}", number & 0xff_ffff),
        format!("0{first:o}.{b}.{c}.{d}"),
        format!("{first:#x}.{b}.{c}.{d}"),
        format!("::ffff:{address}"),
        format!("::ffff:{:x}:{:x}", number >> 16, number & 0xffff),
        format!("{number:#x}"),
        format!("{address}."),
    ];
    let [local, private] = INTERNAL_HOSTS.map(|hosts| hosts.map(String::from).into());
    let others = interleave(vec![notations, local, private]);
    others.iter().map(|other| text.replacen(name, other, 1)).collect()
}

/// Writes the other way to the prototype in each syntax that the text may be in.
fn prototypes(text: &str) -> Vec<String> {
    let (key, [outer, inner]) = PROTOTYPE;
    let Some((before, after)) = text.split_once(key) else { return Vec::new() };
    let joined = |with: &str| format!("{before}{outer}{with}{inner}{after}");
    match (before.chars().next_back(), after.chars().next()) {
        (_, Some(']')) => vec![joined("]["), joined(".")],
        (_, Some('[')) => {
            vec![format!("{before}{outer}[{inner}]{after}"), format!("{before}[{key}]{after}")]
        }
        (_, Some('/')) => vec![joined("/")],
        (Some(quote @ ('"' | '\'')), _) => {
            let value = after.split_once(':').map_or("", |(_, value)| value);
            let (value, rest) = value.split_at(end_of_value(value));
            let nested = format!("{before}{outer}{quote}: {{{quote}{inner}{quote}:{value}}}{rest}");
            let under = format!("{before}{PLAIN}{quote}: {{{quote}{key}{quote}:{value}}}{rest}");
            vec![
                nested,
                text.replacen(
                    &format!("{quote}{key}{quote}"),
                    &format!("[{quote}{key}{quote}]"),
                    1,
                ),
                under,
                joined(&format!("{quote}, {quote}")),
                format!("{before}\\u005f{}{after}", key.split_at(1).1),
            ]
        }
        _ => vec![
            joined("."),
            format!("{before}[{key}]{after}"),
            format!("{before}{key}.{key}{after}"),
        ],
    }
}

/// Gives the length of the value that a text starts with, in JSON or in a script's object.
pub(super) fn end_of_value(text: &str) -> usize {
    let mut depth = 0;
    let is_end = |(_, next): &(usize, char)| {
        depth += i32::from("{[(".contains(*next)) - i32::from("}])".contains(*next));
        depth < 0 || (depth == 0 && *next == ',')
    };
    text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at)
}

/// Gives the host names in a text, such as `example.org`.
pub(super) fn hosts(text: &str) -> impl Iterator<Item = &str> {
    let is_host = |name: &&str| {
        name.rsplit_once('.').is_some_and(|(start, end)| {
            start.contains(char::is_alphanumeric)
                && end.len() > 1
                && end.chars().all(char::is_alphabetic)
        })
    };
    text.split(|next: char| !next.is_alphanumeric() && !".-".contains(next)).filter(is_host)
}
