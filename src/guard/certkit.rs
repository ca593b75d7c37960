//! certkit's specs and its Farkas certificates: deciding a spec, checking a proof, and writing one.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use serde_json::json;

use super::answer::{Answer, AnswerVerdict, Detail};
use super::atom::{Atom, Sum};
use super::certify::search;
use super::checker::{Row, System, Weights, weighted_constant};
use super::input::{Ratio, common_denominator, in_whole_numbers, optional, ratio, read_list};
use super::input::{read_members, refuse_other_members, required};
use super::scope::{Budget, OutOfScope};
use super::search::refute_over_rationals;
use super::setting::Setting;
use super::state::{invalid, read_digits, read_integer};
use crate::json::{Digest, Json, Value};
use crate::refusal::{Refusal, quoted};

const SPEC_SCHEMA: &str = "certkit/spec/v1";
const CERTIFICATE_SCHEMA: &str = "certkit/farkas/v1";

/// `sum <= 0`, or `sum < 0`. Unlike an [`Atom`], it is about rationals, so it is never tightened.
#[derive(Clone)]
struct Claim {
    sum: Sum,
    /// The atom as it was written was multiplied by this.
    scale: BigInt,
    is_strict: bool,
}

struct Spec {
    fingerprint: Digest,
    /// The fingerprint that the spec itself gives is absent or right.
    is_consistent: bool,
    setting: Setting,
    guard: Vec<Atom>,
    /// The domain and then the guard.
    premises: Vec<Claim>,
    safety: Vec<Claim>,
}

pub(crate) fn is_spec(document: &Value<'_>) -> bool {
    document.has("schema")
}

/// Decides a spec over the integers. A certificate exists only if it holds over the rationals too.
pub(crate) fn certify_spec(spec: &Value<'_>, wants_certificate: bool) -> Result<Answer, Refusal> {
    let (spec, budget) = (Spec::read(spec)?, &mut Budget::default());
    let answer = spec.check().and_then(|()| search(&spec.setting, &spec.guard, budget)).and_then(
        |mut answer| {
            if wants_certificate && answer.verdict == AnswerVerdict::Certified {
                answer.detail.certificate = spec.prove(budget)?;
                if answer.detail.certificate.is_none() {
                    answer.summary +=
                        " That holds only over the integers, so there is no certificate.";
                }
            }
            Ok(answer)
        },
    );
    Ok(answer.unwrap_or_else(Answer::from))
}

/// A proof that fails shows nothing about the guard, so the answer is never that it is unsound.
pub(crate) fn check_certificate(
    spec: &Value<'_>,
    certificate: &Value<'_>,
) -> Result<Answer, Refusal> {
    let spec = Spec::read(spec)?;
    let checked = spec.check().and_then(|()| {
        spec.check_proof(certificate).map_err(|refusal| {
            OutOfScope::because(format!(
                "the certificate fails at {}: {}",
                refusal.path(),
                refusal.message()
            ))
        })
    });
    let summary = "The certificate proves that the domain and the guard imply every safety atom.";
    Ok(checked
        .map_or_else(Answer::from, |()| Answer::decided(summary.to_owned(), Detail::default())))
}

impl Spec {
    fn read(spec: &Value<'_>) -> Result<Self, Refusal> {
        required(spec, "schema", |schema| expect_text(schema, SPEC_SCHEMA))?;
        let read_claims = |list: &Value<'_>| read_list(list, read_claim);
        let (domain, guard) =
            (optional(spec, "domain", read_claims)?, optional(spec, "guard", read_claims)?);
        let safety = required(spec, "safety", read_claims)?;
        let atoms = |claims: &[Claim]| {
            claims.iter().map(|claim| Atom::linear(claim.sum.clone(), claim.is_strict)).collect()
        };
        let names =
            domain.iter().chain(&guard).chain(&safety).flat_map(|claim| claim.sum.variables());
        let bounds = names.map(|name| (name.to_owned(), None)).collect();

        let mut hashed = spec.clone();
        let given = hashed.take("fingerprint");
        let fingerprint = Digest::of_bytes(as_python_writes(&hashed).as_bytes());
        Ok(Self {
            is_consistent: given.is_none_or(|given| given.as_str() == Some(fingerprint.as_str())),
            fingerprint,
            setting: Setting { bounds, domain: atoms(&domain), safety: atoms(&safety) },
            guard: atoms(&guard),
            premises: [domain, guard].concat(),
            safety,
        })
    }

    fn check(&self) -> Result<(), OutOfScope> {
        if !self.is_consistent {
            return Err(OutOfScope::because(format!(
                "the spec's fingerprint is not {}, so it was edited",
                self.fingerprint
            )));
        }
        self.setting.check().and_then(|()| self.setting.check_list("guard", &self.guard))
    }

    /// Gives the atoms that an obligation numbers, and the same as rows.
    fn obligation(
        &self,
        safety: &Claim,
        budget: &mut Budget,
    ) -> Result<(Vec<Claim>, System), OutOfScope> {
        budget.spend((self.premises.len() + 1) * (self.setting.bounds.len() + 1), 0)?;
        let negated = Claim {
            sum: safety.sum.clone().negated(),
            scale: safety.scale.clone(),
            is_strict: !safety.is_strict,
        };
        let (claims, mut system) =
            ([self.premises.as_slice(), &[negated]].concat(), System::default());
        system.rows = claims.iter().map(|claim| system.linear(&claim.sum)).collect();
        Ok((claims, system))
    }

    fn check_proof(&self, certificate: &Value<'_>) -> Result<(), Refusal> {
        required(certificate, "schema", |schema| expect_text(schema, CERTIFICATE_SCHEMA))?;
        required(certificate, "spec_fingerprint", |fingerprint| {
            expect_text(fingerprint, self.fingerprint.as_str())
        })?;
        let (obligations, budget) = (certificate.at("obligations").items(), &mut Budget::default());
        if obligations.len() != self.safety.len() {
            return Err(invalid(format!(
                "expected {}, one for each safety atom",
                self.safety.len()
            ))
            .at("obligations"));
        }
        obligations.iter().zip(&self.safety).enumerate().try_for_each(
            |(position, (obligation, safety))| {
                let checked = required(obligation, "multipliers", |multipliers| {
                    let (claims, system) = self.obligation(safety, budget)?;
                    let weights = read_weights(multipliers, &claims)?;
                    let bits = weights.iter().map(|(_, weight)| weight.bits()).max().unwrap_or(0);
                    budget.spend(weights.len() * (system.unknowns + 1), bits)?;
                    check_sum(&claims, &system, &weights)
                });
                checked.map_err(|refusal| refusal.at_index(position).at("obligations"))
            },
        )
    }

    fn prove(&self, budget: &mut Budget) -> Result<Option<Json>, OutOfScope> {
        let mut obligations = Vec::new();
        for safety in &self.safety {
            let (claims, system) = self.obligation(safety, budget)?;
            // With every constant times a new unknown of 1 or more, `< 0` can be written `<= -1`.
            let multiplier = Row::unknown(system.unknowns + 1);
            let scaled = system.rows.iter().zip(&claims).map(|(row, claim)| {
                row.at_most(&(&claim.sum.constant - u8::from(claim.is_strict)))
                    .plus(&claim.sum.constant, &multiplier)
            });
            let rows: Vec<_> = scaled.chain([multiplier.at_least(&BigInt::one())]).collect();
            let Some(mut weights) = refute_over_rationals(&rows, system.unknowns + 1, budget)?
            else {
                return Ok(None);
            };
            weights.retain(|(position, _)| *position < claims.len());
            check_sum(&claims, &system, &weights).map_err(|_| OutOfScope::unchecked())?;
            obligations.push(json!({ "multipliers": write_weights(&weights, &claims) }));
        }
        let certificate = json!({ "schema": CERTIFICATE_SCHEMA, "spec_fingerprint": self.fingerprint, "obligations": obligations });
        Json::try_from(certificate).map(Some).map_err(|_| OutOfScope::unchecked())
    }
}

/// These are certkit's three rules.
fn check_sum(claims: &[Claim], system: &System, weights: &Weights) -> Result<(), Refusal> {
    let constant = weighted_constant(&system.rows.iter().collect::<Vec<_>>(), weights);
    let constant =
        constant.ok_or_else(|| invalid("a weight is negative, or a variable does not cancel"))?;
    let is_strict = weights.iter().any(|(position, weight)| {
        weight.is_positive() && claims.get(*position).is_some_and(|claim| claim.is_strict)
    });
    (constant.is_positive() || (constant.is_zero() && is_strict))
        .then_some(())
        .ok_or_else(|| invalid("the weighted sum is no contradiction"))
}

fn expect_text(value: &Value<'_>, expected: &str) -> Result<(), Refusal> {
    let found = value.as_str().map_or_else(|| value.kind().to_owned(), quoted);
    (value.as_str() == Some(expected))
        .then_some(())
        .ok_or_else(|| invalid(format!("expected {expected}, found {found}")))
}

fn read_claim(atom: &Value<'_>) -> Result<Claim, Refusal> {
    refuse_other_members(atom, &["coeff", "const", "strict"])?;
    let (sum, scale) = in_whole_numbers(
        required(atom, "coeff", |members| read_members(members, read_pair))?,
        required(atom, "const", read_pair)?,
    )?;
    Ok(Claim { sum, scale, is_strict: required(atom, "strict", Value::read)? })
}

fn read_pair(pair: &Value<'_>) -> Result<Ratio, Refusal> {
    let [numerator, denominator] = pair.items() else {
        return Err(pair.unexpected("[numerator, denominator]"));
    };
    ratio(read_plain_integer(numerator)?, read_plain_integer(denominator)?)
}

/// certkit's own checker truncates a float, and so accepts a false claim.
fn read_plain_integer(number: &Value<'_>) -> Result<BigInt, Refusal> {
    match number {
        Value::Literal(_, spelling) => read_digits(spelling),
        Value::Number(_) => read_integer(number),
        other => Err(other.unexpected("an integer")),
    }
}

/// Gives whole weights for the claims, in the proportions of those given for the written atoms.
fn read_weights(multipliers: &Value<'_>, claims: &[Claim]) -> Result<Weights, Refusal> {
    let given = read_members(multipliers, |weight| match weight {
        Value::Array(_) => read_pair(weight),
        Value::String(text) => {
            let (numerator, denominator) = text.split_once('/').unwrap_or((text, "1"));
            ratio(read_digits(numerator)?, read_digits(denominator)?)
        }
        _ => ratio(read_plain_integer(weight)?, BigInt::one()),
    })?;
    let mut ratios = BTreeMap::new();
    for (index, (numerator, denominator)) in given {
        let position = index.parse().ok().filter(|position: &usize| position.to_string() == index);
        let claim = position.and_then(|position| Some((position, claims.get(position)?)));
        let (position, claim) = claim.ok_or_else(|| {
            invalid(format!("expected an index below {}", claims.len())).at(&index)
        })?;
        ratios.insert(position, (numerator, denominator * &claim.scale));
    }
    let common = common_denominator(ratios.values())?;
    Ok(ratios
        .into_iter()
        .map(|(position, ratio)| (position, ratio.0 * (&common / ratio.1)))
        .collect())
}

fn write_weights(weights: &Weights, claims: &[Claim]) -> serde_json::Value {
    let weights: Vec<_> = weights
        .iter()
        .filter_map(|(at, weight)| Some((at, weight * &claims.get(*at)?.scale)))
        .collect();
    let divisor = weights
        .iter()
        .fold(BigInt::zero(), |divisor, (_, weight)| divisor.gcd(weight))
        .max(BigInt::one());
    let written = weights.iter().map(|(position, weight)| {
        let weight = weight / &divisor;
        (
            position.to_string(),
            u32::try_from(&weight)
                .map_or_else(|_| json!(format!("{weight}/1")), |small| json!(small)),
        )
    });
    written.collect()
}

/// Writes JSON as Python's `json.dumps` does with sorted keys and no spaces, which is not RFC 8785.
fn as_python_writes(value: &Value<'_>) -> String {
    let string = |text: &str| -> String {
        let escape = |unit: u16| {
            u8::try_from(unit)
                .ok()
                .filter(|byte| *byte < 0x7F)
                .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).into())
        };
        Value::String(text.into()).to_canonical().encode_utf16().map(escape).collect()
    };
    match value {
        Value::Literal(number, spelling) if spelling.contains(['.', 'e', 'E']) => {
            // Rust changes to an exponent at the same sizes, but gives it no sign or second digit.
            let written = format!("{number:?}");
            let exponent = written
                .split_once('e')
                .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
            exponent.map(|(digits, power)| format!("{digits}e{power:+03}")).unwrap_or(written)
        }
        Value::Literal(_, spelling) if &**spelling != "-0" => spelling.to_string(),
        Value::String(text) => string(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(as_python_writes).collect::<Vec<_>>().join(","))
        }
        Value::Object(members) => {
            let by_code_point: BTreeMap<_, _> =
                members.iter().map(|(key, value)| (key, value)).collect();
            let members = by_code_point
                .iter()
                .map(|(key, value)| format!("{}:{}", string(key), as_python_writes(value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        other => other.to_canonical(),
    }
}
