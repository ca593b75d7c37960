//! Reading JSON strictly, and writing it canonically.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::model;
use crate::support::*;

fn values() -> impl Strategy<Value = Value> {
    let text = || "[\\x00-\\x7f\u{80}é\u{d7ff}\u{e000}\u{ff20}\u{10000}😀]{0,20}";
    let leaves = prop_oneof![
        any::<Option<bool>>().prop_map(|it| json!(it)),
        any::<u64>().prop_map(|bits| json!(f64::from_bits(bits))),
        (any::<i64>(), -30..10)
            .prop_map(|(digits, power)| json!(digits as f64 * 10_f64.powi(power))),
        (any::<i16>(), 0..9)
            .prop_map(|(digits, places)| json!(f64::from(digits) / 10_f64.powi(places))),
        text().prop_map(Value::from),
    ];
    leaves.prop_recursive(3, 40, 8, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..8).prop_map(Value::from),
            btree_map("[a\u{e000}\u{ff20}😀\"\n]{0,3}", inner, 0..8).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn canonical_text_matches_another_implementation() {
    for_all(200, values(), |value| {
        assert_eq!(run("seal --canonical", value.to_string()).stdout, model::canonical(&value));
        assert_eq!(run("seal", format!("{value:#}")).stdout, model::hash(&value) + "\n");
    });
}

#[test]
fn numbers_are_written_as_javascript_writes_them() {
    let input =
        "[-0, 1.0, 1e21, 1e20, 1e-6, 1e-7, 0.0001, 0.00009, 999999999999999.9, 9007199254740992,
        9007199254740994, 18446744073709552000, 1152921504606846976, 1152921504606847000, 5e-324]";
    let expected = "[0,1,1e+21,100000000000000000000,0.000001,1e-7,0.0001,0.00009,999999999999999.9,\
        9007199254740992,9007199254740994,18446744073709552000,1152921504606847000,1152921504606847000,5e-324]";
    assert_eq!(run("seal --canonical", input).stdout, expected);
}

#[test]
fn what_two_parsers_could_read_differently_is_refused() {
    let cases: [(&[u8], &[&str]); 18] = [
        (br#"{"a": [{"b": 1, "\u0062": 2}]}"#, &["DUPLICATE_KEY: a[0].b"]),
        (br#"{"n": 9007199254740993}"#, &["INEXACT_NUMBER: n", "quote it"]),
        (b"[-9007199254740993]", &["INEXACT_NUMBER: [0]"]),
        (b"[1, 1e400]", &["INEXACT_NUMBER: [1]"]),
        (br#"["\ud83d"]"#, &["INVALID_UNICODE"]),
        (br#"["\ude00 "]"#, &["INVALID_UNICODE"]),
        (b"[\"\xff\"]", &["INVALID_UNICODE", "line 1, column 3"]),
        (b"\xff\xfe\"\0\x3d\xd8a\0\"\0", &["INVALID_UNICODE", "lone surrogate"]),
        (b"\"\xc3", &["INVALID_UNICODE", "middle of a character"]),
        (b"{\n  // note\n}", &["no comments", "line 2, column 3"]),
        (b"[1,\n 2,]", &["no trailing comma", "line 2, column 4"]),
        (b"[NaN]", &["no NaN"]),
        (b"[-Infinity]", &["no NaN or Infinity"]),
        (b"```json", &["Markdown fence"]),
        (b"{'a': 1}", &["double quotes"]),
        (b"<testsuite/>", &["markup"]),
        (b"1\n2", &["WRONG_DOCUMENTS", "line 2"]),
        (b" \r\n", &["WRONG_DOCUMENTS"]),
    ];
    for (input, parts) in cases {
        assert_bad_input(&run("seal", input), parts);
    }
}

#[test]
fn depth_is_bounded_exactly() {
    let nested = |depth| "[".repeat(depth) + "0" + &"]".repeat(depth);
    assert_eq!(run("seal", nested(100)).code, 0);
    for depth in [101, 100_000] {
        assert_bad_input(&run("seal", nested(depth)), &["TOO_DEEP"]);
    }
    for (depth, expected) in [(32, PASSED), (33, "TOO_DEEP")] {
        let trace: Value = serde_json::from_str(&nested(depth)).unwrap();
        assert_eq!(outcome(&[], &promoted().with("/candidates/0/replay/trace", trace)), expected);
        assert_eq!(nested(depth).parse::<immune_forge::Json>().is_ok(), depth == 32);
    }
}

#[test]
fn files_are_read_as_people_save_and_join_them() {
    let chain = ledger(&[rejected(), promoted().with("/diagnosis", "é😀")]);
    let episode = format!("{:#}\n", promoted().with("/diagnosis", "é😀")).replace('\n', "\r\n");
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}\r\n{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (first, second) in
        encodings.iter().flat_map(|it| encodings.iter().map(move |next| (it, next)))
    {
        let input = [first(&lines(&chain[..1])), second(&episode)].concat();
        assert_eq!(run("adjudicate", input).json(), chain[1]);
    }
}

#[test]
fn a_value_may_straddle_the_readers_buffer() {
    let value = r#"["é😀\ud83d\ude00", -1.5e+10, true]"#;
    for shift in 0..value.len() {
        let input = " ".repeat((128 << 10) - shift) + value;
        assert_eq!(run("seal --canonical", input).stdout, r#"["é😀😀",-15000000000,true]"#);
    }
    assert_eq!(run("seal --canonical", " ".repeat((128 << 10) - 2) + "1234").stdout, "1234");
}
