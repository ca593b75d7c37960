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
    let output = generate::<Output>(SchemaSettings::default().for_serialize());
    [input, output].map(|mut schema| Arc::new(std::mem::take(schema.ensure_object()))).into()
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
