//! A JSON Schema for a config.

use serde_json::{Value, json};

use super::auto::AUTO;
use super::settings::Settings;

pub fn config_schema() -> Value {
    let mut schema = schemars::schema_for!(Settings).to_value();
    // A model always has a number of components, so its type does not know of `auto`.
    let components = &mut schema["$defs"]["Spec"]["properties"]["components"];
    *components = json!({
        "description": "The number of components, or \"auto\" to have it chosen.",
        "anyOf": [{"type": "integer", "minimum": 0}, {"const": AUTO}],
        "default": components["default"],
    });
    schema
}
