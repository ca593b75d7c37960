//! CIF/0.3 and guard counting again, slow and obvious, sharing no code with the product.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub fn canonical(value: &Value) -> String {
    fn doubles(value: &Value) -> Value {
        match value {
            Value::Number(number) => json!(number.as_f64()),
            Value::Array(items) => items.iter().map(doubles).collect(),
            Value::Object(members) => members.iter().map(|(key, it)| (key, doubles(it))).collect(),
            other => other.clone(),
        }
    }
    serde_json_canonicalizer::to_string(&doubles(value)).unwrap()
}

pub fn hash(value: &Value) -> String {
    hex::encode(Sha256::digest(canonical(value)))
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn root(evidence: &Value) -> String {
    let members = |names: [&str; 5]| names.map(|name| &evidence[name]);
    let before = members(["protocol", "scenarioId", "baselineHash", "baselineReplay", "diagnosis"]);
    let after = members(["baselineFitness", "winnerId", "verdict", "reason", "policy"]);
    let leaves = before.into_iter().chain(items(&evidence["candidates"])).chain(after);
    let mut level: Vec<_> =
        leaves.map(|it| hash(&json!(format!("cif:leaf:{}", hash(it))))).collect();
    while level.len() > 1 {
        let kind = |pair: &[String]| if pair.len() == 2 { "node" } else { "odd" };
        let parent =
            |pair: &[String]| hash(&json!(format!("cif:{}:{}", kind(pair), pair.join(":"))));
        level = level.chunks(2).map(parent).collect();
    }
    level.remove(0)
}

/// What a forger does after an edit.
pub fn resealed(mut evidence: Value) -> Value {
    evidence["evidenceRoot"] = root(&evidence).into();
    evidence
}

pub fn entry_hash(entry: &Value) -> String {
    let mut body = entry.clone();
    body.as_object_mut().unwrap().remove("entryHash");
    hash(&body)
}

/// The first gate that a candidate fails. `fitness` names the member that holds its score.
pub fn rejection(candidate: &Value, fitness: &str, id: &Value, bar: f64) -> Option<&'static str> {
    let (replay, regression) = (&candidate["replay"], &candidate["regression"]);
    let gates = [
        ("IMPACT_SCREEN_FAILED", candidate["impact"]["safe"] == true),
        ("SCENARIO_REPLAY_FAILED", replay["scenarioId"] == *id && replay["reproduced"] == true),
        ("ATTACK_NOT_NEUTRALIZED", replay["attackSucceeded"] == false),
        (
            "REGRESSION_GATE_FAILED",
            regression["passed"] == true && regression["failures"] == json!([]),
        ),
        ("NO_PROVEN_IMPROVEMENT", candidate[fitness].as_f64().is_some_and(|score| score > bar)),
    ];
    gates.into_iter().find(|(_, passes)| !passes).map(|(reason, _)| reason)
}

/// The verdict and the winner's position, for a reported episode or for evidence.
pub fn judge(input: &Value, fitness: &str) -> (&'static str, Option<usize>) {
    let baseline = &input["baselineReplay"];
    if baseline["reproduced"] != true || baseline["attackSucceeded"] != true {
        return ("INCONCLUSIVE", None);
    }
    let margin = input["policy"]["requiredFitnessMargin"].as_f64().unwrap_or(0.0);
    let bar = input["baselineFitness"].as_f64().unwrap_or(f64::INFINITY) + margin;
    let (mut winner, mut best) = (None, f64::NEG_INFINITY);
    for (position, candidate) in items(&input["candidates"]).iter().enumerate() {
        let score = candidate[fitness].as_f64().unwrap_or(f64::NAN);
        if rejection(candidate, fitness, &baseline["scenarioId"], bar).is_none() && score > best {
            (winner, best) = (Some(position), score);
        }
    }
    (if winner.is_some() { "PROMOTED" } else { "REJECTED" }, winner)
}

/// What must be true of any evidence that the product seals or calls intact.
pub fn assert_sound(evidence: &Value) {
    let (verdict, winner) = judge(evidence, "fitness");
    assert_eq!(evidence["evidenceRoot"], root(evidence));
    assert_eq!(evidence["verdict"], verdict);
    let winner_id = winner.map(|position| &evidence["candidates"][position]["candidateId"]);
    assert_eq!(evidence.get("winnerId"), winner_id);
    assert_eq!(evidence["baselineReplay"]["scenarioId"], evidence["scenarioId"]);
    assert!(evidence["policy"]["requiredFitnessMargin"].as_f64().unwrap() >= 0.0);
}

pub type State = Vec<(String, i128)>;

pub fn integer(value: &Value) -> Option<i128> {
    value.as_f64().map(|number| number as i128).or_else(|| value.as_str()?.parse().ok())
}

/// Every state of a box, unless it has more than 20,000.
pub fn states(bounds: &Value) -> Option<Vec<State>> {
    let mut states = vec![State::new()];
    for (name, range) in bounds.as_object()? {
        let end = |position, key| integer(range.get(position).or(range.get(key))?);
        let (low, high) = (end(0, "lo")?, end(1, "hi")?);
        if high.checked_sub(low)?.checked_mul(states.len() as i128)? > 20_000 {
            return None;
        }
        let extend = |state: &State, value| [state.clone(), vec![(name.clone(), value)]].concat();
        states = states.iter().flat_map(|it| (low..=high).map(move |n| extend(it, n))).collect();
    }
    Some(states)
}

/// `None` where the sum overflows.
pub fn holds(atoms: &Value, state: &State) -> Option<bool> {
    let mut all = true;
    for atom in items(atoms) {
        let value_of = |name: &str| state.iter().find(|it| it.0 == name).map_or(0, |it| it.1);
        let terms = atom["coeff"].as_object()?.iter().map(|(name, it)| (it, value_of(name)));
        let (mut sum, mut scale) = (0_i128, 1_i128);
        for (ratio, value) in terms.chain([(&atom["const"], 1)]) {
            let (above, below) = match ratio {
                Value::Null => (0, 1),
                Value::Array(pair) => (integer(&pair[0])?, integer(&pair[1])?),
                whole => (integer(whole)?, 1),
            };
            let term = above.checked_mul(value)?.checked_mul(scale)?;
            (sum, scale) = (sum.checked_mul(below)?.checked_add(term)?, scale.checked_mul(below)?);
        }
        let sign = sum.signum() * scale.signum();
        all &= sign < 0 || (sign == 0 && atom["strict"] != true);
    }
    Some(all)
}

pub fn escapes(question: &Value, state: &State) -> Option<bool> {
    let [domain, guard, safety] =
        ["domain", "guard", "safety"].map(|it| holds(&question[it], state));
    Some(domain? && guard? && !safety?)
}
