//! Fuzzes the oracle that the variable ORACLE names. run.sh sets it, and supplies the seeds.

#![no_main]

use std::sync::LazyLock;

#[path = "../suite/model.rs"]
#[allow(dead_code, reason = "the test suite uses the rest")]
mod model;
#[path = "../suite/oracles.rs"]
mod oracles;

static ORACLE: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("ORACLE").as_deref() {
    Ok("json") => oracles::json,
    Ok("framing") => oracles::framing,
    Ok("stream") => oracles::stream,
    Ok("report") => oracles::report,
    Ok("guard") => oracles::guard,
    Ok("inequality") => oracles::inequality,
    Ok("certificate") => oracles::certificate,
    other => panic!("ORACLE is {other:?}"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| ORACLE(bytes));
