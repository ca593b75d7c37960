//! Schemas from schemars, cut down to what MCP clients are known to handle: no references, no
//! `$schema`, no unions or type arrays, no numeric formats, and a type for every input.

use std::sync::Arc;

use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::Value;

pub(super) fn schemas<Input: JsonSchema, Output: JsonSchema>() -> (Arc<JsonObject>, Arc<JsonObject>)
{
    let mut input = generate::<Input>(SchemaSettings::default().for_deserialize());
    // Clients send an untyped argument as a string. Any JSON is still accepted. In an output the
    // type stays open, because clients validate results.
    let mut give_a_type = RecursiveTransform(|schema: &mut Schema| {
        if let Some(schema) = schema.as_object_mut() {
            schema.entry("type").or_insert("object".into());
        }
    });
    give_a_type.transform(&mut input);
    let mut output = generate::<Output>(SchemaSettings::default().for_serialize());
    if let Some(Value::Object(members)) = output.get_mut("properties") {
        members.values_mut().filter_map(|member| member.try_into().ok()).for_each(keep_outline);
    }
    [input, output].map(|mut schema| Arc::new(std::mem::take(schema.ensure_object()))).into()
}

/// The result has one of two forms. Clients mishandle unions, so the schema has the members of both.
pub(super) fn schemas_with_either<Input: JsonSchema, Output: JsonSchema, Other: JsonSchema>()
-> (Arc<JsonObject>, Arc<JsonObject>) {
    let ((input, output), (_, other)) = (schemas::<Input, Output>(), schemas::<Input, Other>());
    (input, either(output, &other))
}

/// The same, for arguments that have two forms.
pub(super) fn schemas_of_either<Short: JsonSchema, Long: JsonSchema, Output: JsonSchema>()
-> (Arc<JsonObject>, Arc<JsonObject>) {
    let ((long, output), (short, _)) = (schemas::<Long, Output>(), schemas::<Short, Output>());
    (either(long, &short), output)
}

fn either(schema: Arc<JsonObject>, other: &JsonObject) -> Arc<JsonObject> {
    let mut schema = Arc::unwrap_or_clone(schema);
    if let Some((Value::Object(members), Value::Object(others))) =
        schema.get_mut("properties").zip(other.get("properties"))
    {
        for (name, member) in others {
            members.entry(name).or_insert_with(|| member.clone());
        }
    }
    if let Some((Value::Array(required), Value::Array(also))) =
        schema.get_mut("required").zip(other.get("required"))
    {
        required.retain(|name| also.contains(name));
    }
    schema.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
    Arc::new(schema)
}

/// Leaves out what lies inside a member of a result. An agent pays for every word of the tool list
/// in every session, and a result shows its own members.
fn keep_outline(member: &mut Schema) {
    if let Some(member) = member.as_object_mut() {
        member.retain(|keyword, _| matches!(keyword.as_str(), "type" | "description" | "enum"));
    }
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    generator.into_root_schema_for::<T>()
}

fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|keyword, _| !matches!(keyword.as_str(), "default" | "format" | "title"));
    // Nearly every string has these bounds, and a refusal names them when they matter.
    schema.retain(|keyword, _| !matches!(keyword.as_str(), "minLength" | "maxLength"));
    // An optional member is one that is not required, so null need not be named.
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null").cloned()
    {
        schema.insert("type".into(), only);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
