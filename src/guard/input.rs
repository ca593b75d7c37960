//! Boxes and lists of atoms, as they are written in JSON.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Zero};
use serde::de::Error as _;

use super::atom::{Atom, Bounds, Sum, Term, Width};
use super::notation;
use super::scope::{MAX_DIGITS, has_too_many_digits};
use super::state::{invalid, read_integer};
use crate::json::Value;
use crate::refusal::{Code, Refusal};

/// A numerator, and a denominator that is not zero.
pub(super) type Ratio = (BigInt, BigInt);

pub(super) fn refuse_other_members(object: &Value<'_>, known: &[&str]) -> Result<(), Refusal> {
    if !object.is_object() {
        return Err(object.unexpected("an object"));
    }
    object.refuse_unknown_members(known)
}

pub(super) fn required<'v, T>(
    object: &'v Value<'v>,
    name: &'static str,
    read: impl FnOnce(&'v Value<'v>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    read(object.get(name).ok_or_else(|| Refusal::missing_field(name))?)
        .map_err(|refusal| refusal.at(name))
}

/// A member that is absent or null has its default.
pub(super) fn optional<'v, T: Default>(
    object: &'v Value<'v>,
    name: &'static str,
    read: impl FnOnce(&'v Value<'v>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    if object.at(name).is_null() { Ok(T::default()) } else { required(object, name, read) }
}

pub(super) fn read_list<T>(
    list: &Value<'_>,
    read: impl Fn(&Value<'_>) -> Result<T, Refusal>,
) -> Result<Vec<T>, Refusal> {
    let Value::Array(items) = list else { return Err(list.unexpected("an array")) };
    items
        .iter()
        .enumerate()
        .map(|(position, item)| read(item).map_err(|refusal| refusal.at_index(position)))
        .collect()
}

pub(super) fn read_members<T>(
    object: &Value<'_>,
    read: impl Fn(&Value<'_>) -> Result<T, Refusal>,
) -> Result<BTreeMap<String, T>, Refusal> {
    let Value::Object(members) = object else { return Err(object.unexpected("an object")) };
    members
        .iter()
        .map(|(name, value)| {
            Ok((name.to_string(), read(value).map_err(|refusal| refusal.at(name))?))
        })
        .collect()
}

pub(super) fn read_box(bounds: &Value<'_>) -> Result<Bounds, Refusal> {
    read_members(bounds, |range| {
        match (
            range.as_str().and_then(Width::named),
            range.items(),
            range.members().len(),
            range.get("lo"),
            range.get("hi"),
        ) {
            (Some(width), ..) => Ok(Some(width.range())),
            (_, [low, high], ..) | (_, _, 2, Some(low), Some(high)) => {
                Ok(Some(read_integer(low)?..=read_integer(high)?))
            }
            _ => Err(invalid(
                r#"expected [low, high], {"lo": low, "hi": high}, or one of "u8" to "u64" and "i8" to "i64""#,
            )),
        }
    })
}

pub(super) fn read_atoms(list: &Value<'_>) -> Result<Vec<Atom>, Refusal> {
    read_list(list, |atom| {
        if let Some(text) = atom.as_str() {
            return notation::parse(text);
        }
        refuse_other_members(atom, &["coeff", "const", "strict"])?;
        let coefficients = required(atom, "coeff", |members| read_members(members, read_ratio))?;
        let constant = optional(atom, "const", |constant| read_ratio(constant).map(Some))?;
        let (sum, _) =
            in_whole_numbers(coefficients, constant.unwrap_or((BigInt::zero(), BigInt::one())))?;
        Ok(Atom::linear(sum, optional(atom, "strict", Value::read)?))
    })
}

fn read_ratio(number: &Value<'_>) -> Result<Ratio, Refusal> {
    match number.items() {
        [numerator, denominator] => ratio(read_integer(numerator)?, read_integer(denominator)?),
        _ => ratio(read_integer(number)?, BigInt::one()),
    }
}

pub(super) fn ratio(numerator: BigInt, denominator: BigInt) -> Result<Ratio, Refusal> {
    if denominator.is_zero() {
        return Err(invalid("expected a denominator other than 0"));
    }
    Ok((numerator, denominator))
}

/// Gives the least positive number that makes each of these whole.
pub(super) fn common_denominator<'r>(
    mut ratios: impl Iterator<Item = &'r Ratio>,
) -> Result<BigInt, Refusal> {
    let common = ratios.try_fold(BigInt::one(), |common, ratio| {
        let common = if ratio.1.is_one() { common } else { common.lcm(&ratio.1) };
        (!has_too_many_digits(&common)).then_some(common)
    });
    common.ok_or_else(|| {
        Refusal::new(
            Code::TooLarge,
            format!("expected a common denominator of at most {MAX_DIGITS} digits"),
        )
    })
}

/// Gives a sum without its fractions, and the positive number that it was multiplied by.
pub(super) fn in_whole_numbers(
    coefficients: BTreeMap<String, Ratio>,
    constant: Ratio,
) -> Result<(Sum, BigInt), Refusal> {
    let scale = common_denominator(coefficients.values().chain([&constant]))?;
    let whole = |(numerator, denominator): Ratio| numerator * (&scale / denominator);
    let terms = coefficients.into_iter().map(|(name, ratio)| (Term::Variable(name), whole(ratio)));
    Ok((Sum { terms: terms.collect(), constant: whole(constant) }, scale))
}
